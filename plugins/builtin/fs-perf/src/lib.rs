//! How long a scheduler's operations take.

mod polled;
mod posted;
#[cfg(test)]
mod tests;

use gaugebox_sdk::events::{Event, EventPlugin};
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use posted::{Durations, Timing};
use serde::Deserialize;
use yarn::{FreshMeans, ResourceManagers, Urls};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    urls: Option<Urls>,
    user: Option<String>,
}

enum FsPerf {
    Polled(ResourceManagers, FreshMeans),
    Posted(Durations),
}

impl Plugin for FsPerf {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        Ok(match ResourceManagers::new("fs-perf", config.urls, config.user)? {
            Some(managers) => Self::Polled(managers, FreshMeans::default()),
            None => Self::Posted(Durations::load()),
        })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        match self {
            Self::Polled(managers, means) => polled::collect(managers, means, call, report),
            Self::Posted(durations) => durations.collect(report),
        }
    }
}

impl EventPlugin for FsPerf {
    type Parsed = Timing;

    fn parse(&self, event: &Event) -> Result<Timing> {
        match self {
            Self::Polled(..) => Err(yarn::events::polling()),
            Self::Posted(_) => Timing::parse(event),
        }
    }

    fn apply(&mut self, timing: Timing) {
        if let Self::Posted(durations) = self {
            durations.add(timing);
        }
    }
}

gaugebox_sdk::export!(FsPerf, events);

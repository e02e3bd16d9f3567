//! What each node of a cluster really uses, as its scheduler sees it.

mod node;
mod polled;
mod posted;
#[cfg(test)]
mod tests;

use std::time::Duration;

use gaugebox_sdk::events::{Event, EventPlugin};
use gaugebox_sdk::{Call, Plugin, Report, Result};
use posted::{Heartbeat, Roster};
use serde::Deserialize;
use yarn::{ResourceManagers, Urls};

const DEFAULT_EXPIRE: Duration = Duration::from_mins(10);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    urls: Option<Urls>,
    user: Option<String>,
    #[serde(deserialize_with = "yarn::config::some_duration")]
    expire: Option<Duration>,
}

enum ClusterUtilization {
    Polled(ResourceManagers),
    Posted(Roster),
}

impl Plugin for ClusterUtilization {
    type Config = Config;

    fn new(Config { urls, user, expire }: Config) -> Result<Self> {
        if expire == Some(Duration::ZERO) {
            return Err("config.expire: must be longer than 0, such as \"10m\"".into());
        }
        Ok(match ResourceManagers::new("cluster-utilization", urls, user)? {
            Some(_) if expire.is_some() => return Err(yarn::config::is_for_events("expire")),
            Some(managers) => Self::Polled(managers),
            None => Self::Posted(Roster::new(expire.unwrap_or(DEFAULT_EXPIRE))),
        })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        match self {
            Self::Polled(managers) => polled::collect(managers, call, report),
            Self::Posted(roster) => roster.collect(report),
        }
    }
}

impl EventPlugin for ClusterUtilization {
    type Parsed = Heartbeat;

    fn parse(&self, event: &Event) -> Result<Heartbeat> {
        match self {
            Self::Polled(_) => Err(yarn::events::polling()),
            Self::Posted(roster) => roster.parse(event),
        }
    }

    fn apply(&mut self, heartbeat: Heartbeat) {
        if let Self::Posted(roster) = self {
            roster.add(heartbeat);
        }
    }
}

gaugebox_sdk::export!(ClusterUtilization, events);

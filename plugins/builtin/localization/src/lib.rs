//! How well a node's download cache works.

mod cache_use;
mod event;
mod polled;
mod posted;
#[cfg(test)]
mod tests;

use event::{Progress, TimeUnit};
use gaugebox_sdk::events::{Event, EventPlugin};
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use posted::Localizations;
use serde::Deserialize;
use yarn::{FreshMeans, NodeManager, Urls};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Config {
    urls: Option<Urls>,
    user: Option<String>,
    vector_unit: Option<TimeUnit>,
}

enum Localization {
    Polled(NodeManager, FreshMeans),
    Posted(Localizations, TimeUnit),
}

impl Plugin for Localization {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        Ok(match NodeManager::new("localization", config.urls, config.user)? {
            Some(_) if config.vector_unit.is_some() => {
                return Err(yarn::config::is_for_events("vector-unit"));
            }
            Some(node_manager) => Self::Polled(node_manager, FreshMeans::default()),
            None => Self::Posted(Localizations::load(), config.vector_unit.unwrap_or_default()),
        })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        match self {
            Self::Polled(node_manager, means) => polled::collect(node_manager, means, call, report),
            Self::Posted(localizations, _) => localizations.collect(report),
        }
    }
}

impl EventPlugin for Localization {
    type Parsed = Progress;

    fn parse(&self, event: &Event) -> Result<Progress> {
        match self {
            Self::Polled(..) => Err(yarn::events::polling()),
            Self::Posted(_, unit) => Progress::parse(event, *unit),
        }
    }

    fn apply(&mut self, progress: Progress) {
        if let Self::Posted(localizations, _) = self {
            localizations.add(progress);
        }
    }
}

gaugebox_sdk::export!(Localization, events);

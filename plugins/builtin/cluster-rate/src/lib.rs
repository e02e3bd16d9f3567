//! How many containers a scheduler assigns each second.

mod polled;
mod posted;
mod tally;
#[cfg(test)]
mod tests;

use std::time::Duration;

use gaugebox_sdk::events::{Event, EventPlugin};
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use polled::Poller;
use posted::Counter;
use serde::{Deserialize, Serialize};
use tally::Tally;
use yarn::{Clock, ResourceManagers, Urls};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Config {
    urls: Option<Urls>,
    user: Option<String>,
    #[serde(deserialize_with = "yarn::config::some_duration")]
    cache_period: Option<Duration>,
}

/// Each input has its own total, so trying the other loses nothing.
#[derive(Default, Serialize, Deserialize)]
struct Totals {
    polled: Tally,
    posted: Counter,
}

impl State for Totals {
    const VERSION: u32 = 1;
}

struct ClusterRate {
    poller: Option<Poller>,
    clock: Clock,
    totals: Totals,
}

impl Plugin for ClusterRate {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let cache_period = config.cache_period.unwrap_or(Duration::from_secs(yarn::CACHE_SECONDS));
        if cache_period.is_zero() {
            return Err("config.cache-period: must be longer than 0, such as \"10s\"".into());
        }
        let managers = ResourceManagers::new("cluster-rate", config.urls, config.user)?;
        if managers.is_none() && config.cache_period.is_some() {
            return Err(yarn::config::is_for_polling("cache-period"));
        }
        let poller = managers.map(|managers| Poller::new(managers, cache_period));
        Ok(Self { poller, clock: Clock::start(), totals: Totals::load() })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let Totals { polled, posted } = &mut self.totals;
        let figures = match &mut self.poller {
            Some(poller) => poller.collect(polled, &self.clock, call, report)?,
            None => posted.collect(self.clock.now(), call.scheduled),
        };
        let Some((total, rate)) = figures else { return Ok(()) };
        report
            .record(&[])
            .counter("yarn_containers_assigned_total", "Containers assigned.", total)
            .gauge("yarn_containers_assigned_per_second", "Containers assigned lately.", rate);
        self.totals.save()
    }
}

impl EventPlugin for ClusterRate {
    type Parsed = f64;

    fn parse(&self, event: &Event) -> Result<f64> {
        match self.poller {
            Some(_) => Err(yarn::events::polling()),
            None => posted::count(event),
        }
    }

    fn apply(&mut self, count: f64) {
        self.totals.posted.add(count);
    }
}

/// The total, and the rate if it is known.
type Figures = (f64, Option<f64>);

gaugebox_sdk::export!(ClusterRate, events);

//! Reads the root queue's counters, once for each change of the daemon's cache.

use std::time::Duration;

use gaugebox_sdk::{Call, Report, Result};
use yarn::beans::ROOT_QUEUE;
use yarn::{Clock, Failure, Health, ResourceManagers, Visit};

use crate::Figures;
use crate::tally::{Reading, Tally};

/// Together they count every partition, and no container that is recovered after a restart.
const BY_LOCALITY: [&str; 3] = [
    "AggregateNodeLocalContainersAllocated",
    "AggregateRackLocalContainersAllocated",
    "AggregateOffSwitchContainersAllocated",
];
/// Old versions of Hadoop have only this count.
const FALLBACK: &str = "AggregateContainersAllocated";

/// Another reader may have filled the cache, so a reading can be a period old. A window of several
/// periods keeps that error small.
const PERIODS_IN_WINDOW: f64 = 3.0;
/// The cache lasts a millisecond longer than its period.
const MARGIN_SECONDS: f64 = 0.01;

pub struct Poller {
    managers: ResourceManagers,
    period: f64,
    last: Option<Poll>,
}

struct Poll {
    at: f64,
    health: Health,
    has_reading: bool,
}

impl Poller {
    pub fn new(managers: ResourceManagers, cache_period: Duration) -> Self {
        Self { managers, period: cache_period.as_secs_f64(), last: None }
    }

    pub fn collect(
        &mut self,
        tally: &mut Tally,
        clock: &Clock,
        call: &Call,
        report: &mut Report,
    ) -> Result<Option<Figures>> {
        let window = self.period * PERIODS_IN_WINDOW;
        // While none is active no cache is being asked, and the next call looks again.
        let is_current = |poll: &Poll| {
            poll.health.has_active() && clock.now() - poll.at <= self.period + MARGIN_SECONDS
        };
        let poll = match self.last.take().filter(is_current) {
            Some(poll) => poll,
            None => {
                let (reading, health) = self.managers.poll(call, read)?;
                let poll = Poll { at: clock.now(), health, has_reading: reading.is_some() };
                if let Some(reading) = reading {
                    tally.add(reading, poll.at, window);
                }
                poll
            }
        };
        let poll = self.last.insert(poll);
        poll.health.report(report);
        Ok(poll.has_reading.then(|| tally.figures(window)))
    }
}

fn read(visit: &Visit) -> Result<Reading, Failure> {
    let queue = visit.bean(ROOT_QUEUE)?;
    let queue = queue.ok_or_else(|| ROOT_QUEUE.missing("check that this is a ResourceManager"))?;
    let counts_recovered = !BY_LOCALITY.iter().all(|name| queue.has(name));
    let names = if counts_recovered { &[FALLBACK][..] } else { &BY_LOCALITY };
    let amount = |name: &&str| {
        let lacking = || Failure::Lacking(format!("the root queue gives no number for `{name}`"));
        queue.amount(name).ok_or_else(lacking)
    };
    Ok(Reading {
        count: names.iter().map(amount).sum::<Result<_, _>>()?,
        counts_recovered,
        daemon: visit.url().into(),
        active_since: visit.active_since(),
    })
}

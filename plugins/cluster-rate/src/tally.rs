//! One total that runs on, made from counters that start again at each restart and failover.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::Figures;

/// By how many seconds a ResourceManager's clock may be behind this machine's.
const CLOCK_SKEW: f64 = 60.0;
/// For how many seconds after a ResourceManager starts its nodes report their old containers.
const RECOVERY: f64 = 10.0;

#[derive(Serialize, Deserialize)]
pub struct Reading {
    pub count: f64,
    /// Whether the count takes the containers that outlived a restart for new ones.
    pub counts_recovered: bool,
    pub daemon: String,
    pub active_since: Option<f64>,
}

impl Reading {
    /// Whether it is a later value of the same counter.
    fn follows(&self, last: &Self) -> bool {
        self.count >= last.count
            && self.counts_recovered == last.counts_recovered
            && match (self.active_since, last.active_since) {
                (Some(ours), Some(theirs)) => ours == theirs,
                _ => self.daemon == last.daemon,
            }
    }

    /// Whether all that it counts was assigned after `last` was read, at `last_at`.
    fn is_all_new(&self, last: &Self, last_at: f64) -> bool {
        let began_since = |(ours, theirs)| ours > theirs && ours > last_at - CLOCK_SKEW;
        !self.counts_recovered && self.active_since.zip(last.active_since).is_some_and(began_since)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    total: f64,
    /// With the time at which it was made.
    last: Option<(f64, Reading)>,
    /// Until then, a rise may be recovered containers.
    recovering_until: f64,
    /// `(time, total)`, oldest first. They span the window, and no more than they must.
    samples: VecDeque<(f64, f64)>,
}

impl Tally {
    pub fn add(&mut self, reading: Reading, now: f64, window: f64) {
        self.total += match &self.last {
            None => reading.count,
            Some((then, last)) if reading.follows(last) => {
                let is_recovering = (0.0..=RECOVERY).contains(&(self.recovering_until - then));
                if is_recovering { 0.0 } else { reading.count - last.count }
            }
            Some((then, last)) => {
                self.recovering_until = if reading.counts_recovered { now + RECOVERY } else { 0.0 };
                if reading.is_all_new(last, *then) { reading.count } else { 0.0 }
            }
        };
        self.last = Some((now, reading));

        // A sample from the future means that the clock was set back between instances.
        if self.samples.back().is_some_and(|&(then, _)| then > now) {
            self.samples.clear();
        }
        self.samples.push_back((now, self.total));
        while self.samples.get(1).is_some_and(|&(then, _)| now - then >= window) {
            self.samples.pop_front();
        }
    }

    pub fn figures(&self, window: f64) -> Figures {
        let ends = self.samples.front().zip(self.samples.back());
        let rise = ends.map(|(first, last)| (last.1 - first.1, last.0 - first.0));
        (self.total, rise.filter(|&(_, span)| span >= window).map(|(count, span)| count / span))
    }
}

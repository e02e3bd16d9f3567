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
    fn is_of_same_counter(&self, last: &Self) -> bool {
        self.counts_recovered == last.counts_recovered
            && self.active_since == last.active_since
            && (self.active_since.is_some() || self.daemon == last.daemon)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    total: f64,
    /// The last reading, and when it was made.
    last: Option<(f64, Reading)>,
    /// The most that the present counter has held.
    highest: f64,
    /// The latest time at which a daemon that was read became active.
    newest_start: f64,
    /// Until this time, a rise may be recovered containers.
    recovering_until: f64,
    /// `(time, total)`, oldest first. They span the window, and no more than they must.
    samples: VecDeque<(f64, f64)>,
}

impl Tally {
    pub fn add(&mut self, reading: Reading, now: f64, window: f64) {
        self.total += self.rise(&reading, now);
        self.highest = self.highest.max(reading.count);
        self.newest_start = self.newest_start.max(reading.active_since.unwrap_or_default());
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

    /// How many containers are known to have been assigned since the last reading.
    fn rise(&mut self, reading: &Reading, now: f64) -> f64 {
        let Some((then, last)) = &self.last else { return reading.count };
        let is_same = reading.is_of_same_counter(last);
        if is_same && reading.count >= last.count {
            let is_recovering = (0.0..=RECOVERY).contains(&(self.recovering_until - then));
            // If it is back where it was, the fall was no restart, but a standby's reply that came
            // through the same gateway.
            let from = if reading.count >= self.highest { self.highest } else { last.count };
            return if is_recovering { 0.0 } else { reading.count - from };
        }
        if !is_same {
            self.highest = 0.0;
        }
        if reading.counts_recovered {
            self.recovering_until = now + RECOVERY;
            return 0.0;
        }
        // A counter that began since the last reading holds only what is new.
        let earliest = self.newest_start.max(then - CLOCK_SKEW);
        let is_new = last.active_since.is_some() && reading.active_since > Some(earliest);
        if is_new { reading.count } else { 0.0 }
    }

    pub fn figures(&self, window: f64) -> Figures {
        let ends = self.samples.front().zip(self.samples.back());
        let rise = ends.map(|(first, last)| (last.1 - first.1, last.0 - first.0));
        (self.total, rise.filter(|&(_, span)| span >= window).map(|(count, span)| count / span))
    }
}

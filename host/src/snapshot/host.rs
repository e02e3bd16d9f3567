//! What the host publishes of itself.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use crate::model::rates::{Moment, RateWindow};
use crate::sys::process::steady_seconds;

#[derive(Clone, Default)]
pub struct HostState {
    /// The operator's global labels, which the host's own metrics get too.
    pub labels: BTreeMap<String, String>,
    /// Why the config on disk is not the one in use.
    pub config_error: Option<String>,
    /// The config on disk has changes that only a start applies.
    pub needs_restart: bool,
    /// If the server has certificates: why those on disk are not the ones in use.
    pub tls: Option<Result<(), String>>,
    /// Only a daemon serves what its own process uses.
    pub is_daemon: bool,
    /// The CPU time of that process, read whenever a source publishes.
    pub cpu_window: Option<RateWindow<f64>>,
    pub pushes: BTreeMap<String, PushState>,
}

/// The counts are of samples, since the push was started.
#[derive(Clone, Default, PartialEq)]
pub struct PushState {
    /// Why the last request failed, or why the store refused samples in the last interval.
    pub error: Option<String>,
    pub last_success: Option<SystemTime>,
    pub sent: u64,
    /// How many were dropped to make room.
    pub overflowed: u64,
    /// How many were dropped because the store refused them for good.
    pub rejected: u64,
    /// How many were dropped because their file could not be read.
    pub damaged: u64,
    /// This one counts requests that were sent again, and not samples.
    pub retries: u64,
    pub buffered: u64,
    pub buffered_bytes: u64,
    pub limit_bytes: u64,
    /// Gives the rates of the counts above. It is fed at each round of samples, when they move.
    pub window: Option<RateWindow<PushCounts>>,
}

/// A push's counts at one moment.
#[derive(Clone, Copy, PartialEq)]
pub struct PushCounts {
    pub sent: u64,
    pub overflowed: u64,
    pub rejected: u64,
    pub damaged: u64,
    pub retries: u64,
}

impl PushState {
    pub fn counts(&self) -> PushCounts {
        let Self { sent, overflowed, rejected, damaged, retries, .. } = *self;
        PushCounts { sent, overflowed, rejected, damaged, retries }
    }

    /// Notes that a round of samples starts.
    pub fn note_round(&mut self, interval: Duration) {
        let counts = self.counts();
        RateWindow::extend(&mut self.window, counts, Moment { at: steady_seconds(), interval });
    }

    /// Gives `None` until the first request has ended.
    pub fn is_up(&self) -> Option<bool> {
        if self.error.is_some() { Some(false) } else { self.last_success.map(|_| true) }
    }
}

//! Assignments that a scheduler posts.

use gaugebox_sdk::Result;
use gaugebox_sdk::events::Event;
use serde::{Deserialize, Serialize};
use yarn::events;

use crate::Figures;

/// The default interval, in seconds.
const INTERVAL: f64 = 1.0;

pub fn count(event: &Event) -> Result<f64> {
    if event.kind() != "assigned" {
        return Err(events::unknown_kind(event, "`assigned`"));
    }
    match events::fields(event, ["count"])? {
        [Some(count)] if count.fract() != 0.0 => Err("the field `count` must be whole".into()),
        [count] => Ok(count.unwrap_or(1.0)),
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Counter {
    /// It is `None` until the first event.
    total: Option<f64>,
    /// The time of the last scheduled call, and the total then.
    window_start: Option<(f64, f64)>,
    rate: Option<f64>,
    #[serde(skip)]
    was_called: bool,
}

impl Counter {
    pub fn add(&mut self, count: f64) {
        *self.total.get_or_insert(0.0) += count;
    }

    pub fn collect(&mut self, now: f64, scheduled: bool) -> Option<Figures> {
        if scheduled {
            self.close_window(now);
        }
        Some((self.total?, self.rate))
    }

    fn close_window(&mut self, now: f64) {
        // A new instance is called at once, which may be just after the old one's tick. Over so
        // short a time one batch would look like a spike.
        let shortest = if self.was_called { 0.0 } else { INTERVAL };
        self.was_called = true;
        let total = self.total.unwrap_or(0.0);
        self.rate = match self.window_start {
            Some((then, before)) if now - then > shortest => Some((total - before) / (now - then)),
            Some((then, _)) if now >= then => return,
            // There was no call before, or the clock was set back between instances.
            _ => None,
        };
        self.window_start = Some((now, total));
    }
}

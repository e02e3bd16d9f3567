//! Remembers the batches that a plugin has crashed on while it took them.
//!
//! One crash may not be the batch's fault, so its sender is told to try again. After a second the
//! batch is refused, or a sender that does as it is told would go on crashing the plugin for ever.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::time::Instant;

use super::inbox::Rejection;
use crate::model::events::Event;

const REMEMBERED: usize = 256;
/// After this the plugin is given the batch once more, in case the cause has passed.
const REFUSED_FOR: Duration = Duration::from_mins(1);

#[derive(Default)]
pub struct HarmfulBatches {
    hasher: RandomState,
    /// The oldest comes first.
    crashes: VecDeque<Crash>,
}

struct Crash {
    batch_hash: u64,
    /// Until when the batch is refused without being tried, and why.
    refusal: Option<(Instant, String)>,
}

impl HarmfulBatches {
    pub fn refusal(&self, batch: &[Event]) -> Option<Rejection> {
        let (until, why) = self.crashes[self.find(batch)?].refusal.as_ref()?;
        (Instant::now() < *until).then(|| Rejection::Refused(why.clone()))
    }

    /// Returns what to tell the sender.
    pub fn note_crash(&mut self, batch: &[Event], failure: &str) -> Rejection {
        let is_repeat = self.forget(batch);
        let why = format!("the plugin fails on this batch, so do not send it again: {failure}");
        if self.crashes.len() == REMEMBERED {
            self.crashes.pop_front();
        }
        self.crashes.push_back(Crash {
            batch_hash: self.hasher.hash_one(batch),
            refusal: is_repeat.then(|| (Instant::now() + REFUSED_FOR, why.clone())),
        });
        if is_repeat { Rejection::Refused(why) } else { Rejection::unavailable(failure) }
    }

    /// Returns whether the batch was known.
    pub fn forget(&mut self, batch: &[Event]) -> bool {
        self.find(batch).and_then(|index| self.crashes.remove(index)).is_some()
    }

    fn find(&self, batch: &[Event]) -> Option<usize> {
        // As a rule there has been no crash, and then no batch need be hashed.
        let hash = (!self.crashes.is_empty()).then(|| self.hasher.hash_one(batch))?;
        self.crashes.iter().position(|crash| crash.batch_hash == hash)
    }
}

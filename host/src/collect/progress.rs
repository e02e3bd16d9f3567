//! What a new instance starts from: the plugin's saved state, and the batches of events that were
//! taken since.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;

use super::bisection::{Bisection, Finding};
use super::inbox::Batch;

#[derive(Clone, Default)]
pub struct Progress {
    pub checkpoint: Checkpoint,
    /// The uncommitted batches, oldest first.
    batches: VecDeque<NumberedBatch>,
    /// The number that the next event gets.
    next_event: u64,
    /// How many of the batches the instance has had.
    given: usize,
    bisection: Option<Bisection>,
    bytes_since_call: usize,
    /// What was dropped, until someone reports it.
    pub losses: Vec<Loss>,
}

/// The plugin's state, and which events it has counted. They are stored together, so that no crash
/// can have an event counted twice.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checkpoint {
    pub state: Option<Bytes>,
    /// Events are numbered from 0 as they are taken. Those below this number are done with.
    pub events: u64,
}

#[derive(Clone)]
pub struct NumberedBatch {
    pub first_event: u64,
    pub batch: Arc<Batch>,
}

impl NumberedBatch {
    /// The number of the event after its last.
    pub fn end(&self) -> u64 {
        self.first_event.saturating_add(self.batch.events.len() as u64)
    }
}

/// Events that were taken, and will never be counted.
#[derive(Clone)]
pub struct Loss {
    pub events: u64,
    pub why: String,
}

impl Progress {
    pub fn new(checkpoint: Checkpoint, batches: Vec<NumberedBatch>, next_event: u64) -> Self {
        Self { checkpoint, batches: batches.into(), next_event, ..Self::default() }
    }

    pub fn batches(&self) -> &VecDeque<NumberedBatch> {
        &self.batches
    }

    pub fn next_event(&self) -> u64 {
        self.next_event
    }

    /// Whether the instance has had every batch, and so can take more.
    pub fn is_caught_up(&self) -> bool {
        self.given == self.batches.len()
    }

    pub fn has_given_any(&self) -> bool {
        self.given > 0
    }

    pub fn bytes_since_call(&self) -> usize {
        self.bytes_since_call
    }

    /// The search for a batch that the plugin fails on, if one is under way.
    pub fn bisection(&self) -> Option<&Bisection> {
        self.bisection.as_ref()
    }

    pub fn end_bisection(&mut self) {
        self.bisection = None;
    }

    /// Notes that the instance has taken a new batch.
    pub fn push(&mut self, taken: NumberedBatch) {
        self.bytes_since_call += taken.batch.bytes();
        self.next_event = taken.end();
        self.batches.push_back(taken);
        self.given += 1;
    }

    pub fn start_call(&mut self, is_new_instance: bool) {
        self.bytes_since_call = 0;
        if is_new_instance {
            self.given = 0;
        }
    }

    /// The next batch to give the instance before it is collected.
    pub fn next_to_give(&mut self) -> Option<Arc<Batch>> {
        let is_wanted =
            self.bisection.as_ref().is_none_or(|bisection| self.given < bisection.portion);
        let next = self.batches.get(self.given).filter(|_| is_wanted)?;
        self.given += 1;
        Some(next.batch.clone())
    }

    pub fn drop_last_given(&mut self, why: String) {
        self.given = self.given.saturating_sub(1);
        if let Some(dropped) = self.batches.remove(self.given) {
            self.losses.push(Loss { events: dropped.batch.events.len() as u64, why });
        }
    }

    /// The instance has given a report, and what it saved counts the batches that it has had.
    pub fn commit(&mut self, saved: Option<Bytes>) {
        self.batches.drain(..std::mem::take(&mut self.given));
        self.checkpoint = Checkpoint {
            state: saved.or(self.checkpoint.state.take()),
            events: self.batches.front().map_or(self.next_event, |next| next.first_event),
        };
        match &mut self.bisection {
            Some(bisection) if !self.batches.is_empty() => bisection.step_worked(),
            _ => self.bisection = None,
        }
    }

    /// The instance has failed, and one of the batches that it has had may be the cause.
    pub fn suspect_given(&mut self, failure: &str, scheduled: bool) {
        let Some(bisection) = &mut self.bisection else {
            self.bisection = self.has_given_any().then(|| Bisection::new(self.given, scheduled));
            return;
        };
        match bisection.step_failed(self.given) {
            Finding::PluginsFault => self.bisection = None,
            Finding::FirstBatchsFault => self
                .drop_last_given(format!("the plugin fails whenever it is given them: {failure}")),
            Finding::NotYetKnown => {}
        }
    }
}

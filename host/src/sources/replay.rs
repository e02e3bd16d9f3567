//! The batches of events that were taken since state was last committed. A new instance gets them
//! again.
//!
//! A batch can itself be what crashes the plugin, and replaying it would then fail for ever. So
//! each failed replay halves how many are given before a commit. That commits those before the
//! culprit, and leaves it alone at the front. It is dropped once new instances have several
//! times in turn worked without it and failed with it.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::events::Batch;

const STRIKES: u8 = 3;

#[derive(Clone, Default)]
pub struct Replay {
    /// The name of the plugin that took them. No other has their state.
    plugin: String,
    batches: VecDeque<Arc<Batch>>,
    /// How many of them the instance has had.
    given: usize,
    /// While a culprit is sought: how many to give before the next commit.
    portion: Option<usize>,
    /// Whether the instance has yet to give a report.
    is_fresh: bool,
    /// Whether any instance has given one since the last strike.
    has_worked: bool,
    /// Against the first batch.
    strikes: u8,
    /// Whether a commit has left some for the next call.
    has_more: bool,
    bytes_since_call: usize,
    /// How many events were dropped and why, until someone reports it.
    pub losses: Vec<(usize, String)>,
}

impl Replay {
    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    /// Whether the instance has had them all, and so can take more.
    pub fn is_caught_up(&self) -> bool {
        self.given == self.batches.len()
    }

    /// Whether to collect at once: to go on replaying, or to commit before the backlog fills.
    pub fn wants_a_call(&self, commit_at: usize) -> bool {
        self.has_more || self.bytes_since_call >= commit_at
    }

    /// The instance has taken a new batch.
    pub fn push(&mut self, batch: Arc<Batch>) {
        self.bytes_since_call += batch.bytes();
        self.batches.push_back(batch);
        self.given += 1;
    }

    pub fn start_instance(&mut self, plugin: &str) {
        if self.plugin != plugin {
            self.give_up("the source runs another plugin");
            self.plugin = plugin.into();
        }
        (self.given, self.is_fresh) = (0, true);
    }

    /// Returns whether the call has anything to replay.
    pub fn start_call(&mut self) -> bool {
        (self.has_more, self.bytes_since_call) = (false, 0);
        self.peek().is_some()
    }

    pub fn next(&mut self) -> Option<Arc<Batch>> {
        let batch = self.peek()?.clone();
        self.given += 1;
        Some(batch)
    }

    fn peek(&self) -> Option<&Arc<Batch>> {
        self.batches.get(self.given).filter(|_| self.portion.is_none_or(|most| self.given < most))
    }

    /// Drops the batch that was given last.
    pub fn drop_last(&mut self, why: String) {
        self.given = self.given.saturating_sub(1);
        self.losses.extend(self.batches.remove(self.given).map(|batch| (batch.events.len(), why)));
        self.strikes = 0;
    }

    pub fn commit(&mut self) {
        if self.batches.drain(..self.given).len() > 0 {
            self.strikes = 0;
        }
        (self.given, self.has_more) = (0, !self.is_empty());
        (self.is_fresh, self.has_worked) = (false, true);
        self.portion = self.portion.filter(|_| self.has_more).map(|it| it.saturating_mul(2).max(1));
    }

    /// The instance was lost in a call that replayed some.
    pub fn blame(&mut self, failure: &str) {
        // A plugin may fail on any second call, so only a first call tells against a batch.
        if self.given == 1 && !self.is_fresh {
            self.portion = Some(1);
            return;
        }
        self.portion = Some(self.given / 2);
        self.strikes += u8::from(self.given == 1 && std::mem::take(&mut self.has_worked));
        if self.strikes == STRIKES {
            self.drop_last(format!("the plugin fails whenever it is given them: {failure}"));
        }
    }

    pub fn give_up(&mut self, why: &str) {
        let events: usize = self.batches.drain(..).map(|batch| batch.events.len()).sum();
        self.losses.extend((events > 0).then(|| (events, why.into())));
        (self.given, self.portion, self.strikes, self.has_more) = (0, None, 0, false);
    }
}

//! How a source takes events.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;

use super::Source;
use super::lifecycle::{Lifecycle, NextCall, Running};
use crate::collect::inbox::{Batch, Delivery, Inbox, Rejection, Reply};
use crate::collect::storage::NotLogged;
use crate::model::events::{self, Verdict};

impl Source {
    pub(super) fn can_take_events(&self) -> bool {
        let is_ready = |running: &Running| {
            running.version.has_instance() && running.version.plugin.takes_events
        };
        self.lifecycle.running().is_some_and(is_ready) && self.stored.progress.is_caught_up()
    }

    /// Returns whether anything that is served has changed.
    pub(super) async fn take_events(&mut self, Delivery { batch, reply }: Delivery) -> bool {
        let Some(running) = self.lifecycle.running_mut() else { return false };
        if let Some(refusal) = running.harmful.refusal(&batch.events) {
            reject(reply, refusal);
            return false;
        }
        if let Err(why) = self.stored.check_writable(&mut self.writer).await {
            reject(reply, Rejection::unavailable(why));
            return false;
        }
        match running.version.on_events(&batch.events).await {
            Ok(Verdict::Taken) => {
                running.harmful.forget(&batch.events);
                return self.keep(batch, reply).await;
            }
            Ok(Verdict::Refused(why)) => {
                reject(reply, Rejection::Refused(why));
                return false;
            }
            Err(failure) if failure.is_shortage => {
                running.plan_next_call();
                let why = failure.message.clone();
                reject(reply, Rejection::Unavailable { why, retry_at: Some(running.due()) });
                self.publisher.lose_instance(failure);
            }
            Err(failure) => {
                let rejection = running.harmful.note_crash(&batch.events, &failure.message);
                self.publisher.count_passing_failure(failure);
                reject(reply, rejection);
                // One sender's batch is no reason for others to wait, or for the series to go.
                self.collect(false).await;
            }
        }
        true
    }

    /// Logs a batch that the plugin has taken. Returns whether that failed.
    async fn keep(&mut self, batch: Arc<Batch>, reply: Reply) -> bool {
        let events = batch.events.len() as u64;
        if self.flusher.take_failure() {
            self.stored.distrust_log();
        }
        let NotLogged { why, is_in_doubt } = match self.stored.add(&mut self.writer, batch).await {
            Ok(unflushed) => {
                tracing::debug!(source = %self.name(), "took {events} events");
                self.context.journal.taken_events.fetch_add(events, Relaxed);
                self.flusher.acknowledge(reply, unflushed);
                return false;
            }
            Err(not_logged) => not_logged,
        };
        // The instance must not count a batch that will be sent again.
        if let Some(running) = self.lifecycle.running_mut() {
            running.version.drop_instance();
        }
        if is_in_doubt {
            drop(reply);
        } else {
            reject(reply, Rejection::unavailable(&why));
        }
        self.notices.push(why);
        self.collect(false).await;
        true
    }

    /// What to tell events at once. With `None` they wait, as the source will soon take them.
    pub(super) fn rejection(&self) -> Option<Rejection> {
        let unavailable = |retry_at| {
            let failed =
                self.publisher.state.error().map(|error| format!("the source has failed: {error}"));
            let why = failed.unwrap_or("the source is disabled".into());
            Some(Rejection::Unavailable { why, retry_at })
        };
        let running = match &self.lifecycle {
            Lifecycle::Idle if !self.publisher.state.takes_events => {
                return Some(Rejection::Refused(events::NOT_TAKEN.into()));
            }
            Lifecycle::Idle | Lifecycle::Loading(_) | Lifecycle::Swapping(..) => return None,
            Lifecycle::Stopped | Lifecycle::Waiting(_) => {
                return unavailable(self.lifecycle.next_load());
            }
            Lifecycle::Running(running) | Lifecycle::SwapPostponed(running, _) => running,
        };
        if !running.version.plugin.takes_events {
            return Some(Rejection::Refused(events::NOT_TAKEN.into()));
        }
        match running.next_call {
            _ if self.stored.progress.bisection().is_some() => None,
            NextCall::Restart(at) if at >= Instant::now() + Inbox::PATIENCE => {
                unavailable(Some(at))
            }
            NextCall::Restart(_) | NextCall::OnSchedule | NextCall::WithReader => None,
        }
    }
}

fn reject(reply: Reply, rejection: Rejection) {
    // The sender may have hung up.
    let _ = reply.send(Err(rejection));
}

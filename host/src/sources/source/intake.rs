//! How a source takes events.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::time::Instant;

use super::{Running, Source};
use crate::events::{self, Batch, Delivery, Inbox, Rejection, Verdict};
use crate::sources::storage::NotLogged;

impl Source {
    pub(super) fn inbox(&self) -> &Arc<Inbox> {
        &self.ledger.state.inbox
    }

    pub(super) fn can_take_events(&self) -> bool {
        let is_ready = |running: &Running| {
            running.version.has_instance() && running.version.plugin.takes_events()
        };
        self.running.as_ref().is_some_and(is_ready) && self.stored.progress.is_caught_up()
    }

    /// Returns whether anything that is served has changed.
    pub(super) async fn take_events(&mut self, Delivery { batch, verdict }: Delivery) -> bool {
        let Some(running) = &mut self.running else { return false };
        if let Some(refusal) = running.harmful.refusal(&batch.events) {
            reject(verdict, refusal);
            return false;
        }
        if let Err(why) = self.stored.check_writable(&mut self.writer).await {
            reject(verdict, Rejection::unavailable(why));
            return false;
        }
        match running.version.on_events(&batch.events).await {
            Ok(Ok(())) => {
                running.harmful.forget(&batch.events);
                return self.keep(batch, verdict).await;
            }
            Ok(Err(why)) => {
                reject(verdict, Rejection::Refused(why));
                return false;
            }
            Err(failure) if failure.is_shortage => {
                running.plan_next_instance();
                let why = failure.message.clone();
                reject(verdict, Rejection::Unavailable { why, retry_at: running.restart_at });
                self.ledger.lose_instance(failure);
            }
            Err(failure) => {
                let rejection = running.harmful.note_crash(&batch.events, &failure.message);
                self.ledger.count_passing_failure(failure);
                reject(verdict, rejection);
                // One sender's batch is no reason for others to wait, or for the series to go.
                self.collect(false).await;
            }
        }
        true
    }

    /// Logs a batch that the plugin has taken. Returns whether that failed.
    async fn keep(&mut self, batch: Arc<Batch>, verdict: Verdict) -> bool {
        let events = batch.events.len() as u64;
        if self.flusher.take_failure() {
            self.stored.distrust_log();
        }
        let NotLogged { why, is_in_doubt } = match self.stored.add(&mut self.writer, batch).await {
            Ok(unflushed) => {
                self.inbox().taken.fetch_add(events, Relaxed);
                self.flusher.acknowledge(verdict, unflushed);
                return false;
            }
            Err(not_logged) => not_logged,
        };
        // The instance must not count a batch that will be sent again.
        if let Some(running) = &mut self.running {
            running.version.drop_instance();
        }
        if is_in_doubt {
            drop(verdict);
        } else {
            reject(verdict, Rejection::unavailable(&why));
        }
        self.notices.push(why);
        self.collect(false).await;
        true
    }

    /// What to tell events at once. With `None` they wait, as the source will soon take them.
    pub(super) fn rejection(&self) -> Option<Rejection> {
        let unavailable = |retry_at| {
            let failed = self.ledger.state.error().map(|it| format!("the source has failed: {it}"));
            let why = failed.unwrap_or("the source is disabled".into());
            Some(Rejection::Unavailable { why, retry_at })
        };
        match &self.running {
            _ if self.loading.is_some() => None,
            None => unavailable(self.reload_at),
            Some(running) if !running.version.plugin.takes_events() => {
                Some(Rejection::Refused(events::NOT_TAKEN.into()))
            }
            Some(_) if self.stored.progress.search().is_some() => None,
            Some(Running { restart_at: Some(at), .. })
                if *at >= Instant::now() + Inbox::PATIENCE =>
            {
                unavailable(Some(*at))
            }
            Some(_) => None,
        }
    }
}

fn reject(verdict: Verdict, rejection: Rejection) {
    // The sender may have hung up.
    let _ = verdict.send(Err(rejection));
}

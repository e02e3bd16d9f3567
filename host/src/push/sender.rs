//! Takes requests out of the buffer, one at a time so that samples arrive in order.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hyper::StatusCode;
use tokio::time::{Instant, sleep};

use super::buffer::{Buffer, Unread};
use super::store::{Answer, Store};
use super::{Complaint, Push, blocking};
use crate::schedule::Backoff;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub struct Sender {
    push: Arc<Push>,
    buffer: Arc<Buffer>,
    store: Store,
    backoff: Backoff,
    failing: Complaint,
    rejected: HashMap<StatusCode, Complaint>,
    rejected_samples: u64,
    damaged: Complaint,
}

enum Next {
    Continue,
    WaitForSamples,
    Pause(Duration),
}

impl Sender {
    pub fn new(push: Arc<Push>, buffer: Arc<Buffer>) -> Self {
        Self {
            push,
            buffer,
            store: Store::default(),
            backoff: Backoff::default(),
            failing: Complaint::default(),
            rejected: HashMap::new(),
            rejected_samples: 0,
            damaged: Complaint::default(),
        }
    }

    /// A request under way is seen to its end, or it might be sent twice.
    pub async fn run(&mut self) {
        let (push, mut settings) = (self.push.clone(), self.push.settings.clone());
        while !push.ending.is_cancelled() {
            settings.mark_unchanged();
            match self.send_oldest().await {
                Next::Continue => {}
                Next::WaitForSamples => tokio::select! {
                    () = push.filled.notified() => {}
                    () = push.ending.cancelled() => {}
                },
                Next::Pause(wait) => tokio::select! {
                    () = sleep(wait) => {}
                    // The operator may just have mended it.
                    Ok(()) = settings.changed() => {}
                    () = push.ending.cancelled() => {}
                },
            }
        }
    }

    /// Sends until the buffer is empty, a request fails, or the time is up.
    pub async fn drain(&mut self, deadline: Instant) {
        while Instant::now() < deadline && matches!(self.send_oldest().await, Next::Continue) {}
    }

    async fn send_oldest(&mut self) -> Next {
        let Some(entry) = self.buffer.lend() else { return Next::WaitForSamples };
        let (samples, buffer) = (entry.samples, self.buffer.clone());
        let answer = match blocking(move || buffer.body(&entry)).await {
            Ok(body) => self.store.send(self.push.settings(), body).await,
            Err(Unread::ForNow(why)) => Answer::failed(why),
            Err(Unread::ForGood(why)) => {
                self.damaged.make(&self.push, &format!("dropped {samples} samples: {why}"));
                self.push.publish(&self.buffer, |state| state.damaged += samples);
                return Next::Continue;
            }
        };
        match answer {
            Answer::Failed { why, retry_after } => return self.retry(why, retry_after),
            Answer::Rejected { status, why, is_about_samples } => {
                self.settle().await;
                self.rejected_samples += samples;
                let total = self.rejected_samples;
                let text = format!("dropped {samples} samples, {total} in all: {why}");
                self.rejected.entry(status).or_default().make(&self.push, &text);
                self.push.publish(&self.buffer, |state| {
                    (state.rejected, state.error) = (total, Some(why));
                });
                // At full speed, a wrong token would cost the whole buffer.
                if !is_about_samples {
                    return Next::Pause(self.next_wait());
                }
            }
            Answer::Taken => {
                self.settle().await;
                if self.failing.withdraw() {
                    tracing::info!(push = %self.push.name, "the store takes samples again");
                }
                self.push.publish(&self.buffer, |state| {
                    state.sent += samples;
                    (state.error, state.last_success) = (None, Some(SystemTime::now()));
                });
            }
        }
        self.backoff = Backoff::default();
        Next::Continue
    }

    async fn settle(&mut self) {
        let buffer = self.buffer.clone();
        blocking(move || buffer.settle()).await;
    }

    fn retry(&mut self, why: String, asked_wait: Duration) -> Next {
        self.buffer.keep();
        self.failing.make(&self.push, &format!("samples wait in the buffer: {why}"));
        self.push.publish(&self.buffer, |state| {
            (state.retries, state.error) = (state.retries + 1, Some(why));
        });
        Next::Pause(asked_wait + self.next_wait())
    }

    /// Partly at random, so that a fleet does not come back at one moment.
    fn next_wait(&mut self) -> Duration {
        self.backoff.next_wait(FIRST_WAIT).min(LONGEST_WAIT).mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

//! Takes requests out of the buffer, one at a time so that samples arrive in order.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use tokio::time::{Instant, sleep};

use super::buffer::{Buffer, Entry, Unread};
use super::delivery::{Destination, Halt, History, Outcome, deliver};
use super::protocol::{Request, Unpacked};
use super::store::{Answer, Failure, Store};
use super::{Push, RareWarning, blocking, implementation};
use crate::config::{PushProtocol, PushSettings};
use crate::snapshot::Registry;
use crate::sys::schedule::Backoff;

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

pub struct Sender {
    push: Arc<Push>,
    buffer: Arc<Buffer>,
    store: Store,
    history: History,
    backoff: Backoff,
    failing: RareWarning,
    rejected: RareWarning,
    rejected_samples: u64,
    last_rejection: Option<Rejection>,
    damaged: RareWarning,
    remarked: RareWarning,
}

struct Rejection {
    at: Instant,
    why: String,
}

enum Opened {
    Ready(Box<dyn Unpacked>),
    /// It was buffered before the push changed its protocol.
    Foreign(Request),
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
            history: History::default(),
            backoff: Backoff::default(),
            failing: RareWarning::default(),
            rejected: RareWarning::default(),
            rejected_samples: 0,
            last_rejection: None,
            damaged: RareWarning::default(),
            remarked: RareWarning::default(),
        }
    }

    /// A request under way is seen to its end, or it might be sent twice.
    pub async fn run(&mut self) {
        let push = self.push.clone();
        let mut settings = self.push.settings.clone();
        while !push.ending.is_cancelled() {
            settings.mark_unchanged();
            match self.send_oldest(None).await {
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
        while matches!(self.send_oldest(Some(deadline)).await, Next::Continue) {}
    }

    async fn send_oldest(&mut self, deadline: Option<Instant>) -> Next {
        let Some(entry) = self.buffer.lend() else { return Next::WaitForSamples };
        let samples = entry.samples;
        let settings = self.push.settings();
        let request = match self.open(entry, settings.protocol).await {
            Ok(request) => request,
            Err(Unread::ForNow(why)) => {
                self.buffer.keep();
                return self.retry(Failure::new(why));
            }
            Err(Unread::ForGood(why)) => {
                self.damaged.log(&self.push, &format!("dropped {samples} samples: {why}"));
                self.push.publish(&self.buffer, |state| state.damaged += samples);
                return Next::Continue;
            }
        };
        let mut attempt = Attempt { store: &mut self.store, push: &self.push, settings, deadline };
        let mut outcome = deliver(&mut attempt, &mut self.history, &*request).await;
        match (&outcome.halt, outcome.rest.take()) {
            (None, _) => self.on_disk(Buffer::settle).await,
            (Some(_), Some(rest)) => self.on_disk(|buffer| buffer.keep_only(rest)).await,
            (Some(_), None) => self.buffer.keep(),
        }
        self.count(&outcome);
        match outcome.halt {
            None => Next::Continue,
            Some(Halt::Failed(failure)) => self.retry(failure),
            Some(Halt::TimeUp) => Next::Pause(Duration::ZERO),
        }
    }

    /// Reads the lent request, in the protocol that it is to be sent in.
    async fn open(
        &mut self,
        lent: Entry,
        protocol: PushProtocol,
    ) -> Result<Box<dyn Unpacked>, Unread> {
        let opened = self.on_disk(move |buffer| {
            let request = buffer.read(&lent)?;
            if request.protocol != protocol {
                return Ok(Opened::Foreign(request));
            }
            unpack(request).map(Opened::Ready).ok_or_else(|| discard(buffer, "holds no request"))
        });
        let foreign = match opened.await? {
            Opened::Ready(request) => return Ok(request),
            Opened::Foreign(request) => request,
        };
        // The conversion takes types from the snapshot, which is empty just after a start.
        let registry = self.push.registry.clone();
        let ready = self.push.ending.run_until_cancelled(registry.wait_until_ready()).await;
        if ready.is_none() && !registry.is_ready() {
            return Err(Unread::ForNow("they are converted once the sources have started".into()));
        }
        self.on_disk(move |buffer| {
            let converted = convert(&foreign, protocol, &registry).and_then(unpack);
            converted.ok_or_else(|| discard(buffer, "cannot be converted to the new protocol"))
        })
        .await
    }

    fn on_disk<T: Send + 'static, F: FnOnce(&Buffer) -> T + Send + 'static>(
        &self,
        work: F,
    ) -> impl Future<Output = T> + use<T, F> {
        let buffer = self.buffer.clone();
        blocking(move || work(&buffer))
    }

    fn count(&mut self, outcome: &Outcome) {
        if let Some(why) = &outcome.refusal {
            self.rejected_samples += outcome.dropped;
            let samples = outcome.dropped;
            let total = self.rejected_samples;
            let text = format!("dropped {samples} samples, {total} in all: {why}");
            self.rejected.log(&self.push, &text);
            self.last_rejection = Some(Rejection { at: Instant::now(), why: why.clone() });
        } else {
            // A round may be several requests, and those that are taken must not hide one that
            // is refused each time.
            let interval = self.push.settings().interval;
            self.last_rejection.take_if(|rejection| rejection.at.elapsed() > interval);
        }
        if let Some(remark) = &outcome.remark {
            self.remarked.log(&self.push, remark);
        }
        let is_finished = outcome.halt.is_none();
        if is_finished || outcome.taken > 0 {
            self.backoff = Backoff::default();
        }
        if is_finished && outcome.taken > 0 && self.failing.reset() {
            tracing::info!(push = %self.push.name, "the store takes samples again");
        }
        self.push.publish(&self.buffer, |state| {
            state.sent += outcome.taken;
            state.rejected = self.rejected_samples;
            if outcome.taken > 0 {
                state.last_success = Some(SystemTime::now());
            }
            if is_finished {
                state.error = self.last_rejection.as_ref().map(|rejection| rejection.why.clone());
            }
        });
    }

    fn retry(&mut self, Failure { why, retry_after }: Failure) -> Next {
        // Another address, or another server behind this one, may do better.
        self.store.disconnect();
        self.failing.log(&self.push, &format!("samples wait in the buffer: {why}"));
        self.push.publish(&self.buffer, |state| {
            state.retries += 1;
            state.error = Some(why);
        });
        Next::Pause(retry_after + self.next_wait())
    }

    /// Partly at random, so that a fleet does not come back at one moment.
    fn next_wait(&mut self) -> Duration {
        self.backoff.next_wait(FIRST_WAIT).min(LONGEST_WAIT).mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

fn convert(request: &Request, protocol: PushProtocol, registry: &Registry) -> Option<Request> {
    let batch = implementation(request.protocol).to_batch(&request.body, &registry.snapshot())?;
    implementation(protocol).encode_batch(&batch)
}

fn unpack(request: Request) -> Option<Box<dyn Unpacked>> {
    implementation(request.protocol).unpack(request.body)
}

/// Removes the lent request's file, which is of no use.
fn discard(buffer: &Buffer, why: &str) -> Unread {
    buffer.settle();
    Unread::ForGood(format!("a file in {} {why}", buffer.directory().display()))
}

/// The store, for as long as the push may write to it.
struct Attempt<'a> {
    store: &'a mut Store,
    push: &'a Push,
    /// The request is in their protocol, so the time is up when they change.
    settings: Arc<PushSettings>,
    /// Without a deadline, the time is up when the push begins to end.
    deadline: Option<Instant>,
}

impl Destination for Attempt<'_> {
    async fn write(&mut self, body: Bytes) -> Answer {
        self.store.send(self.settings.clone(), body).await
    }

    fn is_time_up(&self) -> bool {
        if !Arc::ptr_eq(&self.settings, &self.push.settings()) {
            return true;
        }
        match self.deadline {
            Some(deadline) => Instant::now() >= deadline,
            None => self.push.ending.is_cancelled(),
        }
    }
}

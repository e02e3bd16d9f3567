//! What one instance may reach, and for how long. Every capability checks against a [`Scope`].

mod refusals;
mod sizes;
mod source_context;
pub mod threads;
mod ticker;

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
pub use sizes::{Size, SizeLimit};
pub use source_context::{CurrentGrants, SourceContext};
use threads::Area;
pub use ticker::Ticker;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use super::error::AccessError;
use super::recording::Answer;
use crate::config::grants::Grants;
use crate::config::{Limits, SourceSpec};
use crate::model::Rank;
use crate::model::journal::Terms;
use crate::sys::descriptors;
use crate::sys::quota::{Lease, Quota};

/// One path may take this part of the time that the guest's call has left.
const PATIENCE_DIVISOR: u32 = 4;

pub struct Scope {
    pub source: Arc<SourceContext>,
    pub limits: Limits,
    pub clock: Ticker,
    pub grants: Arc<Grants>,
    pub rank: Rank,
    terms: Terms,
    is_builtin: bool,
    /// When the call under way must end.
    deadline: Mutex<Instant>,
    open_files: Arc<Quota>,
    /// A permit for each thread that works on a name.
    pub lookups: Semaphore,
}

impl Scope {
    pub fn new(
        source: Arc<SourceContext>,
        spec: &SourceSpec,
        is_builtin: bool,
        clock: Ticker,
    ) -> Self {
        Self {
            source,
            limits: spec.limits,
            clock,
            grants: spec.grants.clone(),
            rank: spec.rank(is_builtin),
            terms: spec.terms(),
            is_builtin,
            deadline: Mutex::new(Instant::now()),
            open_files: Quota::new(spec.limits.open_files),
            lookups: Semaphore::new(threads::most_lookups(&spec.limits)),
        }
    }

    /// Whether both its own grants and the config's current ones pass `allow`.
    pub fn allows(&self, allow: impl Fn(&Grants) -> bool) -> bool {
        let now = self.configured_grants();
        allow(&self.grants) && (Arc::ptr_eq(&now, &self.grants) || allow(&now))
    }

    /// What the config grants now, which may be more than this instance was started with.
    pub fn configured_grants(&self) -> Arc<Grants> {
        let current = self.source.grants.read();
        if self.is_builtin { &current.builtin } else { &current.file }.clone()
    }

    /// What is open was checked under some revision, and must be checked again under another.
    pub fn revision(&self) -> u64 {
        self.source.revision.load(SeqCst)
    }

    /// Ends once `check` fails. That is tried now, and whenever the grants change.
    pub async fn until_refused(&self, check: impl Fn() -> Result<(), AccessError>) -> AccessError {
        loop {
            let revised = self.source.revised.notified();
            if let Err(refusal) = check() {
                return refusal;
            }
            revised.await;
        }
    }

    /// Gives up on `work` after `patience`, or as soon as `check` fails.
    pub async fn while_granted<T>(
        &self,
        check: impl Fn() -> Result<(), AccessError>,
        patience: Duration,
        work: impl Future<Output = Result<T, AccessError>>,
    ) -> Result<T, AccessError> {
        tokio::select! {
            biased;
            refusal = self.until_refused(check) => Err(refusal),
            done = tokio::time::timeout(patience, work) => done.unwrap_or(Err(AccessError::TimedOut)),
        }
    }

    /// Returns the call's deadline.
    pub fn start_call(&self) -> Instant {
        self.source.runs_builtin.store(self.is_builtin, SeqCst);
        let deadline = Instant::now() + self.limits.timeout;
        *self.deadline.lock() = deadline;
        deadline
    }

    pub fn call_started_at(&self) -> Instant {
        *self.deadline.lock() - self.limits.timeout
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.lock().saturating_duration_since(Instant::now())
    }

    /// How long to wait for one path. It shrinks with each that the guest's call has given up on,
    /// so that even hundreds of those leave the guest time to go on.
    pub fn patience(&self, area: Area) -> Duration {
        let given_up = self.source.threads.count_stuck_since(self.call_started_at(), area);
        // Lookups that overlap are given up on all at once, and have not used up the call's time.
        let given_up = if area == Area::Network { given_up.min(3) } else { given_up };
        self.time_left() / PATIENCE_DIVISOR / (1 + given_up as u32)
    }

    /// How long to wait for a server, given the WIT's `timeout-ms`. The guest is left time to try
    /// elsewhere, or at least to report.
    pub fn patience_with_server(&self, timeout_ms: u32) -> Duration {
        match (timeout_ms, self.time_left()) {
            (0, left) => left / 2,
            (millis, left) => Duration::from_millis(millis.into()).min(left - left / 10),
        }
    }

    /// Takes the right to hold one more file or socket open, which uses this many descriptors.
    pub fn take_place(&self, descriptors: usize) -> Result<[Lease; 2], AccessError> {
        let refuse = |why| self.refuse_for_good("one more open file or socket", why);
        let own = self.open_files.take(1).ok_or_else(|| {
            refuse("it has as many as it may; if it needs more, raise `max-open-files`")
        })?;
        let shared = descriptors::BUDGET.guests.take(descriptors).ok_or_else(|| {
            refuse("plugins have as many as gaugebox can spare; raise its `ulimit -n`")
        })?;
        Ok([own, shared])
    }

    /// Gives one answer for each thing asked. They come from `live` unless a recording is played,
    /// and are kept if one is being made.
    pub async fn answer_each<T: Answer, F: Future<Output = Vec<Result<T, AccessError>>>>(
        &self,
        asked: Vec<String>,
        live: impl FnOnce(Vec<String>) -> F,
    ) -> Vec<Result<T, AccessError>> {
        let Some(recorder) = &self.source.recorder else { return live(asked).await };
        if recorder.is_playing() {
            let room = SizeLimit::of_batch(&self.limits).bytes();
            return recorder.play(&asked, room, |target, why| self.refuse_for_good(target, why));
        }
        let answers = live(asked.clone()).await;
        asked.iter().zip(&answers).for_each(|(asked, answer)| recorder.record(asked, answer));
        answers
    }

    pub async fn answer<T: Answer, F: Future<Output = Result<T, AccessError>>>(
        &self,
        asked: String,
        live: impl FnOnce(String) -> F,
    ) -> Result<T, AccessError> {
        let live = |mut asked: Vec<String>| async move { vec![live(asked.remove(0)).await] };
        self.answer_each(vec![asked], live).await.remove(0)
    }

    /// Says that the guest got something which no recording holds.
    pub fn note_unrecorded(&self, what: &'static str) {
        if let Some(recorder) = &self.source.recorder {
            recorder.note_unrecorded(what);
        }
    }
}

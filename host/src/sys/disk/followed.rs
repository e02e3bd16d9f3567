//! Files that are read on another thread, so that a hung mount holds up nobody for long.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;

/// A read that takes longer than this is taken for hung.
pub const HUNG_AFTER: Duration = Duration::from_secs(5);

/// Only its blocking threads are used. Nobody else has them, so nobody waits behind a stuck one.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let built =
        Builder::new_current_thread().thread_name("files").max_blocking_threads(16_384).build();
    built.expect("a runtime without drivers asks nothing of the system")
});

/// A value that is read from files whenever someone asks. Those who ask together share a read.
pub struct Followed<T>(Arc<Shared<T>>);

struct Shared<T> {
    read: Box<dyn Fn() -> T + Send + Sync>,
    state: Mutex<State<T>>,
    wakes_threads: Condvar,
    wakes_tasks: Notify,
}

struct State<T> {
    last: Option<Reading<T>>,
    unanswered: Option<Attempts>,
}

struct Reading<T> {
    began: Instant,
    value: T,
}

/// When the first and the latest of the reads that have not returned began.
#[derive(Clone, Copy)]
struct Attempts {
    first: Instant,
    latest: Instant,
}

impl Attempts {
    /// A stuck read does not notice that its link or mount was replaced, so another must try. That
    /// may cost a thread too, and so each pause is as long as all before it.
    fn is_retry_due(self, now: Instant) -> bool {
        now - self.latest >= HUNG_AFTER.max(self.latest - self.first)
    }
}

impl<T: Clone + Send + 'static> Followed<T> {
    pub fn new(read: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self(Arc::new(Shared {
            read: Box::new(read),
            state: Mutex::new(State { last: None, unanswered: None }),
            wakes_threads: Condvar::new(),
            wakes_tasks: Notify::new(),
        }))
    }

    /// What a read that begins after this call gives, or `None` once the files have not answered
    /// for `patience`. While they stay silent, later callers get `None` at once.
    pub async fn read(&self, patience: Duration) -> Option<T> {
        let asked = Instant::now();
        loop {
            let answered = self.0.wakes_tasks.notified();
            let step = self.step(&mut self.0.state.lock(), asked, patience);
            match step {
                Break(value) => return value,
                Continue(deadline) => {
                    let _ = tokio::time::timeout_at(deadline.into(), answered).await;
                }
            }
        }
    }

    /// The same, for a thread that may wait.
    pub fn read_blocking(&self, patience: Duration) -> Option<T> {
        let asked = Instant::now();
        let mut state = self.0.state.lock();
        loop {
            match self.step(&mut state, asked, patience) {
                Break(value) => return value,
                Continue(deadline) => self.0.wakes_threads.wait_until(&mut state, deadline),
            };
        }
    }

    /// What the last read that returned gave.
    pub fn last(&self) -> Option<T> {
        self.0.state.lock().last.as_ref().map(|last| last.value.clone())
    }

    /// Starts a read if one is needed. Gives the caller's answer, or the time to wait until.
    fn step(
        &self,
        state: &mut State<T>,
        asked: Instant,
        patience: Duration,
    ) -> ControlFlow<Option<T>, Instant> {
        if let Some(last) = state.last.as_ref().filter(|last| last.began >= asked) {
            return Break(Some(last.value.clone()));
        }
        let now = Instant::now();
        let first = state.unanswered.map_or(now, |attempts| attempts.first);
        if state.unanswered.is_none_or(|attempts| attempts.is_retry_due(now)) {
            state.unanswered = Some(Attempts { first, latest: now });
            let shared = self.0.clone();
            THREADS.spawn_blocking(move || shared.read_and_publish(now));
        }
        let deadline = first + patience;
        if now < deadline { Continue(deadline) } else { Break(None) }
    }
}

impl<T> Shared<T> {
    fn read_and_publish(&self, began: Instant) {
        let value = (self.read)();
        let mut state = self.state.lock();
        // One that was stuck may return long after a later one.
        if state.last.as_ref().is_none_or(|last| last.began <= began) {
            *state = State { last: Some(Reading { began, value }), unanswered: None };
            self.wakes_threads.notify_all();
            self.wakes_tasks.notify_waiters();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_day_of_silence_costs_sixteen_threads() {
        let first = Instant::now();
        let mut attempts = Attempts { first, latest: first };
        let mut threads = 1;
        for now in (0..86_400).map(|second| first + Duration::from_secs(second)) {
            if attempts.is_retry_due(now) {
                attempts.latest = now;
                threads += 1;
            }
        }
        assert_eq!(threads, 16);
    }

    #[test]
    fn a_caller_never_gets_what_was_read_before_it_asked() {
        let (answer, answers) = mpsc::channel();
        let answers = Mutex::new(answers);
        let followed = Followed::new(move || answers.lock().recv().unwrap());
        assert_eq!(followed.read_blocking(Duration::ZERO), None);
        answer.send("old").and_then(|()| answer.send("new")).unwrap();
        assert_eq!(followed.read_blocking(Duration::from_mins(4)), Some("new"));
    }
}

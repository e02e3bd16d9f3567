//! Runs a batch of system calls on one blocking thread, and goes on without a call that hangs.
//!
//! A blocked system call cannot be cancelled. Its thread is left behind, and its path or name fails
//! at once until that thread returns, so that threads do not pile up on a hung mount.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout_at};

use super::bindings::host::IoError;
use super::tenant::Scope;
use crate::grants::segments;

/// For each source. While all are left behind, its further calls fail at once.
const MAX_THREADS: usize = 32;
const MAX_PATHS: usize = 100_000;
const MAX_PATH_BYTES: usize = 4096;
/// One path may take this part of the time that the guest's call has left.
const PATIENCE_DIVISOR: u32 = 4;
/// So early in a guest's call, its worker just waits for the thread. Being woken for each batch
/// costs more than most batches do, and a running guest may hold the worker for longer.
const WAIT_IN_PLACE: Duration = Duration::from_millis(3);

/// One source's blocking threads.
pub struct Threads {
    free: Arc<Semaphore>,
    /// The paths on which one was left behind.
    stuck: Mutex<Vec<String>>,
}

impl Default for Threads {
    fn default() -> Self {
        Self { free: Arc::new(Semaphore::new(MAX_THREADS)), stuck: Mutex::default() }
    }
}

impl Threads {
    fn is_stuck_on(&self, path: &str) -> bool {
        self.stuck.lock().iter().any(|stuck| segments(stuck).eq(segments(path)))
    }
}

/// Marks a path as stuck for as long as it lives.
struct Stuck(Arc<Threads>, String);

impl Stuck {
    fn mark(threads: Arc<Threads>, path: String) -> Self {
        threads.stuck.lock().push(path.clone());
        Self(threads, path)
    }
}

impl Drop for Stuck {
    fn drop(&mut self) {
        let mut stuck = self.0.stuck.lock();
        if let Some(index) = stuck.iter().position(|path| *path == self.1) {
            stuck.swap_remove(index);
        }
    }
}

/// What a batch does with each path.
pub trait Call<T>: Fn(&str) -> Result<T, IoError> + Send + Sync + 'static {}

impl<T, F: Fn(&str) -> Result<T, IoError> + Send + Sync + 'static> Call<T> for F {}

struct Batch<T> {
    /// Those that have no result yet.
    paths: VecDeque<String>,
    results: Vec<Result<T, IoError>>,
}

/// One thread's work.
struct Progress<T> {
    /// Taken back when nobody waits any longer, so that a thread that is left behind holds little.
    batch: Option<Batch<T>>,
    /// The thread drops it when it returns.
    abandoned: Option<Stuck>,
    /// The thread has let go of all that counts against the source's limits.
    has_ended: bool,
}

/// The waiting side. Dropping it, as a timeout of the whole call does, abandons the thread.
struct Attempt<'a, T> {
    progress: Arc<Mutex<Progress<T>>>,
    threads: &'a Arc<Threads>,
    /// Where the batch goes back to.
    home: &'a mut Batch<T>,
}

impl<T> Attempt<'_, T> {
    /// Blocks.
    fn ends_by(&self, deadline: Instant, ended: &Condvar) -> bool {
        let is_working = |it: &mut Progress<T>| !it.has_ended;
        Instant::now() < deadline
            && !ended
                .wait_while_until(&mut self.progress.lock(), is_working, deadline.into())
                .timed_out()
    }
}

impl<T> Drop for Attempt<'_, T> {
    /// Gives `timed-out` for any path that the thread is on.
    fn drop(&mut self) {
        let mut progress = self.progress.lock();
        let Some(mut batch) = progress.batch.take() else { return };
        if let Some(path) = batch.paths.pop_front() {
            progress.abandoned = Some(Stuck::mark(self.threads.clone(), path));
            batch.results.push(Err(IoError::TimedOut));
        }
        *self.home = batch;
    }
}

/// Gives one result a path.
pub async fn run<T: Send + 'static>(
    scope: &Arc<Scope>,
    mut paths: Vec<String>,
    call: impl Call<T>,
) -> Vec<Result<T, IoError>> {
    let (asked, call): (_, Arc<dyn Call<T>>) = (paths.len(), Arc::new(call));
    paths.truncate(MAX_PATHS);
    let mut batch = Batch { results: Vec::with_capacity(paths.len()), paths: paths.into() };
    while !batch.paths.is_empty() {
        attempt(scope, &mut batch, call.clone()).await;
    }
    batch.results.resize_with(asked, || Err(IoError::TooLarge));
    batch.results
}

pub async fn run_one<T: Send + 'static>(
    scope: &Arc<Scope>,
    path: String,
    call: impl Call<T>,
) -> Result<T, IoError> {
    run(scope, vec![path], call).await.remove(0)
}

async fn attempt<T: Send + 'static>(
    scope: &Arc<Scope>,
    batch: &mut Batch<T>,
    call: Arc<dyn Call<T>>,
) {
    let threads = &scope.tenant.threads;
    let patience = || Instant::now() + scope.time_left() / PATIENCE_DIVISOR;
    let permit = match threads.free.clone().try_acquire_owned() {
        Err(_) if threads.stuck.lock().len() < MAX_THREADS => {
            let waited = timeout_at(patience(), threads.free.clone().acquire_owned()).await;
            waited.ok().and_then(Result::ok)
        }
        permit => permit.ok(),
    };
    let Some(permit) = permit else {
        return batch.results.extend(batch.paths.drain(..).map(|_| Err(IoError::TimedOut)));
    };

    let mut done = batch.results.len();
    let lent = std::mem::replace(batch, Batch { paths: VecDeque::new(), results: Vec::new() });
    let progress = Progress { batch: Some(lent), abandoned: None, has_ended: false };
    let progress = Arc::new(Mutex::new(progress));
    let attempt = Attempt { progress: progress.clone(), threads, home: batch };
    let (tenant, ended) = (scope.tenant.clone(), Arc::new(Condvar::new()));
    let signal = ended.clone();
    let mut thread = tokio::task::spawn_blocking(move || {
        tenant.journal.charge(|| work(&tenant.threads, &progress, &*call));
        drop((call, permit));
        progress.lock().has_ended = true;
        signal.notify_one();
    });
    if attempt.ends_by(scope.call_started_at() + WAIT_IN_PLACE, &ended) {
        return;
    }
    while scope.clock.until(patience(), &mut thread).await.is_none() {
        let done_now = attempt.progress.lock().batch.as_ref().map_or(0, |it| it.results.len());
        if std::mem::replace(&mut done, done_now) == done_now {
            break;
        }
    }
}

/// Goes on until the batch is done or taken back.
fn work<T>(threads: &Threads, progress: &Mutex<Progress<T>>, call: &dyn Call<T>) -> Option<()> {
    let mut path = String::new();
    loop {
        let too_long = {
            let progress = progress.lock();
            let next = progress.batch.as_ref()?.paths.front()?;
            let too_long = next.len() > MAX_PATH_BYTES;
            if !too_long {
                path.clone_from(next);
            }
            too_long
        };
        let result = if too_long {
            Err(IoError::TooLarge)
        } else if threads.is_stuck_on(&path) {
            Err(IoError::TimedOut)
        } else {
            call(&path)
        };
        let mut progress = progress.lock();
        let batch = progress.batch.as_mut()?;
        batch.paths.pop_front();
        batch.results.push(result);
    }
}

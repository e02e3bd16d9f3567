//! Runs a batch of system calls on one blocking thread, and goes on without a call that hangs.
//!
//! A blocked system call cannot be cancelled. Its thread is left behind, and its path or name fails
//! at once until that thread returns, so that threads do not pile up on a hung mount.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::bindings::host::IoError;
use super::tenant::Scope;
use crate::grants::segments;
use crate::quota::Quota;

/// While a source has this many threads, all of its further calls fail at once.
const MAX_THREADS: usize = 32;
const MAX_PATHS: usize = 100_000;
const MAX_PATH_BYTES: usize = 4096;
/// One path may take this part of the time that the guest's call has left.
const PATIENCE_DIVISOR: u32 = 4;

/// One source's blocking threads.
pub struct Threads {
    count: Arc<Quota>,
    /// The paths on which one was left behind.
    stuck: Mutex<Vec<String>>,
}

impl Default for Threads {
    fn default() -> Self {
        Self { count: Quota::new(MAX_THREADS), stuck: Mutex::default() }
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
    scope: Arc<Scope>,
    paths: Vec<String>,
    call: Box<dyn Call<T>>,
}

/// What one thread has done of a batch.
struct Progress<T> {
    results: Vec<Result<T, IoError>>,
    /// Set when nobody waits any longer. The thread drops it when it returns.
    abandoned: Option<Stuck>,
}

/// The waiting side. Dropping it, as a timeout of the whole call does, abandons the thread.
struct Attempt<'a, T> {
    progress: Arc<Mutex<Progress<T>>>,
    paths: &'a [String],
    threads: &'a Arc<Threads>,
}

impl<T> Attempt<'_, T> {
    /// The results so far, and `timed-out` for the path that the thread is on.
    fn end(&mut self) -> Vec<Result<T, IoError>> {
        let mut progress = self.progress.lock();
        let mut results = std::mem::take(&mut progress.results);
        if let Some(path) = std::mem::take(&mut self.paths).get(results.len()) {
            progress.abandoned = Some(Stuck::mark(self.threads.clone(), path.clone()));
            results.push(Err(IoError::TimedOut));
        }
        results
    }
}

impl<T> Drop for Attempt<'_, T> {
    fn drop(&mut self) {
        self.end();
    }
}

/// Gives one result a path.
pub async fn run<T: Send + 'static>(
    scope: &Arc<Scope>,
    mut paths: Vec<String>,
    call: impl Call<T>,
) -> Vec<Result<T, IoError>> {
    let asked = paths.len();
    paths.truncate(MAX_PATHS);
    let batch = Arc::new(Batch { scope: scope.clone(), paths, call: Box::new(call) });
    let mut results = Vec::with_capacity(asked);
    while results.len() < batch.paths.len() {
        results.append(&mut attempt(&batch, results.len()).await);
    }
    results.resize_with(asked, || Err(IoError::TooLarge));
    results
}

pub async fn run_one<T: Send + 'static>(
    scope: &Arc<Scope>,
    path: String,
    call: impl Call<T>,
) -> Result<T, IoError> {
    run(scope, vec![path], call).await.remove(0)
}

async fn attempt<T: Send + 'static>(
    batch: &Arc<Batch<T>>,
    start: usize,
) -> Vec<Result<T, IoError>> {
    let (scope, paths) = (&batch.scope, &batch.paths[start..]);
    let threads = &scope.tenant.threads;
    let Some(lease) = threads.count.take(1) else {
        return paths.iter().map(|_| Err(IoError::TimedOut)).collect();
    };
    let results = Vec::with_capacity(paths.len());
    let progress = Arc::new(Mutex::new(Progress { results, abandoned: None }));
    let mut attempt = Attempt { progress: progress.clone(), paths, threads };
    let shared = batch.clone();
    let mut thread = tokio::task::spawn_blocking(move || {
        shared.scope.tenant.journal.charge(|| work(&shared, start, &progress));
        drop(lease);
    });

    let mut done = 0;
    let patience = || Instant::now() + scope.time_left() / PATIENCE_DIVISOR;
    while scope.clock.until(patience(), &mut thread).await.is_none() {
        let done_now = attempt.progress.lock().results.len();
        if std::mem::replace(&mut done, done_now) == done_now {
            break;
        }
    }
    attempt.end()
}

fn work<T>(batch: &Batch<T>, start: usize, progress: &Mutex<Progress<T>>) {
    for path in &batch.paths[start..] {
        let is_abandoned = progress.lock().abandoned.is_some();
        let result = if is_abandoned {
            return;
        } else if path.len() > MAX_PATH_BYTES {
            Err(IoError::TooLarge)
        } else if batch.scope.tenant.threads.is_stuck_on(path) {
            Err(IoError::TimedOut)
        } else {
            (batch.call)(path)
        };
        progress.lock().results.push(result);
    }
}

//! Runs a batch of system calls on one blocking thread, and goes on without a call that hangs.
//!
//! A blocked system call cannot be cancelled. Its thread is left behind, and its path or name fails
//! at once until that thread returns, so that threads do not pile up on a hung mount. A call that
//! stalls also has [`Mounts`] find out which other mounts hang.

mod mounts;
mod pool;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

pub use mounts::{MountTable, Mounts};
use parking_lot::Mutex;
use pool::{End, POOL};
use tokio::time::{Instant, timeout};

use super::error::AccessError;
use super::scope::threads::{Area, Stuck};
use super::scope::{Scope, Ticker};

pub const MAX_PATHS: usize = 100_000;
const MAX_PATH_BYTES: usize = 4096;
/// A path that takes this long may be on a hung mount.
const STALL: Duration = Duration::from_millis(100);
/// For this long into a guest's call, its worker just waits for the thread. Being woken for each
/// batch costs more than most batches do, and a running guest may hold the worker for as long.
const WAIT_IN_PLACE: Duration = Ticker::TICK;

/// What a batch does with each path.
pub trait Call<T>: Fn(&str) -> Result<T, AccessError> + Send + Sync + 'static {}

impl<T, F: Fn(&str) -> Result<T, AccessError> + Send + Sync + 'static> Call<T> for F {}

struct Batch<T> {
    paths: Vec<String>,
    /// Those of the first so many paths.
    results: Vec<Result<T, AccessError>>,
}

impl<T> Batch<T> {
    fn next_path(&self) -> Option<&str> {
        self.paths.get(self.results.len()).map(String::as_str)
    }

    fn give_up(&mut self) {
        self.results.resize_with(self.paths.len(), || Err(AccessError::TimedOut));
    }
}

/// One thread's work.
struct Progress<T> {
    /// The batch is taken back when nobody waits any longer, so that a thread that is left behind
    /// holds little.
    batch: Option<Batch<T>>,
    /// The thread drops it when it returns.
    abandoned: Option<Stuck>,
}

/// The waiting side. Dropping it, as a timeout of the whole call does, abandons the thread.
struct Attempt<'a, T> {
    progress: Arc<Mutex<Progress<T>>>,
    scope: &'a Arc<Scope>,
    mounts: Option<&'a Arc<Mounts>>,
    /// Where the batch goes back to.
    home: &'a mut Batch<T>,
}

impl<T> Attempt<'_, T> {
    /// How many paths have a result, and the area of the next.
    fn position(&self) -> Option<(usize, Area)> {
        let progress = self.progress.lock();
        let batch = progress.batch.as_ref()?;
        Some((batch.results.len(), Area::of(batch.next_path()?)))
    }

    /// Returns when the thread has ended, or has spent too long on one path.
    async fn watch(&self, end: &End) {
        let Self { scope, mounts, .. } = self;
        while let Some(position @ (_, area)) = self.position() {
            let deadline = Instant::now() + scope.patience(area);
            loop {
                let next_look = deadline.min(Instant::now() + STALL);
                if scope.clock.until(next_look, end.wait()).await.is_some() {
                    return;
                }
                if self.position() != Some(position) {
                    break;
                }
                if let (Area::Files, Some(mounts)) = (area, mounts) {
                    mounts.probe_all(scope);
                }
                if next_look == deadline {
                    return;
                }
            }
        }
        // Every path has its result, and the thread is letting go of what it holds.
        scope.clock.until(Instant::now() + scope.patience(Area::Files), end.wait()).await;
    }
}

impl<T> Drop for Attempt<'_, T> {
    /// Gives `timed-out` for any path that the thread is on.
    fn drop(&mut self) {
        let mut progress = self.progress.lock();
        let Some(mut batch) = progress.batch.take() else { return };
        if let Some(path) = batch.paths.get_mut(batch.results.len()).map(std::mem::take) {
            let mounts = self.mounts.filter(|_| Area::of(&path) == Area::Files);
            let mount = mounts.and_then(|mounts| mounts.last_id_of(&path));
            progress.abandoned = Some(self.scope.source.threads.mark_stuck(path, mount));
            batch.results.push(Err(AccessError::TimedOut));
        }
        *self.home = batch;
    }
}

/// Gives one result a path. `mounts` is given for files, and not for the names of hosts.
pub async fn run<T: Send + 'static>(
    scope: &Arc<Scope>,
    mounts: Option<&Arc<Mounts>>,
    mut paths: Vec<String>,
    call: impl Call<T>,
) -> Vec<Result<T, AccessError>> {
    let asked = paths.len();
    let call: Arc<dyn Call<T>> = Arc::new(call);
    paths.truncate(MAX_PATHS);
    let mut batch = Batch { results: Vec::with_capacity(paths.len()), paths };
    while batch.next_path().is_some() {
        attempt(scope, mounts, &mut batch, call.clone()).await;
    }
    if asked > MAX_PATHS {
        let why = format!("it has {asked} paths, and the limit is {MAX_PATHS}; it must be split");
        batch.results.resize_with(asked, || Err(AccessError::TooLarge));
        scope.refuse_as_too_large("a batch of paths", why);
    }
    batch.results
}

/// Runs one call that touches no file. `name`, a host's or an origin, stands in for its path.
pub async fn run_one<T: Send + 'static>(
    scope: &Arc<Scope>,
    name: String,
    call: impl Call<T>,
) -> Result<T, AccessError> {
    run(scope, None, vec![name], call).await.remove(0)
}

async fn attempt<T: Send + 'static>(
    scope: &Arc<Scope>,
    mounts: Option<&Arc<Mounts>>,
    batch: &mut Batch<T>,
    call: Arc<dyn Call<T>>,
) {
    let running = if mounts.is_some() { &scope.source.threads.running } else { &scope.lookups };
    let mut permit = running.try_acquire().ok();
    if permit.is_none() {
        let waited = timeout(scope.time_left() / 2, running.acquire()).await;
        permit = waited.ok().and_then(Result::ok);
    }
    let Some(_permit) = permit else { return batch.give_up() };

    let lent = std::mem::replace(batch, Batch { paths: Vec::new(), results: Vec::new() });
    let progress = Arc::new(Mutex::new(Progress { batch: Some(lent), abandoned: None }));
    let attempt = Attempt { progress: progress.clone(), scope, mounts, home: batch };
    let started = POOL.start({
        let scope = scope.clone();
        let mounts = mounts.cloned();
        move || {
            scope.source.journal.charge(|| work(&scope, mounts.as_deref(), &progress, &*call));
        }
    });
    let Ok(end) = started else {
        return attempt.progress.lock().batch.iter_mut().for_each(Batch::give_up);
    };
    let in_place_until = scope.call_started_at() + WAIT_IN_PLACE;
    if Instant::now() >= in_place_until || !end.comes_by(in_place_until.into()) {
        attempt.watch(&end).await;
    }
}

/// Goes on until the batch is done or taken back.
fn work<T>(
    scope: &Scope,
    mounts: Option<&Mounts>,
    progress: &Mutex<Progress<T>>,
    call: &dyn Call<T>,
) -> Option<()> {
    // It is a copy, as the batch may be taken back during a call.
    let mut path = String::new();
    let mut result = None;
    loop {
        let length = {
            let mut progress = progress.lock();
            let batch = progress.batch.as_mut()?;
            batch.results.extend(result);
            let next = batch.next_path()?;
            if next.len() <= MAX_PATH_BYTES {
                next.clone_into(&mut path);
            }
            next.len()
        };
        let find_mount = || mounts.filter(|_| Area::of(&path) == Area::Files)?.id_of(&path);
        result = Some(if length > MAX_PATH_BYTES {
            let why = format!("it has {length} bytes, and the limit is {MAX_PATH_BYTES}");
            Err(scope.refuse_as_too_large("a path", why))
        } else if scope.source.threads.would_stick(&path, &scope.limits, find_mount) {
            Err(AccessError::TimedOut)
        } else {
            call(&path)
        });
    }
}

//! Runs a batch of file calls on one blocking thread, and goes on without a call that hangs.
//!
//! A blocked system call cannot be cancelled. Its thread is left behind, and its path fails at once
//! until that thread returns, so that threads do not pile up on a hung mount.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::IoError;
use super::access::Access;

/// Past this many threads left behind, all of a source's file calls fail at once.
const MAX_STUCK: usize = 32;
const MAX_PATHS: usize = 100_000;
const MAX_PATH_BYTES: usize = 4096;
/// One path may take this part of the time that the guest's call has left.
const PATIENCE_DIVISOR: u32 = 4;

/// The paths on which one source has a thread blocked.
#[derive(Default)]
pub struct StuckPaths(Mutex<Vec<String>>);

impl StuckPaths {
    fn forbids(&self, path: &str) -> bool {
        let stuck = self.0.lock();
        stuck.len() >= MAX_STUCK || stuck.iter().any(|it| it == path)
    }
}

/// Marks a path as stuck for as long as it lives.
struct Stuck(Arc<StuckPaths>, String);

impl Stuck {
    fn mark(paths: Arc<StuckPaths>, path: String) -> Self {
        paths.0.lock().push(path.clone());
        Self(paths, path)
    }
}

impl Drop for Stuck {
    fn drop(&mut self) {
        self.0.0.lock().retain(|path| *path != self.1);
    }
}

/// What a batch does with each path.
pub trait Call<T>: Fn(&Access, &str) -> Result<T, IoError> + Send + Sync + 'static {}

impl<T, F: Fn(&Access, &str) -> Result<T, IoError> + Send + Sync + 'static> Call<T> for F {}

struct Batch<F> {
    access: Arc<Access>,
    paths: Vec<String>,
    call: F,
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
    stuck: &'a Arc<StuckPaths>,
}

impl<T> Attempt<'_, T> {
    /// The results so far, and `timed-out` for the path that the thread is on.
    fn end(&mut self) -> Vec<Result<T, IoError>> {
        let mut progress = self.progress.lock();
        let mut results = std::mem::take(&mut progress.results);
        if let Some(path) = std::mem::take(&mut self.paths).get(results.len()) {
            progress.abandoned = Some(Stuck::mark(self.stuck.clone(), path.clone()));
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
    access: &Arc<Access>,
    mut paths: Vec<String>,
    deadline: Instant,
    call: impl Call<T>,
) -> Vec<Result<T, IoError>> {
    let asked = paths.len();
    paths.truncate(MAX_PATHS);
    let batch = Arc::new(Batch { access: access.clone(), paths, call });
    let mut results = Vec::with_capacity(asked);
    while results.len() < batch.paths.len() {
        results.append(&mut attempt(&batch, results.len(), deadline).await);
    }
    results.resize_with(asked, || Err(IoError::TooLarge));
    results
}

async fn attempt<T: Send + 'static>(
    batch: &Arc<Batch<impl Call<T>>>,
    start: usize,
    deadline: Instant,
) -> Vec<Result<T, IoError>> {
    let paths = &batch.paths[start..];
    let progress = Arc::new(Mutex::new(Progress {
        results: Vec::with_capacity(paths.len()),
        abandoned: None,
    }));
    let mut attempt =
        Attempt { progress: progress.clone(), paths, stuck: &batch.access.tenant.stuck };
    let shared = batch.clone();
    let mut thread = tokio::task::spawn_blocking(move || {
        shared.access.tenant.journal.charge(|| work(&shared, start, &progress));
    });

    let mut done = 0;
    let patience =
        || Instant::now() + deadline.saturating_duration_since(Instant::now()) / PATIENCE_DIVISOR;
    while batch.access.clock.until(patience(), &mut thread).await.is_none() {
        let done_now = attempt.progress.lock().results.len();
        if std::mem::replace(&mut done, done_now) == done_now {
            break;
        }
    }
    attempt.end()
}

fn work<T>(batch: &Batch<impl Call<T>>, start: usize, progress: &Mutex<Progress<T>>) {
    for path in &batch.paths[start..] {
        let is_abandoned = progress.lock().abandoned.is_some();
        let result = if is_abandoned {
            return;
        } else if path.len() > MAX_PATH_BYTES {
            Err(IoError::TooLarge)
        } else if batch.access.tenant.stuck.forbids(path) {
            Err(IoError::TimedOut)
        } else {
            (batch.call)(&batch.access, path)
        };
        progress.lock().results.push(result);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;
    use crate::sandbox::files::Files;
    use crate::sandbox::{Sandbox, Tenant};

    #[tokio::test]
    async fn a_hung_path_costs_only_itself_and_one_thread_until_it_returns() {
        let sandbox = Sandbox::new("/".as_ref(), None).unwrap();
        let access = Files::new(&sandbox, Tenant::new("test"), Default::default(), 0).access;
        let (mount, entered) =
            (Arc::new(tokio::sync::Mutex::new(())), Arc::new(AtomicUsize::new(0)));
        let answered = async || {
            let (mount, entered) = (mount.clone(), entered.clone());
            let call = move |_: &Access, path: &str| {
                if path == "/hung" {
                    entered.fetch_add(1, SeqCst);
                    drop(mount.blocking_lock());
                }
                Ok(())
            };
            let paths = ["/before", "/hung", "/after"].map(String::from).into();
            let results = run(&access, paths, Instant::now() + Duration::from_secs(4), call).await;
            results
                .iter()
                .map(|result| !matches!(result, Err(IoError::TimedOut)))
                .collect::<Vec<_>>()
        };

        let hang = mount.lock().await;
        for _ in 0..3 {
            assert_eq!(answered().await, [true, false, true]);
        }
        assert_eq!(entered.load(SeqCst), 1);
        drop(hang);
        while access.tenant.stuck.forbids("/hung") {
            tokio::task::yield_now().await;
        }
        assert_eq!(answered().await, [true, true, true]);
    }
}

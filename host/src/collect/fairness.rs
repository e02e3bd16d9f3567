//! Keeps one source from holding up a worker that others share.
//!
//! A running guest yields at each epoch, but the host's work on its behalf does not: copying and
//! validating a huge report can take seconds. A source that is seen to do that goes on probation,
//! and hands the worker's other tasks to another thread whenever it runs. Threads cost memory, so
//! one burst earns a short probation, and each relapse a longer one. Built-in plugins, whose
//! turns are known to stay short enough, earn none.

use std::pin::pin;
use std::time::{Duration, Instant};

use crate::sandbox::SourceContext;

const LONG_TURN: Duration = Duration::from_millis(50);
const LONGEST_PROBATION: Duration = Duration::from_mins(30);

/// Runs a source's task, and charges the source with its CPU time.
pub async fn run<T>(context: &SourceContext, task: impl Future<Output = T>) -> T {
    let mut task = pin!(task);
    let mut probation = Duration::from_secs(1);
    let mut free_at = Instant::now();
    std::future::poll_fn(|waker| {
        let mut turn = || context.journal.charge(|| task.as_mut().poll(waker));
        let is_free = Instant::now() >= free_at;
        let (poll, cpu_time) = if is_free { turn() } else { tokio::task::block_in_place(turn) };
        if cpu_time > LONG_TURN && !context.runs_builtin() {
            if is_free {
                probation = LONGEST_PROBATION.min(probation * 4);
            }
            free_at = Instant::now() + probation;
        }
        poll
    })
    .await
}

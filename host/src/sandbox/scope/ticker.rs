//! The clock that makes running guests yield. It stops while no guest is in a call.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

/// How long a guest can keep a worker from other sources, and overrun its timeout.
const TICK: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Ticker {
    shared: Arc<Shared>,
    thread: Thread,
}

#[derive(Default)]
struct Shared {
    waits: AtomicUsize,
    ticked: Notify,
}

/// Keeps the clock going for as long as it lives.
struct Wait<'a>(&'a Shared);

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.0.waits.fetch_sub(1, SeqCst);
    }
}

impl Ticker {
    /// Calls `tick` on a thread of its own, until that returns false.
    pub fn start(tick: impl Fn() -> bool + Send + 'static) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let clock = shared.clone();
        let thread = thread::Builder::new().name("epochs".into()).spawn(move || {
            loop {
                thread::sleep(TICK);
                if !tick() {
                    return;
                }
                clock.ticked.notify_waiters();
                if clock.waits.load(SeqCst) == 0 {
                    thread::park();
                }
            }
        })?;
        Ok(Self { shared, thread: thread.thread().clone() })
    }

    /// Runs `work` with the clock going, and gives up on it at `deadline`.
    pub async fn until<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
        let ticked = pin!(self.shared.ticked.notified());
        let _wait = Wait(&self.shared);
        if self.shared.waits.fetch_add(1, SeqCst) == 0 {
            self.thread.unpark();
        }
        // Setting a timer wakes another worker, which costs more than most calls do. So one is set
        // only for work that outlasts a tick.
        let timer = async {
            ticked.await;
            sleep_until(deadline).await;
        };
        tokio::select! {
            biased;
            result = work => Some(result),
            () = timer => None,
        }
    }
}

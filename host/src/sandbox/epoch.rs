//! The clock that makes running guests yield. It stops while no guest runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

/// How long a guest can keep a worker from other sources, and overrun its timeout.
const TICK: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub struct Ticker {
    calls: Arc<AtomicUsize>,
    thread: Thread,
}

impl Ticker {
    pub fn start(engine: &wasmtime::Engine) -> std::io::Result<Self> {
        let calls = Arc::new(AtomicUsize::new(0));
        let (engine, running) = (engine.weak(), Arc::clone(&calls));
        let thread = thread::Builder::new().name("epochs".into()).spawn(move || {
            loop {
                thread::sleep(TICK);
                let Some(engine) = engine.upgrade() else { return };
                engine.increment_epoch();
                if running.load(SeqCst) == 0 {
                    thread::park();
                }
            }
        })?;
        Ok(Self { calls, thread: thread.thread().clone() })
    }

    /// Keeps the clock going until the result is dropped.
    pub fn keep_ticking(&self) -> impl Drop + use<> {
        struct Call(Arc<AtomicUsize>);

        impl Drop for Call {
            fn drop(&mut self) {
                self.0.fetch_sub(1, SeqCst);
            }
        }

        if self.calls.fetch_add(1, SeqCst) == 0 {
            self.thread.unpark();
        }
        Call(Arc::clone(&self.calls))
    }
}

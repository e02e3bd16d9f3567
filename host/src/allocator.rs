//! Gives freed memory back to the system after a burst of large reports.
//!
//! glibc's allocator keeps most of it for good. mimalloc gives it back, but what one thread frees
//! of another's waits until that thread asks. Asking all the time would slow every scrape.

use std::cell::Cell;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Long enough for every thread to have had work, the one that serves scrapes too.
const RELEASE_FOR: Duration = Duration::from_mins(2);
const RELEASE_EVERY: Duration = Duration::from_millis(250);

static LAST_SHRINK: Mutex<Option<Instant>> = Mutex::new(None);

/// Has wholly free pages returned at once. By default they wait for a later allocation, and an
/// agent is idle most of the time.
pub fn configure() {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
}

/// Says that much less memory is in use than a while ago.
pub fn note_shrink() {
    *LAST_SHRINK.lock() = Some(Instant::now());
}

/// For a thread to call when it has nothing to do.
pub fn release_if_shrunk() {
    thread_local! {
        static LAST_RELEASE: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    let has_shrunk = LAST_SHRINK.lock().is_some_and(|at| at.elapsed() < RELEASE_FOR);
    if has_shrunk && LAST_RELEASE.get().is_none_or(|at| at.elapsed() >= RELEASE_EVERY) {
        LAST_RELEASE.set(Some(Instant::now()));
        mimalloc::collect(true);
    }
}

//! Decides when freed memory goes back to the system.
//!
//! glibc's allocator keeps most of a burst for good. mimalloc gives it back, but what one thread
//! frees of another's waits until that thread asks. Asking all the time would slow every scrape.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use mimalloc::sys::mi_option_purge_delay;
use parking_lot::Mutex;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Fewer series or bytes than these leave too little memory behind to be worth giving back.
const BURST_SERIES: usize = 1000;
const BURST_BYTES: usize = 64 << 10;
/// With this many, each collection would spend a tenth of its time getting its memory back.
const REUSE_FROM_SERIES: usize = 5000;
/// mimalloc waits four times as long for a page that is wholly free.
const REUSE_MILLIS: std::ffi::c_long = 15_000;
/// This is long enough for every thread to have had work, the one that serves scrapes too.
const RELEASE_FOR: Duration = Duration::from_mins(2);
const RELEASE_EVERY: Duration = Duration::from_millis(250);

struct Load {
    /// The most series since the last shrink.
    peak: usize,
    shrank_at: Option<Instant>,
}

static LOAD: Mutex<Load> = Mutex::new(Load { peak: 0, shrank_at: None });
static HAS_STARTED: AtomicBool = AtomicBool::new(false);

/// Has wholly free pages returned at once. By default they wait for a later allocation, and an
/// agent is idle most of the time.
pub fn configure() {
    mimalloc::option_set(mi_option_purge_delay, 0);
}

/// Says how many series are served now.
pub fn note_load(series: usize) {
    let mut load = LOAD.lock();
    // It is never set back, as mimalloc would then forget the pages that are waiting.
    if load.peak < REUSE_FROM_SERIES && series >= REUSE_FROM_SERIES {
        mimalloc::option_set(mi_option_purge_delay, REUSE_MILLIS);
    }
    load.peak = load.peak.max(series);
    if load.peak >= series + series.max(BURST_SERIES) {
        *load = Load { peak: series, shrank_at: Some(Instant::now()) };
    }
}

/// Has each thread give back, once, what reading the config and loading the plugins left behind.
pub fn note_started() {
    HAS_STARTED.store(true, Relaxed);
}

/// Gives back what this thread has freed. It is for one that is about to sleep for long.
pub fn release() {
    mimalloc::collect(true);
}

/// As [`release`], between two scrapes that are far apart. With many series it does nothing.
pub fn release_unless_needed_again() {
    let is_small = LOAD.lock().peak < REUSE_FROM_SERIES;
    if is_small {
        release();
    }
}

/// Each thread calls this when it has nothing to do.
pub fn release_if_shrunk() {
    thread_local! {
        static LAST_RELEASE: Cell<Option<Instant>> = const { Cell::new(None) };
    }
    let has_shrunk = LOAD.lock().shrank_at.is_some_and(|at| at.elapsed() < RELEASE_FOR);
    let is_due = match LAST_RELEASE.get() {
        None => has_shrunk || HAS_STARTED.load(Relaxed),
        Some(at) => has_shrunk && at.elapsed() >= RELEASE_EVERY,
    };
    if is_due {
        LAST_RELEASE.set(Some(Instant::now()));
        release();
    }
}

/// The most bytes that a thread outside the runtime has had in use, since it last gave any back.
#[derive(Default)]
pub struct Burst(usize);

impl Burst {
    pub fn release_if_over(&mut self, bytes_in_use: usize) {
        self.0 = self.0.max(bytes_in_use);
        if self.0 >= bytes_in_use + bytes_in_use.max(BURST_BYTES) {
            self.0 = bytes_in_use;
            release();
        }
    }
}

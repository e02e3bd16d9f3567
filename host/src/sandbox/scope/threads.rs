//! One source's blocking threads: how many may run, and where those that were left behind are.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::config::Limits;
use crate::config::grants::segments;

/// How many threads a source may be waiting for at once, for files.
const MAX_RUNNING: usize = 32;
const MAX_LOOKUPS: usize = 512;
/// With this many left behind in one area, a mount there that has one gets no other.
const MAX_STUCK: usize = 32;
/// A source has the mounts probed at most this often.
const PROBE_PERIOD: Duration = Duration::from_secs(1);

/// The kernel gives no other mount this number while a call is blocked on this one.
pub type MountId = u64;

/// What hangs in one of these costs no time and no thread in another.
#[derive(Clone, Copy, PartialEq)]
pub enum Area {
    Proc,
    Sys,
    /// All other paths.
    Files,
    /// Host names and origins.
    Network,
}

impl Area {
    pub fn of(path: &str) -> Self {
        match segments(path).next() {
            _ if !path.starts_with('/') => Self::Network,
            Some("proc") => Self::Proc,
            Some("sys") => Self::Sys,
            _ => Self::Files,
        }
    }
}

/// How many threads an instance may have for names. One that may have many servers gets more, so
/// that a zone whose name servers hang costs it no other.
pub fn most_lookups(limits: &Limits) -> usize {
    (limits.open_files / 2).clamp(MAX_RUNNING, MAX_LOOKUPS)
}

pub struct Threads {
    pub running: Semaphore,
    stuck: Mutex<Vec<Arc<StuckCall>>>,
    /// It is asked for each path, and is nearly always 0.
    stuck_count: AtomicUsize,
    probed_at: Mutex<Option<Instant>>,
}

struct StuckCall {
    path: String,
    area: Area,
    /// Once another mount has taken its place, the path is tried again.
    mount: Option<MountId>,
    since: Instant,
}

/// Marks a path as stuck for as long as it lives.
pub struct Stuck(Arc<Threads>, Arc<StuckCall>);

impl Default for Threads {
    fn default() -> Self {
        Self {
            running: Semaphore::new(MAX_RUNNING),
            stuck: Mutex::default(),
            stuck_count: AtomicUsize::new(0),
            probed_at: Mutex::default(),
        }
    }
}

impl Threads {
    pub fn mark_stuck(self: &Arc<Self>, path: String, mount: Option<MountId>) -> Stuck {
        let area = Area::of(&path);
        let call = Arc::new(StuckCall { path, area, mount, since: Instant::now() });
        self.stuck_count.fetch_add(1, SeqCst);
        self.stuck.lock().push(call.clone());
        Stuck(self.clone(), call)
    }

    fn has_stuck(&self) -> bool {
        self.stuck_count.load(SeqCst) > 0
    }

    pub fn has_stuck_in(&self, area: Area) -> bool {
        self.has_stuck() && self.stuck.lock().iter().any(|call| call.area == area)
    }

    /// Whether a call on this path would most likely leave one more thread behind.
    pub fn would_stick(
        &self,
        path: &str,
        limits: &Limits,
        find_mount: impl FnOnce() -> Option<MountId>,
    ) -> bool {
        if !self.has_stuck() || !self.has_stuck_in(Area::of(path)) {
            return false;
        }
        let area = Area::of(path);
        let mount = find_mount();
        let stuck = self.stuck.lock();
        let in_area = || stuck.iter().filter(|call| call.area == area);
        let is_full = in_area().count()
            >= if area == Area::Network { most_lookups(limits) } else { MAX_STUCK };
        let mut on_mount = in_area().filter(|call| call.mount == mount);
        on_mount.any(|call| is_full || segments(&call.path).eq(segments(path)))
    }

    pub fn count_stuck_since(&self, time: Instant, area: Area) -> usize {
        self.stuck.lock().iter().filter(|call| call.area == area && call.since >= time).count()
    }

    /// Returns false if the source has had the mounts probed a moment ago.
    pub fn take_turn_to_probe(&self) -> bool {
        let mut probed_at = self.probed_at.lock();
        let is_due = probed_at.is_none_or(|at| at.elapsed() >= PROBE_PERIOD);
        if is_due {
            *probed_at = Some(Instant::now());
        }
        is_due
    }
}

impl Drop for Stuck {
    fn drop(&mut self) {
        self.0.stuck.lock().retain(|call| !Arc::ptr_eq(call, &self.1));
        self.0.stuck_count.fetch_sub(1, SeqCst);
    }
}

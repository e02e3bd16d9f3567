//! One source's blocking threads: how many may run, and where those that were left behind are.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::grants::segments;
use crate::sandbox::mounts::{MountId, Mounts};
use crate::sandbox::tenant::Scope;

/// How many threads a source may be waiting for at once.
const MAX_RUNNING: usize = 32;
/// With this many left behind in one area, a mount there that has one gets no other.
const MAX_STUCK: usize = 32;
/// One path may take this part of the time that the guest's call has left.
const PATIENCE_DIVISOR: u32 = 4;
/// A source has the mounts probed at most this often.
const PROBE_PERIOD: Duration = Duration::from_secs(1);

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

pub struct Threads {
    pub(super) running: Semaphore,
    stuck: Mutex<Vec<Arc<StuckCall>>>,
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
            probed_at: Mutex::default(),
        }
    }
}

impl Threads {
    pub fn mark_stuck(self: &Arc<Self>, path: String, mounts: Option<&Mounts>) -> Stuck {
        let area = Area::of(&path);
        let mount = mounts.filter(|_| area == Area::Files).and_then(|all| all.last_id_of(&path));
        let call = Arc::new(StuckCall { path, area, mount, since: Instant::now() });
        self.stuck.lock().push(call.clone());
        Stuck(self.clone(), call)
    }

    pub fn has_stuck_in(&self, area: Area) -> bool {
        self.stuck.lock().iter().any(|call| call.area == area)
    }

    /// Whether a call on this path would most likely leave one more thread behind. Blocks.
    pub fn would_stick(&self, path: &str, mounts: Option<&Mounts>) -> bool {
        let area = Area::of(path);
        if !self.has_stuck_in(area) {
            return false;
        }
        let mount = mounts.filter(|_| area == Area::Files).and_then(|all| all.id_of(path));
        let stuck = self.stuck.lock();
        let in_area = || stuck.iter().filter(|call| call.area == area);
        let is_full = in_area().count() >= MAX_STUCK;
        let mut on_mount = in_area().filter(|call| call.mount == mount);
        on_mount.any(|call| is_full || segments(&call.path).eq(segments(path)))
    }

    /// How long to wait for one path. It shrinks with each that the guest's call has given up on,
    /// so that even hundreds of those leave the guest time to go on.
    pub fn patience(&self, scope: &Scope, area: Area) -> Duration {
        let call_start = scope.call_started_at();
        let stuck = self.stuck.lock();
        let given_up = stuck.iter().filter(|call| call.area == area && call.since >= call_start);
        scope.time_left() / PATIENCE_DIVISOR / (1 + given_up.count() as u32)
    }

    /// Has the mounts probed, unless that was done a moment ago.
    pub fn suspect(&self, mounts: &Arc<Mounts>, scope: &Arc<Scope>) {
        let mut probed_at = self.probed_at.lock();
        if probed_at.is_none_or(|at| at.elapsed() >= PROBE_PERIOD) {
            *probed_at = Some(Instant::now());
            mounts.probe_all(scope);
        }
    }
}

impl Drop for Stuck {
    fn drop(&mut self) {
        self.0.stuck.lock().retain(|call| !Arc::ptr_eq(call, &self.1));
    }
}

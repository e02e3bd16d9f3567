//! What the sandbox keeps of a source, and of one of its instances.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use tokio::time::Instant;

use super::blocking::Threads;
use super::epoch::Ticker;
use super::tape::Tape;
use crate::config::{Limits, SourceSpec};
use crate::grants::Grants;
use crate::journal::Journal;
use crate::plugins::Rank;
use crate::resources::descriptors;
use crate::resources::quota::{Lease, Quota};

/// What one source's instances share, so that a new one starts with no clean slate.
pub struct Tenant {
    pub journal: Arc<Journal>,
    /// Only `once` records or replays.
    pub tape: Option<Arc<Tape>>,
    pub(super) threads: Arc<Threads>,
    ceiling: RwLock<Ceiling>,
    /// How often the ceiling has changed.
    revision: AtomicU64,
    runs_builtin: AtomicBool,
    /// The size at which an instance was evicted, until one gives a report again.
    pub(super) evicted_at_bytes: Arc<AtomicUsize>,
}

/// What the config grants a source now. An instance that was started under another config gets only
/// what both allow.
#[derive(Default, PartialEq)]
pub struct Ceiling {
    pub builtin: Arc<Grants>,
    pub file: Arc<Grants>,
}

impl Tenant {
    pub fn new(source: &str, ceiling: Ceiling, tape: Option<Arc<Tape>>) -> Arc<Self> {
        Arc::new(Self {
            tape,
            journal: Arc::new(Journal::new(source)),
            threads: Arc::default(),
            ceiling: RwLock::new(ceiling),
            revision: AtomicU64::new(0),
            runs_builtin: AtomicBool::new(false),
            evicted_at_bytes: Arc::default(),
        })
    }

    /// Whether its latest call was into a built-in plugin.
    pub fn runs_builtin(&self) -> bool {
        self.runs_builtin.load(SeqCst)
    }

    pub fn forget_eviction(&self) {
        self.evicted_at_bytes.store(0, SeqCst);
    }

    /// Takes effect at once, in a call that is under way too.
    pub fn set_ceiling(&self, ceiling: Ceiling) {
        let mut current = self.ceiling.write();
        if *current != ceiling {
            self.revision.fetch_add(1, SeqCst);
            self.journal.forget_refusals();
        }
        *current = ceiling;
    }
}

/// What one instance may reach, and for how long.
pub struct Scope {
    pub tenant: Arc<Tenant>,
    pub limits: Limits,
    pub clock: Ticker,
    pub grants: Arc<Grants>,
    pub rank: Rank,
    is_builtin: bool,
    /// When the call under way must end.
    deadline: Mutex<Instant>,
    open_files: Arc<Quota>,
}

impl Scope {
    pub fn new(tenant: Arc<Tenant>, spec: &SourceSpec, is_builtin: bool, clock: Ticker) -> Self {
        Self {
            tenant,
            limits: spec.limits,
            clock,
            grants: spec.grants.clone(),
            rank: Rank::of(is_builtin, spec.has_table),
            is_builtin,
            deadline: Mutex::new(Instant::now()),
            open_files: Quota::new(spec.limits.open_files),
        }
    }

    /// Whether both its own grants and the config's current ones pass `allow`.
    pub fn allows(&self, allow: impl Fn(&Grants) -> bool) -> bool {
        let now = self.configured_grants();
        allow(&self.grants) && (Arc::ptr_eq(&now, &self.grants) || allow(&now))
    }

    /// What the config grants now, which may be more than this instance was started with.
    pub fn configured_grants(&self) -> Arc<Grants> {
        let ceiling = self.tenant.ceiling.read();
        if self.is_builtin { &ceiling.builtin } else { &ceiling.file }.clone()
    }

    /// What is open was checked under some revision, and must be checked again under another.
    pub fn revision(&self) -> u64 {
        self.tenant.revision.load(SeqCst)
    }

    /// Returns the call's deadline.
    pub fn start_call(&self) -> Instant {
        self.tenant.runs_builtin.store(self.is_builtin, SeqCst);
        let deadline = Instant::now() + self.limits.timeout;
        *self.deadline.lock() = deadline;
        deadline
    }

    pub fn call_started_at(&self) -> Instant {
        *self.deadline.lock() - self.limits.timeout
    }

    pub fn time_left(&self) -> Duration {
        self.deadline.lock().saturating_duration_since(Instant::now())
    }

    /// The right to hold one more file or socket open, which takes so many descriptors.
    pub fn take_place(&self, descriptors: usize) -> Option<[Lease; 2]> {
        let refuse = |why| self.refuse_for_good("one more open file or socket", why);
        let Some(own) = self.open_files.take(1) else {
            refuse("it has as many as it may; if it needs more, raise `max-open-files`");
            return None;
        };
        let Some(shared) = descriptors::BUDGET.guests.take(descriptors) else {
            refuse("plugins have as many as gaugebox can spare; raise its `ulimit -n`");
            return None;
        };
        Some([own, shared])
    }
}

//! What all the instances of one source share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};

use parking_lot::RwLock;
use tokio::sync::Notify;

use super::threads::Threads;
use crate::config::grants::Grants;
use crate::model::journal::Journal;
use crate::sandbox::recording::Recorder;

/// It outlives instances, so that a plugin cannot escape a limit by crashing and starting again.
pub struct SourceContext {
    pub(in crate::sandbox) name: String,
    pub journal: Arc<Journal>,
    /// Only `once` records or replays.
    pub recorder: Option<Arc<Recorder>>,
    /// The plugin's watch asks here for an extra call.
    pub early_call: Notify,
    /// The plugin has asked that its next tick not wait for a reader.
    pub keeps_next_tick: AtomicBool,
    /// The call under way is only a trial, whose report is thrown away.
    pub is_on_trial: AtomicBool,
    pub(in crate::sandbox) threads: Arc<Threads>,
    pub(super) grants: RwLock<CurrentGrants>,
    /// How often the grants have changed.
    pub(super) revision: AtomicU64,
    pub(super) revised: Notify,
    pub(super) runs_builtin: AtomicBool,
    /// The size at which an instance was evicted, until one gives a report again.
    pub(in crate::sandbox) evicted_at_bytes: Arc<AtomicUsize>,
}

/// What the config grants a source now. An instance that was started under another config gets only
/// what both allow.
#[derive(Default, PartialEq)]
pub struct CurrentGrants {
    pub builtin: Arc<Grants>,
    pub file: Arc<Grants>,
}

impl SourceContext {
    pub fn new(name: &str, grants: CurrentGrants, recorder: Option<Arc<Recorder>>) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            recorder,
            early_call: Notify::new(),
            keeps_next_tick: AtomicBool::new(false),
            is_on_trial: AtomicBool::new(false),
            journal: Arc::new(Journal::new(name)),
            threads: Arc::default(),
            grants: RwLock::new(grants),
            revision: AtomicU64::new(0),
            revised: Notify::new(),
            runs_builtin: AtomicBool::new(false),
            evicted_at_bytes: Arc::default(),
        })
    }

    /// Keeps these out of the source's log, errors and refusals, and of any recording.
    pub fn hide(&self, secrets: &[&str]) {
        self.journal.hide(secrets);
        if let Some(redactor) = self.recorder.as_ref().and_then(|recorder| recorder.redactor()) {
            redactor.add(secrets);
        }
    }

    /// Whether its latest call was into a built-in plugin.
    pub fn runs_builtin(&self) -> bool {
        self.runs_builtin.load(SeqCst)
    }

    pub fn forget_eviction(&self) {
        self.evicted_at_bytes.store(0, SeqCst);
    }

    /// Takes effect at once, in a call that is under way too.
    pub fn set_grants(&self, grants: CurrentGrants) {
        let mut current = self.grants.write();
        if *current != grants {
            self.revision.fetch_add(1, SeqCst);
            self.journal.forget_refusals();
            // Those who wake wait for the lock, and so see the new grants.
            self.revised.notify_waiters();
        }
        *current = grants;
    }
}

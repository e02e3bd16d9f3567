//! Where sources publish and readers read. Reports are merged only when someone asks.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::own::OwnMetrics;
use super::{Arrangement, HostState, Phase, Snapshot, SourceState, merge};
use crate::model::rates::{LONGEST_INTERVAL, Moment, RateWindow};
use crate::sys::process;

#[derive(Default)]
pub struct Registry {
    contents: Mutex<Contents>,
    published: Notify,
    /// Whoever merges holds it, so that no two do the same work.
    own_metrics: Mutex<OwnMetrics>,
}

#[derive(Default)]
struct Contents {
    sources: BTreeMap<String, Arc<SourceState>>,
    host: HostState,
    is_ready: bool,
    /// Roughly how many series a snapshot would hold.
    weight: usize,
    version: u64,
    /// The snapshot of this version, once someone has asked for it.
    snapshot: Option<Arc<Snapshot>>,
    /// The version at which more than numbers last changed.
    rearranged_at: u64,
    /// That of a snapshot since then.
    arrangement: Option<Arc<Arrangement>>,
}

impl Contents {
    fn put(&mut self, state: SourceState) {
        self.weight += state.weight();
        if !self.sources.get(state.name()).is_some_and(|old| old.is_arranged_like(&state)) {
            self.rearrange();
        }
        let old = self.sources.insert(state.name().into(), Arc::new(state));
        self.discount(old);
    }

    fn rearrange(&mut self) {
        self.rearranged_at = self.version;
        self.arrangement = None;
    }

    fn discount(&mut self, old: Option<Arc<SourceState>>) {
        self.weight -= old.map_or(0, |state| state.weight());
    }

    fn note_cpu_time(&mut self) {
        // The process has no interval of its own.
        let moment = Moment { at: process::steady_seconds(), interval: LONGEST_INTERVAL };
        RateWindow::extend(&mut self.host.cpu_window, process::cpu_seconds(), moment);
    }

    /// It stays ready, so that a new plugin does not take the machine out of service.
    fn check_readiness(&mut self) {
        self.is_ready =
            self.is_ready || self.sources.values().all(|state| state.phase != Phase::Starting);
    }
}

/// One source's place in the registry.
pub struct Registration(Arc<Registry>);

impl Registration {
    /// Does nothing once the source is removed, even if another has its name by now.
    pub fn publish(&self, state: SourceState) {
        self.0.change(|contents| {
            let place = contents.sources.get(state.name());
            if place.is_some_and(|old| Arc::ptr_eq(&old.journal, &state.journal)) {
                contents.put(state);
                contents.note_cpu_time();
                contents.check_readiness();
            }
        });
    }
}

impl Registry {
    pub fn add(self: &Arc<Self>, state: SourceState) -> Registration {
        self.change(|contents| contents.put(state));
        Registration(self.clone())
    }

    pub fn remove(&self, name: &str) {
        self.change(|contents| {
            let old = contents.sources.remove(name);
            contents.discount(old);
            contents.rearrange();
            contents.check_readiness();
        });
    }

    pub fn change_host(&self, change: impl FnOnce(&mut HostState)) {
        self.change(|contents| change(&mut contents.host));
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) {
        let mut contents = self.contents.lock();
        contents.version += 1;
        // What may be large is freed once the lock is.
        let outdated = (contents.snapshot.take(), contents.arrangement.clone());
        change(&mut contents);
        drop(contents);
        self.published.notify_waiters();
        drop(outdated);
    }

    /// Whether every source that it started with has been tried once.
    pub fn is_ready(&self) -> bool {
        self.contents.lock().is_ready
    }

    pub async fn wait_until_ready(&self) {
        self.wait_until(|| self.is_ready()).await;
    }

    /// Asks `holds` now, and again after each change.
    pub async fn wait_until(&self, holds: impl Fn() -> bool) {
        loop {
            let published = self.published.notified();
            if holds() {
                return;
            }
            published.await;
        }
    }

    /// The latest states of the sources that `is_wanted` selects.
    pub fn select(&self, is_wanted: impl Fn(&SourceState) -> bool) -> Vec<Arc<SourceState>> {
        self.contents.lock().sources.values().filter(|state| is_wanted(state)).cloned().collect()
    }

    /// Roughly how many series a snapshot would hold.
    pub fn weight(&self) -> usize {
        self.contents.lock().weight
    }

    /// The current snapshot, if it is already merged.
    pub fn merged(&self) -> Option<Arc<Snapshot>> {
        self.contents.lock().snapshot.clone()
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        let mut own_metrics = self.own_metrics.lock();
        let contents = self.contents.lock();
        if let Some(snapshot) = &contents.snapshot {
            return snapshot.clone();
        }
        let version = contents.version;
        let host = contents.host.clone();
        let known = contents.arrangement.clone();
        let sources: Vec<_> = contents.sources.values().cloned().collect();
        drop(contents);

        let snapshot = Arc::new(merge::merge(&sources, host, &mut own_metrics, known));
        let mut contents = self.contents.lock();
        if contents.rearranged_at <= version {
            contents.arrangement = Some(snapshot.arrangement.clone());
        }
        if contents.version == version {
            contents.snapshot = Some(snapshot.clone());
        }
        snapshot
    }
}

//! Where sources publish and readers read. Reports are merged only when someone asks.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::{Filter, HostState, Phase, Snapshot, SourceState, merge};
use crate::events::Inbox;

const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Board {
    contents: Mutex<Contents>,
    published: Notify,
}

#[derive(Default)]
struct Contents {
    sources: BTreeMap<String, Arc<SourceState>>,
    host: HostState,
    is_ready: bool,
    /// Roughly how many series a snapshot would hold.
    weight: usize,
    version: u64,
    /// Of this version, once it is merged.
    snapshot: Option<Arc<Snapshot>>,
}

impl Contents {
    fn put(&mut self, state: SourceState) {
        self.weight += state.weight();
        let old = self.sources.insert(state.name().into(), Arc::new(state));
        self.unload(old);
    }

    fn unload(&mut self, old: Option<Arc<SourceState>>) {
        self.weight -= old.map_or(0, |state| state.weight());
        crate::resources::allocator::note_load(self.weight);
    }

    /// It stays ready, so that a new plugin does not take the machine out of service.
    fn check_readiness(&mut self) {
        self.is_ready =
            self.is_ready || self.sources.values().all(|it| it.phase != Phase::Starting);
    }
}

/// One source's place on the board.
pub struct Slot(Arc<Board>);

impl Slot {
    /// Does nothing once the source is removed, even if another has its name by now.
    pub fn publish(&self, state: SourceState) {
        self.0.change(|contents| {
            let place = contents.sources.get(state.name());
            if place.is_some_and(|old| Arc::ptr_eq(&old.journal, &state.journal)) {
                contents.put(state);
                contents.check_readiness();
            }
        });
    }
}

impl Board {
    pub fn add(self: &Arc<Self>, state: SourceState) -> Slot {
        self.change(|contents| contents.put(state));
        Slot(self.clone())
    }

    pub fn remove(&self, name: &str) {
        self.change(|contents| {
            let old = contents.sources.remove(name);
            contents.unload(old);
            contents.check_readiness();
        });
    }

    pub fn inbox(&self, source: &str) -> Option<Arc<Inbox>> {
        Some(self.contents.lock().sources.get(source)?.inbox.clone())
    }

    pub fn change_host(&self, change: impl FnOnce(&mut HostState)) {
        self.change(|contents| change(&mut contents.host));
    }

    fn change(&self, change: impl FnOnce(&mut Contents)) {
        let mut contents = self.contents.lock();
        change(&mut contents);
        contents.version += 1;
        let outdated = contents.snapshot.take();
        drop(contents);
        self.published.notify_waiters();
        drop(outdated);
    }

    /// Whether every source that it started with has been tried once.
    pub fn is_ready(&self) -> bool {
        self.contents.lock().is_ready
    }

    pub async fn wait_until_ready(&self) {
        loop {
            let published = self.published.notified();
            if self.is_ready() {
                return;
            }
            published.await;
        }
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
        let contents = self.contents.lock();
        if let Some(snapshot) = &contents.snapshot {
            return snapshot.clone();
        }
        let (version, host) = (contents.version, contents.host.clone());
        let sources = contents.sources.values().cloned().collect();
        drop(contents);

        let snapshot = Arc::new(merge::merge(sources, host));
        let mut contents = self.contents.lock();
        if contents.version == version {
            contents.snapshot = Some(snapshot.clone());
        }
        snapshot
    }

    /// Has the stale `refresh` sources that `filter` selects collected, and waits a while for them.
    pub async fn refresh(&self, filter: &Filter) {
        let arrived = Instant::now();
        let is_stale = |state: &&Arc<SourceState>| {
            state.is_stale_at(arrived) && filter.wants_source(state.name())
        };
        let asked = self
            .contents
            .lock()
            .sources
            .values()
            .filter(is_stale)
            .inspect(|it| it.wanted.notify_one())
            .count();
        if asked == 0 {
            return;
        }
        loop {
            let published = pin!(self.published.notified());
            let is_fresh = !self.contents.lock().sources.values().any(|state| is_stale(&state));
            if is_fresh || timeout_at(arrived + LONGEST_WAIT, published).await.is_err() {
                return;
            }
        }
    }
}

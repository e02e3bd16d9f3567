//! Passes on to each source what others ask of it: to take events, or to collect at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::inbox::Inbox;
use crate::snapshot::{Filter, Registry, SourceState};

/// After this a reader gets the report that there is.
pub const LONGEST_REFRESH: Duration = Duration::from_secs(1);

pub struct Dispatcher {
    registry: Arc<Registry>,
    inboxes: Mutex<HashMap<String, Arc<Inbox>>>,
}

impl Dispatcher {
    pub fn new(registry: Arc<Registry>) -> Arc<Self> {
        Arc::new(Self { registry, inboxes: Mutex::default() })
    }

    pub(super) fn add(&self, source: &str, inbox: Arc<Inbox>) {
        self.inboxes.lock().insert(source.into(), inbox);
    }

    pub(super) fn remove(&self, source: &str) {
        self.inboxes.lock().remove(source);
    }

    pub fn inbox(&self, source: &str) -> Option<Arc<Inbox>> {
        self.inboxes.lock().get(source).cloned()
    }

    /// Has the stale `refresh` sources that `filter` selects collected, and waits a while for them.
    pub async fn refresh(&self, filter: &Filter) {
        let arrived = Instant::now();
        let is_read = |state: &SourceState| state.spec.refresh && filter.wants_source(state.name());
        let mut is_any_stale = false;
        // The states are dropped before the wait, as they hold the reports that are being replaced.
        for state in self.registry.select(is_read) {
            let Some(inbox) = self.inbox(state.name()) else { continue };
            inbox.readers.note_read(arrived);
            if state.is_stale_at(arrived) {
                inbox.refresh_wanted.notify_one();
                is_any_stale = true;
            }
        }
        if !is_any_stale {
            return;
        }
        let is_stale = |state: &SourceState| state.is_stale_at(arrived) && is_read(state);
        let all_fresh = self.registry.wait_until(|| self.registry.select(is_stale).is_empty());
        let _ = timeout(LONGEST_REFRESH, all_fresh).await;
    }
}

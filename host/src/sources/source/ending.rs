//! How a version ends without losing what it has counted.

use super::{Running, Source};
use crate::events::Rejection;
use crate::sandbox::Reason;
use crate::sources::version::Version;

/// Enough to find and drop a batch that crashes the plugin.
pub(super) const LAST_CHANCES: u32 = 32;

impl Source {
    /// Has the running version save its state, with all the events that it has taken. Returns
    /// whether it works. Where no later version will get the events, it is given `new_instances`.
    pub(super) async fn last_call(&mut self, mut new_instances: u32) -> bool {
        let Some(Running { version, .. }) = &mut self.running else { return false };
        if !version.has_instance() && self.replay.is_empty() {
            return false;
        }
        loop {
            let last = version.collect(false, &mut self.replay).await;
            let failure = last.live.as_ref().err().map(|failure| failure.reason);
            self.ledger.record_last(last);
            new_instances = match failure {
                _ if self.replay.is_empty() => return failure.is_none(),
                None => new_instances,
                Some(_) if new_instances == 0 || version.has_instance() => return false,
                // Each of these takes long.
                Some(Reason::Timeout) => 0,
                Some(_) => new_instances - 1,
            };
        }
    }

    pub(super) async fn retire(&mut self, new_instances: u32) {
        self.last_call(new_instances).await;
        if let Some(running) = self.running.take() {
            running.version.state.flush().await;
            self.keep_unwritten(running.version);
        }
    }

    pub(super) fn keep_unwritten(&mut self, version: Version) {
        self.unwritten = Some(version.state).filter(|state| !state.is_written());
    }

    pub(super) async fn stop(&mut self) {
        self.inbox().set_closed(Some(Rejection::unavailable("the source is stopping")));
        self.retire(LAST_CHANCES).await;
        self.replay.give_up("the source stopped, and its plugin gave no report to commit them");
        self.ledger.lose_events(self.replay.losses.drain(..));
        // For the last push.
        self.ledger.publish();
        if self.unwritten.is_some() {
            let source = self.ledger.state.name();
            tracing::warn!(%source, "lost what it counted since its state could last be saved");
        }
    }
}

//! How a source saves what it has counted: after each call, and when a version ends.

use std::sync::atomic::Ordering::SeqCst;

use super::Source;
use crate::collect::inbox::Rejection;
use crate::collect::storage::StoredProgress;

impl Source {
    /// Returns warnings of what could not be saved. It is tried again after the next call.
    pub(super) async fn save(&mut self) -> Vec<String> {
        self.has_unsaved.store(true, SeqCst);
        let finished = self.publisher.finished();
        // These go first. Once the state is saved, the plugin will not report them again.
        let mut warnings =
            Vec::from_iter(self.finished_log.save(&mut self.writer, finished).await.err());
        warnings.extend(self.stored.save(&mut self.writer).await.err());
        let is_saved = self.stored.is_saved() && self.finished_log.has_all(finished);
        self.has_unsaved.store(!is_saved, SeqCst);
        warnings
    }

    /// Has the running version save its state, with all the events that it has taken. If it cannot,
    /// they stay in the log. Returns whether it works, or may work once a batch has been dropped.
    pub(super) async fn last_call(&mut self) -> bool {
        let Some(running) = self.lifecycle.running_mut() else { return false };
        let progress = &mut self.stored.progress;
        progress.end_bisection();
        if !running.version.has_instance() && progress.batches().is_empty() {
            return false;
        }
        let last = running.version.collect(false, progress).await;
        // Its successor's trial may have taken its memory.
        let may_work = last.live.as_ref().err().is_none_or(|failure| failure.is_shortage)
            || progress.bisection().is_some();
        running.plan_next_call();
        self.publisher.record_last(last);
        self.save().await;
        may_work
    }

    pub(super) async fn retire(&mut self) {
        self.last_call().await;
        self.lifecycle.stop();
        self.stored.progress.end_bisection();
        self.save().await;
        self.stored.flush(&mut self.writer).await;
        // While no version runs, the files are the operator's to remove or restore.
        if self.stored.is_saved() {
            self.replace_stored(StoredProgress::default());
        }
    }

    pub(super) fn replace_stored(&mut self, next: StoredProgress) {
        let old = std::mem::replace(&mut self.stored, next);
        let source = self.publisher.state.name();
        if !old.is_saved() {
            tracing::warn!(%source, "lost what it counted since its state could last be saved");
        }
        let waiting: usize =
            old.progress.batches().iter().map(|kept| kept.batch.events.len()).sum();
        if waiting > 0 {
            tracing::info!(%source, "{waiting} events stay in its log until its plugin runs again");
        }
        self.publisher.lose_events(old.progress.losses);
    }

    pub(super) async fn stop(&mut self) {
        self.inbox.set_closed(Some(Rejection::unavailable("the source is stopping")));
        self.retire().await;
        self.replace_stored(StoredProgress::default());
        self.finished_log.flush(&mut self.writer).await;
        if !self.finished_log.has_all(self.publisher.finished()) {
            let source = self.publisher.state.name();
            tracing::warn!(%source, "lost finished records that could not be saved");
        }
        // For the last push.
        self.publisher.publish();
    }
}

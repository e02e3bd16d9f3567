//! How a source gets from the version that it runs to the one that it is assigned.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::{Running, Source};
use crate::sandbox::{Failure, LoadError, Plugin, Reason};
use crate::schedule::Backoff;
use crate::snapshot::Phase;
use crate::sources::plan::Assignment;
use crate::sources::storage::StoredProgress;
use crate::sources::version::{Outcome, Version};
use crate::text::untrusted;

/// Each attempt reads and hashes the file, which is too much to do at the shortest intervals.
const SHORTEST_RELOAD_WAIT: Duration = Duration::from_secs(1);

impl Source {
    pub(super) async fn reassign(&mut self, assignment: Assignment) {
        self.inbox().backlog.set_limit(assignment.spec.limits.backlog_bytes);
        self.assignment = assignment;
        (self.loading, self.reload_at, self.reload_backoff) = (None, None, Backoff::default());

        if let Some(Running { version, .. }) = &self.running {
            self.ledger.state.configured = self.assignment.spec_for(&version.plugin.origin).clone();
        }

        match &self.assignment.origin {
            _ if !self.assignment.spec.enabled => {
                self.ledger.idle(&self.assignment, Phase::Disabled)
            }
            Err(why) => {
                self.ledger.fail_to_start(&self.assignment, Failure::new(Reason::Load, why))
            }
            Ok(_) => {
                if self.running.is_none() && self.ledger.state.phase == Phase::Disabled {
                    self.ledger.idle(&self.assignment, Phase::Starting);
                }
                return self.start_loading();
            }
        }
        // Its series are withdrawn first, as its last call may be slow.
        self.ledger.publish();
        self.retire().await;
    }

    pub(super) fn start_loading(&mut self) {
        let Ok(origin) = self.assignment.origin.clone() else { return };
        let (services, spec) = (self.services.clone(), self.assignment.spec.clone());
        let loading = tokio::spawn(async move { services.sandbox.load(&origin, &spec).await });
        self.loading = Some(AbortOnDropHandle::new(loading));
    }

    pub(super) async fn take_over(&mut self, loaded: Result<Arc<Plugin>, LoadError>) {
        // A version that never got through `init` is not worth falling back on.
        self.running.take_if(|running| !running.version.has_started);
        let (failure, may_pass) = match loaded {
            Err(error) => (Failure::new(Reason::Load, error.message), !error.is_permanent),
            Ok(plugin) => match self.swap_to(plugin).await {
                Ok(()) => return,
                // These may come of something outside it: a daemon that is down, or a busy moment.
                Err(failure) => (
                    failure.clone(),
                    failure.is_shortage
                        || matches!(failure.reason, Reason::Init | Reason::Error | Reason::Timeout),
                ),
            },
        };
        if may_pass {
            let wait = self
                .reload_backoff
                .next_wait(self.assignment.spec.interval.max(SHORTEST_RELOAD_WAIT));
            self.reload_at = Some(Instant::now() + wait);
        }
        // Nor does a pin let any other file run on.
        let pin = self.assignment.spec.sha256.as_ref();
        if pin.zip(self.running.as_ref()).is_some_and(|(pin, it)| *pin != it.version.plugin.sha256)
        {
            self.retire().await;
        }
        match self.running {
            Some(_) => self.ledger.refuse_swap(failure),
            None => self.ledger.fail_to_start(&self.assignment, failure),
        }
    }

    async fn swap_to(&mut self, plugin: Arc<Plugin>) -> Result<(), Failure> {
        let spec = self.assignment.spec.clone();
        if let Some(Running { version, .. }) = &mut self.running
            && (&version.plugin.sha256, &version.spec) == (&plugin.sha256, &spec)
        {
            // The file was only touched, or a change that failed has been undone.
            version.plugin = plugin;
            self.ledger.accept(version);
            return Ok(());
        }

        let mut next = Version::new(self.services.clone(), self.tenant.clone(), plugin, spec);
        let first = self.hand_over(&mut next).await?;
        if self.running.is_some() {
            let source = untrusted::name(&next.spec.name);
            tracing::info!(%source, sha256 = %next.plugin.sha256, "swapped");
        }
        self.ledger.accept(&next);
        self.running = Some(Running::new(next));
        self.record(first).await;
        Ok(())
    }

    /// Gives `next` its first call, on a copy of the progress. So on an error nothing that it saved
    /// or refused counts, and the old version is left able to run on.
    async fn hand_over(&mut self, next: &mut Version) -> Result<Outcome, Failure> {
        // Each plugin has files of its own.
        let mut other_files = None;
        if !self.stored.is_of(&next.spec.plugin) {
            let loading =
                StoredProgress::load(&self.writer, &next.spec, self.inbox().backlog.clone());
            let mut files = loading.await.map_err(|why| Failure::new(Reason::Init, why))?;
            // A damaged file has been set aside, whether or not the swap goes through.
            for notice in files.notices.drain(..) {
                self.warn_of_lost_file(notice);
            }
            other_files = Some(files);
        }

        let mut may_fall_back = false;
        if let Some(old) = &self.running {
            // With the same code, a failure comes of what the operator asked for. A config that the
            // plugin refuses is a mistake, but the old settings must not outlive a lower limit.
            let is_new_code = old.version.plugin.sha256 != next.plugin.sha256;
            let progress = &other_files.as_ref().unwrap_or(&self.stored).progress;
            if let Err(failure) = next.try_init(progress).await
                && (is_new_code || !matches!(failure.reason, Reason::Memory | Reason::Timeout))
            {
                return Err(failure);
            }
            // Events wait meanwhile, as this task alone takes them.
            may_fall_back = self.last_call().await && is_new_code;
        }

        let mut progress = other_files.as_ref().unwrap_or(&self.stored).progress.clone();
        // The new version may well take a batch that the old one fails on.
        progress.end_search();
        let first = next.collect(true, &mut progress).await;
        if let (Err(failure), true) = (&first.live, may_fall_back) {
            // If the old version's last call has given it an instance, its series come back now.
            if self.ledger.state.error().is_some() {
                self.collect(false).await;
            }
            return Err(failure.clone());
        }
        if let Some(files) = other_files {
            self.replace_stored(files);
        }
        self.stored.progress = progress;
        Ok(first)
    }
}

//! How a source gets from the version that it runs to the one that it is assigned.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::ending::LAST_CHANCES;
use super::{Running, Source};
use crate::sandbox::{Failure, LoadError, Plugin, Reason};
use crate::schedule::{Backoff, Schedule};
use crate::snapshot::Phase;
use crate::sources::plan::Assignment;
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
        self.retire(0).await;
    }

    pub(super) fn start_loading(&mut self) {
        let Ok(origin) = self.assignment.origin.clone() else { return };
        let (services, spec) = (self.services.clone(), self.assignment.spec.clone());
        let loading = tokio::spawn(async move { services.sandbox.load(&origin, &spec).await });
        self.loading = Some(AbortOnDropHandle::new(loading));
    }

    pub(super) async fn take_over(&mut self, loaded: Result<Arc<Plugin>, LoadError>) {
        // A version that never got through `init` is not worth falling back on.
        if let Some(running) = self.running.take_if(|running| running.version.info.is_none()) {
            self.keep_unwritten(running.version);
        }
        let (failure, may_pass) = match loaded {
            Err(error) => (Failure::new(Reason::Load, error.message), !error.is_permanent),
            Ok(plugin) => match self.swap_to(plugin).await {
                Ok(()) => return,
                // These may come of something outside it: a daemon that is down, or a busy moment.
                Err(failure) => (
                    failure.clone(),
                    matches!(failure.reason, Reason::Init | Reason::Error | Reason::Timeout),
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
            self.retire(0).await;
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

        let mut next =
            Version::new(self.services.clone(), self.tenant.clone(), plugin, spec.clone()).await?;
        let first = self.hand_over(&mut next).await?;
        if self.running.is_some() {
            let (source, sha256) = (untrusted::name(&spec.name), &next.plugin.sha256);
            tracing::info!(%source, %sha256, "swapped");
        }
        self.ledger.accept(&next);
        let schedule = Schedule::new(&spec.name, spec.interval, Instant::now());
        self.running = Some(Running {
            version: next,
            schedule,
            restart_at: None,
            backoff: Backoff::default(),
        });
        self.record(first);
        Ok(())
    }

    /// Gives `next` its first call. On an error, the old version is left able to run on.
    async fn hand_over(&mut self, next: &mut Version) -> Result<Outcome, Failure> {
        let Some(Running { version: old, .. }) = &self.running else {
            if let Some(mut unwritten) = self.unwritten.take() {
                next.state.inherit(&mut unwritten);
            }
            return Ok(next.collect(true, &mut self.replay).await);
        };
        // With the same code, a failure comes of what the operator asked for. A config that the
        // plugin refuses is a mistake, but the old settings must not outlive a lower limit.
        let is_new_code = old.plugin.sha256 != next.plugin.sha256;
        let new_instances = if old.spec.plugin == next.spec.plugin { 0 } else { LAST_CHANCES };
        if let Err(failure) = next.try_init().await
            && (is_new_code || !matches!(failure.reason, Reason::Memory | Reason::Timeout))
        {
            return Err(failure);
        }

        // Events wait meanwhile, as this task alone takes them.
        let old_works = self.last_call(new_instances).await;
        let Some(old) = &mut self.running else {
            return Ok(next.collect(true, &mut self.replay).await);
        };
        next.state.inherit(&mut old.version.state);
        let mut replay = self.replay.clone();
        let first = next.collect(true, &mut replay).await;
        match first.live {
            Err(failure) if old_works && is_new_code => {
                old.version.state.reclaim(&mut next.state);
                // If it was waiting for a new instance, its last call has given it one.
                old.restart_at = old.restart_at.map(|_| Instant::now());
                Err(failure)
            }
            _ => {
                self.replay = replay;
                Ok(first)
            }
        }
    }
}

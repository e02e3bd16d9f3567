//! How a source gets from the version that it runs to the one that it is assigned.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::Source;
use super::lifecycle::{Lifecycle, Running};
use crate::collect::plan::Assignment;
use crate::collect::plugin_host::Plugin;
use crate::collect::storage::StoredProgress;
use crate::collect::version::{Outcome, Version};
use crate::model::text::untrusted;
use crate::model::{Failure, Reason};
use crate::plugin::LoadError;
use crate::snapshot::Phase;
use crate::sys::schedule::Backoff;

/// Each attempt reads and hashes the file, which is too much to do at the shortest intervals.
const SHORTEST_RELOAD_WAIT: Duration = Duration::from_secs(1);

impl Source {
    pub(super) async fn reassign(&mut self, assignment: Assignment) {
        self.inbox.backlog.set_limit(assignment.spec.limits.backlog_bytes);
        self.assignment = assignment;
        self.load_backoff = Backoff::default();
        self.lifecycle.end_load();

        if let Some(Running { version, .. }) = self.lifecycle.running() {
            self.publisher.reconfigure(version, &self.assignment);
        }

        match &self.assignment.origin {
            _ if !self.assignment.spec.enabled => {
                self.publisher.run_nothing(&self.assignment, Phase::Disabled)
            }
            Err(why) => {
                self.publisher.fail_to_start(&self.assignment, Failure::new(Reason::Load, why))
            }
            Ok(_) => {
                if let Some(builtin) = self.assignment.idle_builtin
                    && !self.has_progress().await
                {
                    self.retire().await;
                    self.lifecycle = Lifecycle::Idle;
                    return self.publisher.idle(&self.assignment, builtin);
                }
                if matches!(self.publisher.state.phase, Phase::Disabled | Phase::Idle) {
                    self.publisher.run_nothing(&self.assignment, Phase::Starting);
                }
                return self.start_loading();
            }
        }
        // Its series are withdrawn first, as its last call may be slow.
        self.publisher.publish();
        self.retire().await;
    }

    /// Whether the assigned plugin has saved state or logged events to go on from.
    async fn has_progress(&mut self) -> bool {
        !self.stored.is_saved() || StoredProgress::exists(&self.writer, &self.assignment.spec).await
    }

    pub(super) fn start_loading(&mut self) {
        let Ok(origin) = self.assignment.origin.clone() else { return };
        let host = self.host.clone();
        let spec = self.assignment.spec.clone();
        tracing::debug!(source = %self.name(), "loads {}", untrusted::line(&origin.to_string()));
        let loading = tokio::spawn(async move { host.load(&origin, &spec).await });
        self.lifecycle.start_load(AbortOnDropHandle::new(loading));
    }

    pub(super) async fn take_over(&mut self, loaded: Result<Plugin, LoadError>) {
        self.lifecycle.end_load();
        // A version that never got through `init` is not worth falling back on.
        if self.lifecycle.running().is_some_and(|running| !running.version.has_started) {
            self.lifecycle.stop();
        }
        let (failure, is_worth_retrying) = match loaded {
            Err(error) => (Failure::new(Reason::Load, error.message), !error.is_permanent),
            Ok(plugin) => match self.swap_to(plugin).await {
                Ok(()) => return,
                Err(failure) => (failure.clone(), may_pass(&failure)),
            },
        };
        // A pin lets no other file run on, even if the pinned one is broken.
        let spec = &self.assignment.spec;
        if self.lifecycle.running().is_some_and(|old| !spec.pin.allows(&old.version.plugin.sha256))
        {
            self.retire().await;
        }
        match self.lifecycle.running() {
            Some(_) => self.publisher.refuse_swap(failure),
            None => self.publisher.fail_to_start(&self.assignment, failure),
        }
        if is_worth_retrying {
            let first_wait = self.assignment.spec.interval.max(SHORTEST_RELOAD_WAIT);
            self.lifecycle.postpone_load(Instant::now() + self.load_backoff.next_wait(first_wait));
        }
    }

    async fn swap_to(&mut self, plugin: Plugin) -> Result<(), Failure> {
        let spec = self.assignment.spec.clone();
        if let Some(Running { version, .. }) = self.lifecycle.running_mut()
            && (&version.plugin.sha256, &version.spec) == (&plugin.sha256, &spec)
        {
            // The file was only touched, or a change that failed has been undone.
            version.plugin = plugin;
            self.publisher.accept(version, &self.assignment);
            return Ok(());
        }

        let mut next = Version::new(self.context.clone(), plugin, spec);
        let first = self.hand_over(&mut next).await?;
        if self.lifecycle.running().is_some() {
            tracing::info!(source = %self.name(), sha256 = %next.plugin.sha256, "swapped");
        }
        self.publisher.accept(&next, &self.assignment);
        self.lifecycle.run(next);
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
                StoredProgress::load(&self.writer, &next.spec, self.inbox.backlog.clone());
            let mut files = loading.await.map_err(|why| Failure::new(Reason::Init, why))?;
            // A damaged file has been set aside, whether or not the swap goes through.
            for notice in files.notices.drain(..) {
                self.warn_of_lost_file(notice);
            }
            other_files = Some(files);
        }

        let mut may_fall_back = false;
        if let Some(old) = self.lifecycle.running() {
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
        progress.end_bisection();
        let first = next.collect(true, &mut progress).await;
        if let (Err(failure), true) = (&first.live, may_fall_back) {
            // If the old version's last call has given it an instance, its series come back now.
            if self.publisher.state.error().is_some() {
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

/// Whether a failure may come of something outside the plugin: a daemon that is down, or a busy
/// moment.
fn may_pass(failure: &Failure) -> bool {
    failure.is_shortage || matches!(failure.reason, Reason::Init | Reason::Error | Reason::Timeout)
}

//! One source's task. It alone calls the plugin, so calls never overlap, and no reader that hangs
//! up can cancel one.

mod intake;
mod lifecycle;
mod saving;
mod swap;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::SystemTime;

use lifecycle::{Lifecycle, Running};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::dispatcher::LONGEST_REFRESH;
use super::fairness;
use super::finished::FinishedRecords;
use super::inbox::{Delivery, Inbox};
use super::plan::Assignment;
use super::plugin_host::{Plugin, PluginHost};
use super::publisher::Publisher;
use super::storage::{FinishedLog, Flusher, StoredProgress, Writer};
use super::version::Outcome;
use crate::model::Failure;
use crate::model::text::untrusted;
use crate::plugin::LoadError;
use crate::sandbox::SourceContext;
use crate::snapshot::{Phase, Registry};
use crate::sys::disk::data_dir::DataDir;
use crate::sys::schedule::Backoff;

#[derive(Clone, PartialEq)]
pub enum Order {
    Run(Assignment),
    /// It is no longer configured, or the host is stopping.
    Stop,
}

pub struct Source {
    host: Arc<dyn PluginHost>,
    pub context: Arc<SourceContext>,
    pub inbox: Arc<Inbox>,
    publisher: Publisher,
    assignment: Assignment,
    lifecycle: Lifecycle,
    /// It outlasts versions, so that a mended plugin gets what a broken one took.
    stored: StoredProgress,
    finished_log: FinishedLog,
    writer: Writer,
    flusher: Flusher,
    /// Whether it would lose anything if the process ended now.
    pub has_unsaved: Arc<AtomicBool>,
    /// Warnings that wait for the next report.
    notices: Vec<String>,
    /// It spaces the attempts to load one assignment.
    load_backoff: Backoff,
}

/// The next thing that a source has to do, in order of precedence.
enum Task {
    Obey(Order),
    TakeOver(Result<Plugin, LoadError>),
    GiveUpInstance(Failure),
    /// Try the plugin on some of the batches that it may be failing on.
    Bisect {
        scheduled: bool,
    },
    /// A call, a load or the end of some finished records is due.
    MeetDeadline,
    Refresh,
    /// Collect early, as only that frees room for more events.
    CommitBacklog,
    /// A directory has appeared that the plugin wants to see while it is there.
    CallEarly,
    TakeEvents(Delivery),
    /// An idle built-in has got its first event.
    Wake,
}

impl Source {
    pub fn new(
        host: Arc<dyn PluginHost>,
        data_dir: Arc<DataDir>,
        registry: &Arc<Registry>,
        assignment: Assignment,
    ) -> Self {
        let spec = &assignment.spec;
        let context = SourceContext::new(&spec.name, assignment.current_grants(), None);
        let writer = Writer::new(data_dir, context.journal.clone());
        Self {
            finished_log: FinishedLog::new(&writer, &spec.name),
            publisher: Publisher::new(registry, &assignment, context.journal.clone()),
            inbox: Inbox::new(spec.limits.backlog_bytes, context.journal.clone()),
            host,
            context,
            assignment,
            lifecycle: Lifecycle::Stopped,
            stored: StoredProgress::default(),
            writer,
            flusher: Flusher::default(),
            has_unsaved: Arc::default(),
            notices: Vec::new(),
            load_backoff: Backoff::default(),
        }
    }

    pub fn first_order(&self) -> Order {
        Order::Run(self.assignment.clone())
    }

    pub async fn run(self, orders: watch::Receiver<Order>) {
        let context = self.context.clone();
        fairness::run(&context, self.live(orders)).await;
    }

    /// Returns once it has been told to stop, and has saved what it can.
    async fn live(mut self, mut orders: watch::Receiver<Order>) {
        orders.mark_changed();
        let mut finished = FinishedRecords::default();
        if let Some(notice) = self.finished_log.load(&self.writer, &mut finished).await {
            self.warn_of_lost_file(notice);
        }
        self.publisher.restore_finished(finished);
        loop {
            let before = self.lifecycle.name();
            match self.next_task(&mut orders).await {
                Task::Obey(Order::Stop) => return self.stop().await,
                Task::Obey(Order::Run(assignment)) => self.reassign(assignment).await,
                Task::TakeOver(loaded) => self.take_over(loaded).await,
                Task::GiveUpInstance(failure) => self.evict(failure),
                Task::Bisect { scheduled } => self.collect(scheduled).await,
                Task::MeetDeadline => self.meet_deadline().await,
                // Often the call that the reader wanted has just ended.
                Task::Refresh if !self.publisher.state.is_stale_at(Instant::now()) => continue,
                Task::Refresh if self.lifecycle.running().is_some_and(Running::awaits_reader) => {
                    self.tick().await;
                }
                Task::Refresh | Task::CommitBacklog | Task::CallEarly => self.collect(false).await,
                Task::Wake => self.start_loading(),
                Task::TakeEvents(delivery) => {
                    let has_changed = self.take_events(delivery).await;
                    if !has_changed {
                        continue;
                    }
                }
            }
            if before != self.lifecycle.name() {
                tracing::debug!(source = %self.name(), "was {before}, is {}", self.lifecycle.name());
            }
            self.publish();
        }
    }

    /// The name in a form that is fit for the log. It may be that of any file.
    fn name(&self) -> String {
        untrusted::name(self.publisher.state.name())
    }

    /// Logs it at once, as the source may never report, and shows it with the next report too.
    fn warn_of_lost_file(&mut self, notice: String) {
        self.publisher.log_warning(&notice);
        self.notices.push(notice);
    }

    async fn next_task(&mut self, orders: &mut watch::Receiver<Order>) -> Task {
        let next_call = self.lifecycle.running().map(Running::due);
        let deadlines = [next_call, self.lifecycle.next_load(), self.publisher.next_expiry()];
        let deadline = deadlines.into_iter().flatten().min();
        // However fast events come, they hold up no tick.
        let takes_events = self.can_take_events() && deadline.is_none_or(|at| Instant::now() < at);
        let is_idle = matches!(self.lifecycle, Lifecycle::Idle);
        let (running, load) = self.lifecycle.running_and_load();
        let progress = &self.stored.progress;
        let bisection = progress.bisection().filter(|_| running.is_some());
        let has_instance = running.as_ref().is_some_and(|running| running.version.has_instance());
        let is_backlog_high = has_instance && progress.bytes_since_call() >= self.inbox.commit_at();
        tokio::task::coop::consume_budget().await;
        tokio::select! {
            biased;
            changed = orders.changed() => {
                Task::Obey(changed.map_or(Order::Stop, |()| orders.borrow_and_update().clone()))
            }
            Some(loaded) = async { Some(load?.await) } => {
                let loaded = loaded.map_err(|panic| LoadError::permanent(panic.to_string()));
                Task::TakeOver(loaded.flatten())
            }
            Some(failure) = async { Some(running?.version.evicted().await) } => {
                Task::GiveUpInstance(failure)
            }
            Some(step) = std::future::ready(bisection) => Task::Bisect { scheduled: step.scheduled },
            Some(()) = async { sleep_until(deadline?).await; Some(()) } => Task::MeetDeadline,
            () = self.inbox.refresh_wanted.notified() => Task::Refresh,
            () = std::future::ready(()), if is_backlog_high => Task::CommitBacklog,
            () = self.context.early_call.notified(), if has_instance => Task::CallEarly,
            delivery = self.inbox.next(), if takes_events => Task::TakeEvents(delivery),
            () = self.inbox.wait_for_a_batch(), if is_idle => Task::Wake,
        }
    }

    /// Finished records expire when the source next publishes, which follows this.
    async fn meet_deadline(&mut self) {
        let now = Instant::now();
        if self.lifecycle.next_load().is_some_and(|at| at <= now) {
            self.start_loading();
        }
        if self.lifecycle.running().is_some_and(|running| running.due() <= now) {
            self.tick().await;
        }
    }

    /// Makes a scheduled call.
    async fn tick(&mut self) {
        let missed_before = self.lifecycle.running_mut().map_or(0, Running::take_tick);
        self.collect(true).await;

        let missed_during = self.lifecycle.running_mut().map_or(0, Running::skip_past_ticks);
        self.publisher.state.cost.missed_ticks += missed_before + missed_during;
    }

    async fn collect(&mut self, scheduled: bool) {
        if let Some(running) = self.lifecycle.running_mut() {
            let outcome = running.version.collect(scheduled, &mut self.stored.progress).await;
            self.record(outcome).await;
        }
    }

    /// Saves what came of a call. Only then may it be published, or a crash could set back a
    /// counter that has been served.
    async fn record(&mut self, outcome: Outcome) {
        let Some(running) = self.lifecycle.running_mut() else { return };
        let outcome = match outcome {
            // The next step of the bisection follows at once, and tells whether the plugin is at
            // fault.
            Outcome { live: Err(failure), finished, .. }
                if self.stored.progress.bisection().is_some() =>
            {
                self.publisher.count_passing_failure(failure);
                self.publisher.retain(finished);
                self.save().await;
                return;
            }
            outcome => outcome,
        };
        running.plan_next_call();
        let keeps_next_tick = self.context.keeps_next_tick.swap(false, Relaxed);
        // A reader does not wait for a slow call, and would get the report of its last visit.
        if running.version.spec.ticks_may_wait
            && !keeps_next_tick
            && outcome.duration < LONGEST_REFRESH
            && self.inbox.readers.are_regular(Instant::now())
        {
            running.leave_tick_to_reader();
        }
        self.publisher.record(&running.version, outcome);
        let mut warnings = self.save().await;
        warnings.append(&mut self.notices);
        self.publisher.warn(warnings);
    }

    fn evict(&mut self, failure: Failure) {
        if let Some(running) = self.lifecycle.running_mut() {
            running.version.drop_instance();
            running.plan_next_call();
            self.stored.progress.end_bisection();
            self.publisher.lose_instance(failure);
        }
    }

    fn publish(&mut self) {
        self.inbox.set_closed(self.rejection());
        // The phase is still `Idle` while an event has the plugin loaded, so that wait counts too.
        self.inbox.set_waking(self.publisher.state.phase == Phase::Idle);
        self.publisher.lose_events(std::mem::take(&mut self.stored.progress.losses));
        let is_failed = matches!(self.publisher.state.phase, Phase::Failed(_));
        let next_call = self.lifecycle.running().map(Running::due).filter(|_| is_failed);
        let retry = next_call.into_iter().chain(self.lifecycle.next_load()).min();
        self.publisher.state.next_retry =
            retry.map(|at| SystemTime::now() + at.saturating_duration_since(Instant::now()));
        self.publisher.publish();
    }
}

//! One source's task. It alone calls the plugin, so calls never overlap, and no reader that hangs
//! up can cancel one.

mod intake;
mod saving;
mod swap;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::SystemTime;

use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};
use tokio_util::task::AbortOnDropHandle;

use super::finished::FinishedRecords;
use super::harmful::HarmfulBatches;
use super::ledger::Ledger;
use super::plan::Assignment;
use super::storage::{FinishedLog, Flusher, StoredProgress, Writer};
use super::version::{Outcome, Version};
use super::{Services, fairness};
use crate::disk::data_dir::DataDir;
use crate::sandbox::{Failure, LoadError, Plugin, Tenant};
use crate::schedule::{Backoff, Schedule};
use crate::snapshot::{Board, Phase};

#[derive(Clone, PartialEq)]
pub enum Order {
    Run(Assignment),
    /// It is no longer configured, or the host is stopping.
    Stop,
}

pub struct Source {
    services: Arc<Services>,
    pub tenant: Arc<Tenant>,
    ledger: Ledger,
    assignment: Assignment,
    running: Option<Running>,
    /// It outlasts versions, so that a mended plugin gets what a broken one took.
    stored: StoredProgress,
    finished_log: FinishedLog,
    writer: Writer,
    flusher: Flusher,
    /// Whether it would lose anything if the process ended now.
    pub has_unsaved: Arc<AtomicBool>,
    /// Warnings that wait for the next report.
    notices: Vec<String>,
    /// The assigned plugin, while it is read and compiled. The running version carries on
    /// meanwhile.
    loading: Option<AbortOnDropHandle<Result<Arc<Plugin>, LoadError>>>,
    /// When to try again an assignment that failed for a reason that may pass.
    reload_at: Option<Instant>,
    reload_backoff: Backoff,
}

struct Running {
    version: Version,
    schedule: Schedule,
    /// When it gets a new instance, having lost its last.
    restart_at: Option<Instant>,
    backoff: Backoff,
    harmful: HarmfulBatches,
}

impl Running {
    fn new(version: Version) -> Self {
        Self {
            schedule: Schedule::new(&version.spec.name, version.spec.interval, Instant::now()),
            version,
            restart_at: None,
            backoff: Backoff::default(),
            harmful: HarmfulBatches::default(),
        }
    }

    fn due(&self) -> Instant {
        self.restart_at.unwrap_or(self.schedule.next())
    }

    /// Follows each call. A version that has lost its instance gets a new one after a backoff.
    fn plan_next_instance(&mut self) {
        if self.version.has_instance() {
            self.restart_at = None;
            self.backoff = Backoff::default();
            return;
        }
        let wait = self.backoff.next_wait(self.version.spec.interval);
        self.restart_at = Some(Instant::now() + wait);
    }
}

impl Source {
    pub fn new(
        services: Arc<Services>,
        data_dir: Arc<DataDir>,
        board: &Arc<Board>,
        assignment: Assignment,
    ) -> Self {
        let spec = &assignment.spec;
        let tenant = Tenant::new(&spec.name, assignment.ceiling(), None);
        let writer = Writer::new(data_dir, tenant.journal.clone());
        Self {
            finished_log: FinishedLog::new(&writer, &spec.name),
            ledger: Ledger::new(board, &assignment, tenant.journal.clone()),
            services,
            tenant,
            assignment,
            running: None,
            stored: StoredProgress::default(),
            writer,
            flusher: Flusher::default(),
            has_unsaved: Arc::default(),
            notices: Vec::new(),
            loading: None,
            reload_at: None,
            reload_backoff: Backoff::default(),
        }
    }

    pub fn first_order(&self) -> Order {
        Order::Run(self.assignment.clone())
    }

    pub async fn run(mut self, mut orders: watch::Receiver<Order>) {
        let tenant = self.tenant.clone();
        orders.mark_changed();
        let mut finished = FinishedRecords::default();
        if let Some(notice) = self.finished_log.load(&mut finished).await {
            self.warn_of_lost_file(notice);
        }
        self.ledger.restore_finished(finished);
        fairness::run(&tenant, async { while self.step(&mut orders).await {} }).await;
    }

    /// Logs it at once, as the source may never report, and shows it with the next report too.
    fn warn_of_lost_file(&mut self, notice: String) {
        self.ledger.log_warning(&notice);
        self.notices.push(notice);
    }

    /// Waits for the next thing to do, and does it. Returns false when the source has ended.
    async fn step(&mut self, orders: &mut watch::Receiver<Order>) -> bool {
        let due = self.running.as_ref().map(Running::due);
        let alarm = [due, self.reload_at, self.ledger.next_expiry()].into_iter().flatten().min();
        // However fast events come, they hold up no tick.
        let takes_events = self.can_take_events() && alarm.is_none_or(|at| Instant::now() < at);
        let inbox = self.inbox().clone();
        let progress = &self.stored.progress;
        let search = progress.search().filter(|_| self.running.is_some());
        let search_step = search.map(|search| search.scheduled);
        let is_backlog_high = self.running.as_ref().is_some_and(|running| {
            running.version.has_instance() && progress.bytes_since_call() >= inbox.commit_at()
        });
        tokio::task::coop::consume_budget().await;
        tokio::select! {
            biased;
            changed = orders.changed() => {
                let order = changed.map_or(Order::Stop, |()| orders.borrow_and_update().clone());
                let Order::Run(assignment) = order else {
                    self.stop().await;
                    return false;
                };
                self.reassign(assignment).await;
            }
            Some(loaded) = async { Some(self.loading.as_mut()?.await) } => {
                self.loading = None;
                let loaded = loaded.map_err(|panic| LoadError::permanent(panic.to_string()));
                self.take_over(loaded.flatten()).await;
            }
            Some(failure) = async { Some(self.running.as_mut()?.version.evicted().await) } => {
                self.evict(failure);
            }
            Some(scheduled) = std::future::ready(search_step) => self.collect(scheduled).await,
            Some(()) = async { sleep_until(alarm?).await; Some(()) } => self.on_alarm().await,
            () = self.ledger.state.wanted.notified() => {
                // Often the call that the reader wanted has just ended.
                if !self.ledger.state.is_stale_at(Instant::now()) {
                    return true;
                }
                self.collect(false).await;
            }
            () = std::future::ready(()), if is_backlog_high => self.collect(false).await,
            delivery = inbox.next(), if takes_events => {
                // Otherwise nothing that is served has changed.
                if !self.take_events(delivery).await {
                    return true;
                }
            }
        }
        self.publish();
        true
    }

    async fn on_alarm(&mut self) {
        let now = Instant::now();
        if self.reload_at.take_if(|at| *at <= now).is_some() {
            self.start_loading();
        }
        let Some(running) = self.running.as_mut().filter(|running| running.due() <= now) else {
            return;
        };
        // Ticks that pass during a backoff are not missed: none was meant to be taken.
        let was_waiting = running.restart_at.is_some();
        let overdue = running.schedule.skip_to(now).saturating_sub(1);
        self.collect(true).await;

        let Some(running) = &mut self.running else { return };
        let overrun = running.schedule.skip_to(Instant::now());
        self.ledger.state.cost.missed_ticks += overrun + if was_waiting { 0 } else { overdue };
    }

    async fn collect(&mut self, scheduled: bool) {
        if let Some(running) = &mut self.running {
            let outcome = running.version.collect(scheduled, &mut self.stored.progress).await;
            self.record(outcome).await;
        }
    }

    /// Saves what came of a call. Only then may it be published, or a crash could set back a counter
    /// that has been served.
    async fn record(&mut self, outcome: Outcome) {
        let Some(running) = &mut self.running else { return };
        let outcome = match outcome {
            // The next step of the search follows at once, and tells whether the plugin is at fault.
            Outcome { live: Err(failure), finished, .. }
                if self.stored.progress.search().is_some() =>
            {
                self.ledger.count_passing_failure(failure);
                self.ledger.retain(finished);
                self.save().await;
                return;
            }
            outcome => outcome,
        };
        running.plan_next_instance();
        self.ledger.record(&running.version, outcome);
        let mut warnings = self.save().await;
        warnings.append(&mut self.notices);
        self.ledger.warn(warnings);
    }

    fn evict(&mut self, failure: Failure) {
        if let Some(running) = &mut self.running {
            running.version.drop_instance();
            running.plan_next_instance();
            self.stored.progress.end_search();
            self.ledger.lose_instance(failure);
        }
    }

    fn publish(&mut self) {
        self.inbox().set_closed(self.rejection());
        self.ledger.lose_events(std::mem::take(&mut self.stored.progress.losses));
        let is_failed = matches!(self.ledger.state.phase, Phase::Failed(_));
        let next_call = self.running.as_ref().map(Running::due).filter(|_| is_failed);
        let retry = next_call.into_iter().chain(self.reload_at).min();
        self.ledger.state.next_retry =
            retry.map(|at| SystemTime::now() + at.saturating_duration_since(Instant::now()));
        self.ledger.publish();
    }
}

//! Keeps a source's status, costs and finished records, and publishes them to the registry.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::time::Instant;

use super::finished::FinishedRecords;
use super::plan::Assignment;
use super::plugin_host::Plugin;
use super::progress::Loss;
use super::status_log::StatusLog;
use super::version::{Outcome, Version};
use crate::config::Manifest;
use crate::config::manifest::Offer;
use crate::model::builtins::{Builtin, WakesOn};
use crate::model::journal::Journal;
use crate::model::rates::{Meter, Moment, Trail};
use crate::model::report::{Family, Report};
use crate::model::{Failure, Reason};
use crate::snapshot::{Needs, Part, PastFailure, Phase, Registration, Registry, SourceState};
use crate::sys::allocator;
use crate::sys::process::steady_seconds;

const RECENT_FAILURES: usize = 10;

pub struct Publisher {
    pub state: SourceState,
    registration: Registration,
    registry: Arc<Registry>,
    finished: FinishedRecords,
    /// It starts over whenever the counters may have, as one can pass its old value unseen.
    meter: Meter,
    /// Whether there has been a call since it last published.
    was_called: bool,
    report_warnings: Vec<String>,
    /// Why the version that is running is not the one that is assigned.
    swap_error: Option<String>,
    status_log: StatusLog,
}

impl Publisher {
    pub fn new(registry: &Arc<Registry>, assignment: &Assignment, journal: Arc<Journal>) -> Self {
        let mut state = SourceState::new(assignment.spec.clone(), journal);
        state.is_builtin = assignment.is_builtin();
        Self {
            registration: registry.add(state.clone()),
            registry: registry.clone(),
            state,
            finished: FinishedRecords::default(),
            meter: Meter::default(),
            was_called: false,
            report_warnings: Vec::new(),
            swap_error: None,
            status_log: StatusLog::new(),
        }
    }

    /// Notes that no version is running.
    pub fn run_nothing(&mut self, assignment: &Assignment, phase: Phase) {
        self.withdraw(phase);
        let state = &mut self.state;
        state.spec = assignment.spec.clone();
        state.is_builtin = assignment.is_builtin();
        state.configured = assignment.spec.clone();
        state.sha256 = None;
        state.info = None;
        state.manifest = None;
        state.needs = None;
        state.called_at = None;
        state.cost.memory_bytes = 0;
        state.trail = None;
        self.report_warnings = Vec::new();
        self.swap_error = None;
    }

    /// Notes that the built-in has nothing to do, and tells of it what is known without loading it.
    pub fn idle(&mut self, assignment: &Assignment, builtin: &Builtin) {
        self.run_nothing(assignment, Phase::Idle);
        self.state.sha256 = builtin.sha256().map(String::from);
        self.state.manifest = Some(Manifest::of_builtin(builtin).clone());
        self.state.takes_events = builtin.wakes_on == WakesOn::ConfigOrEvents;
    }

    /// Notes that no version is running, because the assigned one failed.
    pub fn fail_to_start(&mut self, assignment: &Assignment, failure: Failure) {
        self.run_nothing(assignment, Phase::Failed(failure.message.clone()));
        self.count_failure(failure);
    }

    /// Notes that the old version runs on, because the assigned one failed.
    pub fn refuse_swap(&mut self, failure: Failure) {
        let config =
            if self.state.spec == self.state.configured { "" } else { " under its old config" };
        let why = &failure.message;
        self.swap_error =
            Some(format!("the previous version runs on{config}, as its replacement failed: {why}"));
        self.count_failure(failure);
    }

    /// Notes that this version is the assigned one.
    pub fn accept(&mut self, version: &Version, assignment: &Assignment) {
        self.state.spec = version.spec.clone();
        self.state.manifest.clone_from(&version.plugin.manifest);
        self.state.is_builtin = version.plugin.origin.is_builtin();
        self.state.sha256 = Some(version.plugin.sha256.clone());
        self.state.info.clone_from(&version.info);
        self.state.takes_events = version.plugin.takes_events;
        self.swap_error = None;
        self.reconfigure(version, assignment);
    }

    /// Notes what the config now gives the version that is running, and what that leaves it lacking.
    pub fn reconfigure(&mut self, version: &Version, assignment: &Assignment) {
        let Plugin { origin, manifest, .. } = &version.plugin;
        let configured = assignment.spec_for(origin);
        // A built-in lacks only what the operator has taken from it on purpose.
        let manifest = manifest.as_ref().filter(|_| !origin.is_builtin());
        let offer = manifest.map(|manifest| Offer::new(manifest, configured));
        let offer = offer
            .map(|offer| if configured.ignores_requests { offer.only_missing() } else { offer });
        let needs = |offer| Arc::new(Needs::new(offer, assignment.install_command.as_deref()));
        self.state.needs = offer.filter(Offer::is_needed).map(needs);
        self.state.configured = configured.clone();
    }

    pub fn record(&mut self, version: &Version, outcome: Outcome) {
        let state = &mut self.state;
        state.info.clone_from(&version.info);
        state.called_at = version.has_instance().then(Instant::now);
        state.cost.collections += 1;
        state.cost.duration = Some(outcome.duration);
        state.cost.memory_bytes = version.memory_bytes();
        self.report_warnings = outcome.warnings;
        self.was_called = true;
        if outcome.is_first {
            self.meter = Meter::default();
        }
        match outcome.live {
            Ok(report) => {
                let moment = Moment { at: outcome.read_at, interval: version.spec.interval };
                let rates = self.meter.read(&report, moment);
                state.phase = Phase::Running;
                state.live = Some(Part::with_rates(report, rates));
                state.collected_at = Some(SystemTime::now());
                state.withdrawn_names = Arc::default();
            }
            Err(failure) => self.fail(failure),
        }
        self.retain(outcome.finished);
    }

    pub fn fail(&mut self, failure: Failure) {
        self.withdraw(Phase::Failed(failure.message.clone()));
        self.count_failure(failure);
    }

    /// Adds to the warnings of the last report.
    pub fn warn(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            if !self.report_warnings.contains(&warning) {
                self.report_warnings.push(warning);
            }
        }
    }

    pub fn log_warning(&mut self, warning: &str) {
        self.status_log.warn_now(&self.state, warning);
    }

    /// Stops serving the live series, so that no stale value passes as fresh.
    fn withdraw(&mut self, phase: Phase) {
        self.meter = Meter::default();
        let state = &mut self.state;
        if let Some(live) = state.live.take() {
            let families = live.report.layout.families.iter();
            state.withdrawn_names = families.flat_map(Family::names).map(Cow::into_owned).collect();
        }
        if matches!(phase, Phase::Disabled | Phase::Idle) {
            state.withdrawn_names = Arc::default();
        }
        state.phase = phase;
    }

    /// A failure that costs no series, as a new instance follows at once.
    pub fn count_passing_failure(&mut self, failure: Failure) {
        self.meter = Meter::default();
        self.status_log.passing_failure(&self.state, &failure.message);
        self.count_failure(failure);
    }

    /// Notes that the instance was lost between collections.
    pub fn lose_instance(&mut self, failure: Failure) {
        self.state.called_at = None;
        self.state.cost.memory_bytes = 0;
        self.report_warnings.clear();
        self.fail(failure);
    }

    pub fn lose_events(&mut self, losses: Vec<Loss>) {
        let Some(Loss { why, .. }) = losses.first() else { return };
        let events: u64 = losses.iter().map(|loss| loss.events).sum();
        let failure = Failure::new(Reason::Error, format!("lost {events} events, as {why}"));
        tracing::warn!(source = %self.state.name(), "{}", failure.message);
        self.state.cost.lost_events += events;
        self.remember(failure);
    }

    /// Takes what lasts of an outgoing version's last call. Its live series would be outdated at
    /// once.
    pub fn record_last(&mut self, outcome: Outcome) {
        if let Err(failure) = outcome.live {
            self.count_failure(failure);
        }
        self.retain(outcome.finished);
    }

    /// Serves finished records for `retain`. Past their cap, the oldest go first.
    pub fn retain(&mut self, finished: Report) {
        if finished.values.is_empty() {
            return;
        }
        self.finished.add(finished, SystemTime::now());
        if self.finished.limit_to(self.state.spec.rules.max_finished_series) {
            self.report_warnings
                .push("finished records were dropped early; raise max-finished-series".into());
        }
    }

    pub fn finished(&self) -> &FinishedRecords {
        &self.finished
    }

    /// Takes up the records that were stored before a restart.
    pub fn restore_finished(&mut self, mut finished: FinishedRecords) {
        finished.limit_to(self.state.spec.rules.max_finished_series);
        self.finished = finished;
    }

    /// When the oldest finished record is due to go.
    pub fn next_expiry(&self) -> Option<Instant> {
        self.finished.next_expiry(self.state.spec.retain)
    }

    fn count_failure(&mut self, failure: Failure) {
        self.state.cost.failures[failure.reason as usize] += 1;
        self.remember(failure);
    }

    fn remember(&mut self, failure: Failure) {
        let recent = &mut self.state.recent_failures;
        recent.retain(|past| past.failure != failure);
        recent.insert(0, PastFailure { at: SystemTime::now(), failure });
        recent.truncate(RECENT_FAILURES);
    }

    pub fn publish(&mut self) {
        self.finished.expire(self.state.spec.retain);
        let finished = self.finished.newest_first().iter();
        self.state.finished = finished.map(|report| report.part.clone()).collect();
        self.state.warnings =
            self.swap_error.iter().chain(&self.report_warnings).cloned().collect();
        if std::mem::take(&mut self.was_called) {
            let moment = Moment { at: steady_seconds(), interval: self.state.spec.interval };
            let tally = self.state.tally();
            Trail::extend(&mut self.state.trail, tally, moment);
        }
        self.status_log.catch_up(&self.state, Instant::now());
        self.registration.publish(self.state.clone());
        allocator::note_load(self.registry.weight());
    }
}

impl Drop for Publisher {
    /// Should a bug end the source's task, its last values must not go on passing as fresh.
    fn drop(&mut self) {
        if std::thread::panicking() {
            let error =
                "a fault in gaugebox stopped this source; restart gaugebox, and report its log";
            self.state.phase = Phase::Failed(error.into());
            self.state.live = None;
            self.state.called_at = None;
            self.registration.publish(self.state.clone());
        }
    }
}

//! One plugin under one spec: the thing that a swap replaces.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::Services;
use super::progress::Progress;
use crate::config::SourceSpec;
use crate::events::Event;
use crate::plugins::names;
use crate::report::{RawReport, Report, Validated, Validator};
use crate::sandbox::{Failure, Instance, Plugin, PluginInfo, Reason, Tenant};

/// A smaller instance is not worth replacing for its memory.
const RECLAIM_FROM_BYTES: usize = 3 << 19;

/// A report, and any state that was saved for it.
type Returned = Result<(RawReport, Option<Bytes>), Failure>;

pub struct Version {
    pub plugin: Arc<Plugin>,
    pub spec: Arc<SourceSpec>,
    /// Known once `init` has succeeded. A plain program has none.
    pub info: Option<PluginInfo>,
    /// Whether it has ever got as far as having an instance.
    pub has_started: bool,
    services: Arc<Services>,
    tenant: Arc<Tenant>,
    instance: Option<Instance>,
    /// The most series that the instance has reported at once.
    peak_series: usize,
    validator: Validator,
}

/// What came of one call.
pub struct Outcome {
    pub live: Result<Report, Failure>,
    /// These are served even if the rest is refused, as they will not be reported again.
    pub finished: Report,
    pub warnings: Vec<String>,
    pub duration: Duration,
}

impl Version {
    pub fn new(
        services: Arc<Services>,
        tenant: Arc<Tenant>,
        plugin: Arc<Plugin>,
        spec: Arc<SourceSpec>,
    ) -> Self {
        Self {
            validator: Validator::new(&spec.rules, names::names_of(&spec.plugin)),
            plugin,
            spec,
            info: None,
            has_started: false,
            services,
            tenant,
            instance: None,
            peak_series: 0,
        }
    }

    /// False before the first call, and after a trap or a timeout.
    pub fn has_instance(&self) -> bool {
        self.instance.is_some()
    }

    pub fn drop_instance(&mut self) {
        self.instance = None;
    }

    /// Ends when the instance has to give up its memory.
    pub async fn evicted(&mut self) -> Failure {
        match &mut self.instance {
            Some(instance) => instance.evicted().await,
            None => std::future::pending().await,
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.instance.as_ref().map_or(0, Instance::memory_bytes)
    }

    /// Runs `init` in an instance that is then thrown away, with whatever it saved.
    pub async fn try_init(&mut self, progress: &Progress) -> Result<(), Failure> {
        self.start(progress).await.map(drop)
    }

    async fn start(&mut self, progress: &Progress) -> Result<Instance, Failure> {
        let state = progress.checkpoint.state.clone();
        let sandbox = &self.services.sandbox;
        let (instance, info) =
            Instance::start(sandbox, &self.tenant, &self.plugin, &self.spec, state).await?;
        self.info = info;
        self.has_started = true;
        self.peak_series = 0;
        Ok(instance)
    }

    /// The inner error is the plugin's reason for taking none of the batch.
    pub async fn on_events(&mut self, batch: &[Event]) -> Result<Result<(), String>, Failure> {
        let mut instance =
            self.instance.take().ok_or(Failure::new(Reason::Trap, "it has no instance"))?;
        let verdict = instance.on_events(batch).await?;
        self.instance = Some(instance);
        Ok(verdict)
    }

    /// Calls the plugin, starting an instance and replaying events to it if there is none. Nothing
    /// is stored: the caller saves `progress` before it serves the report.
    pub async fn collect(&mut self, scheduled: bool, progress: &mut Progress) -> Outcome {
        let started = Instant::now();
        let (live, finished, warnings) = match self.report(scheduled, progress).await {
            Ok(Validated { live, finished, warnings }) => {
                (live.map_err(|why| Failure::new(Reason::Series, why)), finished, warnings)
            }
            Err(failure) => (Err(failure), Report::default(), Vec::new()),
        };
        Outcome { live, finished, warnings, duration: started.elapsed() }
    }

    async fn report(
        &mut self,
        scheduled: bool,
        progress: &mut Progress,
    ) -> Result<Validated, Failure> {
        let (raw, saved) = self.call(scheduled, progress).await.inspect_err(|failure| {
            if failure.is_shortage {
                progress.end_search();
            } else if !self.has_instance() {
                progress.suspect_given(&failure.message, scheduled);
            }
        })?;
        progress.commit(saved);
        self.tenant.forget_eviction();

        let validated = self.validator.validate(raw, &self.spec.rules);
        if let Ok(live) = &validated.live {
            self.reclaim_memory(live.size.series + validated.finished.size.series, progress).await;
        }
        Ok(validated)
    }

    /// The instance is kept after a report, and after an error that no batch is suspected of.
    async fn call(&mut self, scheduled: bool, progress: &mut Progress) -> Returned {
        // A plugin may fail on any second call, so only a first call tells against a batch.
        let is_searching = progress.search().is_some();
        let kept = self.instance.take().filter(|_| !is_searching);
        progress.start_call(kept.is_none());
        let mut instance = match kept {
            Some(instance) => instance,
            None => self.start(progress).await?,
        };

        let mut returned = replay_and_get_metrics(&mut instance, progress, scheduled).await;
        let mut suspects_a_batch = is_searching;
        if is_error(&returned) && !is_searching && progress.has_given_any() {
            // As a rule an error comes of something outside, and the instance is worth keeping. Its
            // events are suspected only if it goes on failing where one without them works.
            suspects_a_batch = self.works_without_events(scheduled, progress).await;
            if suspects_a_batch {
                returned = instance.get_metrics(scheduled).await;
            }
        }
        if returned.is_ok() || (is_error(&returned) && !suspects_a_batch) {
            self.instance = Some(instance);
        }
        returned
    }

    async fn works_without_events(&mut self, scheduled: bool, progress: &Progress) -> bool {
        let Ok(mut instance) = self.start(progress).await else { return false };
        instance.get_metrics(scheduled).await.is_ok()
    }

    /// WebAssembly memory never shrinks, so only a new instance gives back what a burst took.
    async fn reclaim_memory(&mut self, series: usize, progress: &Progress) {
        self.peak_series = self.peak_series.max(series);
        if self.spec.reclaim_memory
            && series * 4 < self.peak_series
            && self.memory_bytes() >= RECLAIM_FROM_BYTES
            && let Ok(instance) = self.start(progress).await
        {
            self.instance = Some(instance);
        }
    }
}

/// Whether the plugin itself returned an error, which leaves its instance sound.
fn is_error(returned: &Returned) -> bool {
    matches!(returned, Err(failure) if failure.reason == Reason::Error)
}

async fn replay_and_get_metrics(
    instance: &mut Instance,
    progress: &mut Progress,
    scheduled: bool,
) -> Returned {
    while let Some(batch) = progress.next_to_give() {
        if let Err(why) = instance.on_events(&batch.events).await? {
            progress.drop_last_given(format!("a new instance refused them: {why}"));
        }
        tokio::task::coop::consume_budget().await;
    }
    instance.get_metrics(scheduled).await
}

//! One plugin under one spec: the thing that a swap replaces.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::plugin_host::{Instance, Plugin, Returned};
use super::progress::Progress;
use super::secret_config::SecretConfig;
use crate::config::SourceSpec;
use crate::model::builtins::names;
use crate::model::events::{Event, Verdict};
use crate::model::report::{Report, Validated, Validator};
use crate::model::{Failure, PluginInfo, Reason};
use crate::sandbox::SourceContext;
use crate::sys::process::steady_seconds;

/// A smaller instance is not worth replacing for its memory.
const RECLAIM_FROM_BYTES: usize = 3 << 19;

pub struct Version {
    pub plugin: Plugin,
    pub spec: Arc<SourceSpec>,
    /// It is known once `init` has succeeded. A plain program has none.
    pub info: Option<PluginInfo>,
    /// Whether it has ever got as far as having an instance.
    pub has_started: bool,
    context: Arc<SourceContext>,
    secrets: Option<SecretConfig>,
    instance: Option<Box<dyn Instance>>,
    /// The most series that the instance has reported at once.
    peak_series: usize,
    validator: Validator,
    /// The timing of the latest call.
    timing: Timing,
}

/// What came of one call.
pub struct Outcome {
    pub live: Result<Report, Failure>,
    /// These are served even if the rest is refused, as they will not be reported again.
    pub finished: Report,
    pub warnings: Vec<String>,
    pub duration: Duration,
    pub timing: Timing,
}

/// What rates need to know of a call of `get-metrics`.
#[derive(Clone, Copy, Default)]
pub struct Timing {
    /// When the plugin read its counters, by [`steady_seconds`]. The middle of the call is the best
    /// guess.
    pub read_at: f64,
    /// Whether the call needed a new instance, whose counters may have started over.
    pub is_first: bool,
}

impl Version {
    pub fn new(context: Arc<SourceContext>, plugin: Plugin, spec: Arc<SourceSpec>) -> Self {
        let declared = plugin.manifest.as_ref().map(|manifest| manifest.metrics.clone());
        let expected = names::names_of(&spec.plugin);
        Self {
            validator: Validator::new(spec.rules.clone(), expected, declared.unwrap_or_default()),
            secrets: SecretConfig::new(&spec.secret_files),
            plugin,
            spec,
            info: None,
            has_started: false,
            context,
            instance: None,
            peak_series: 0,
            timing: Timing::default(),
        }
    }

    /// It has none before the first call, and after a trap or a timeout.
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
        self.instance.as_ref().map_or(0, |instance| instance.memory_bytes())
    }

    /// Runs `init` in an instance that is then thrown away, with whatever it saved.
    pub async fn try_init(&mut self, progress: &Progress) -> Result<(), Failure> {
        self.refresh_secrets().await;
        self.start(progress).await.map(drop)
    }

    /// Starts the instance ahead of its first call, so that it can be given events.
    pub async fn init(&mut self, progress: &Progress) -> Result<(), Failure> {
        self.refresh_secrets().await;
        self.instance = Some(self.start(progress).await?);
        Ok(())
    }

    /// An instance gets its config only once, so a new secret takes a new instance.
    async fn refresh_secrets(&mut self) {
        if let Some(secrets) = &mut self.secrets
            && secrets.refresh().await
        {
            self.instance = None;
        }
    }

    /// The spec with the secrets and the manifest's defaults in its config.
    fn complete_spec(&self) -> Result<SourceSpec, String> {
        let spec = match &self.secrets {
            None => SourceSpec::clone(&self.spec),
            Some(SecretConfig { texts: Some(texts), .. }) => self.spec.with_secrets(texts),
            Some(SecretConfig { fault, .. }) => return Err(fault.clone().unwrap_or_default()),
        };
        match &self.plugin.manifest {
            Some(manifest) => manifest.complete(spec).map_err(|error| error.to_string()),
            None => Ok(spec),
        }
    }

    async fn start(&mut self, progress: &Progress) -> Result<Box<dyn Instance>, Failure> {
        let state = progress.checkpoint.state.clone();
        tracing::debug!(
            source = %self.spec.name,
            "starts an instance, with {} bytes of state and {} uncommitted batches of events",
            state.as_ref().map_or(0, |state| state.len()),
            progress.batches().len(),
        );
        let spec = self.complete_spec().map_err(|why| Failure::new(Reason::Init, why))?;
        self.context.hide(&self.secrets.iter().flat_map(SecretConfig::secrets).collect::<Vec<_>>());
        let (instance, info) = self.plugin.code.start(&self.context, &spec, state).await?;
        self.info = info;
        self.has_started = true;
        self.peak_series = 0;
        Ok(instance)
    }

    pub async fn on_events(&mut self, batch: &[Event]) -> Result<Verdict, Failure> {
        let mut instance =
            self.instance.take().ok_or(Failure::new(Reason::Trap, "it has no instance"))?;
        let verdict = instance.on_events(batch).await?;
        self.instance = Some(instance);
        Ok(verdict)
    }

    /// Calls the plugin, starting an instance and redelivering events to it if there is none.
    /// Nothing is stored: the caller saves `progress` before it serves the report.
    pub async fn collect(&mut self, scheduled: bool, progress: &mut Progress) -> Outcome {
        let started = Instant::now();
        let (live, finished, warnings) = match self.report(scheduled, progress).await {
            Ok(Validated { live, finished, warnings }) => (live, finished, warnings),
            Err(failure) => (Err(failure), Report::default(), Vec::new()),
        };
        let duration = started.elapsed();
        let source = &self.spec.name;
        match &live {
            Ok(report) => {
                tracing::debug!(%source, scheduled, "collected {} series in {duration:.1?}", report.layout.size.series)
            }
            Err(failure) => {
                tracing::debug!(%source, scheduled, "failed after {duration:.1?}: {}", failure.message)
            }
        }
        Outcome { live, finished, warnings, duration, timing: self.timing }
    }

    async fn report(
        &mut self,
        scheduled: bool,
        progress: &mut Progress,
    ) -> Result<Validated, Failure> {
        self.refresh_secrets().await;
        let (mut raw, saved) = self.call(scheduled, progress).await.inspect_err(|failure| {
            if failure.is_shortage {
                progress.end_bisection();
            } else if !self.has_instance() {
                progress.suspect_given(&failure.message, scheduled);
            }
        })?;
        progress.commit(saved);
        self.context.forget_eviction();
        if let Some(secrets) = &self.secrets {
            secrets.hide_in_series(&mut raw);
            let stale = |why| format!("{why}; until then the plugin has what was read before");
            raw.warnings.splice(..0, secrets.fault.as_ref().map(stale));
        }

        let validated = self.validator.validate(raw);
        if let Ok(live) = &validated.live {
            let series = live.layout.size.series + validated.finished.layout.size.series;
            self.reclaim_memory(series, progress).await;
        }
        Ok(validated)
    }

    /// The instance is kept after a report, and after an error that no batch is suspected of.
    async fn call(&mut self, scheduled: bool, progress: &mut Progress) -> Returned {
        // A plugin may fail on any second call, so only a first call tells against a batch.
        let is_bisecting = progress.bisection().is_some();
        let kept = self.instance.take().filter(|_| !is_bisecting);
        progress.start_call(kept.is_none());
        self.timing.is_first = kept.is_none();
        let mut instance = match kept {
            Some(instance) => instance,
            None => self.start(progress).await?,
        };

        let mut returned = match redeliver(&mut *instance, progress).await {
            Ok(()) => self.get_metrics(&mut *instance, scheduled).await,
            Err(failure) => Err(failure),
        };
        let mut suspects_a_batch = is_bisecting;
        if is_error(&returned) && !is_bisecting && progress.has_given_any() {
            // As a rule an error comes of something outside, and the instance is worth keeping. Its
            // events are suspected only if it goes on failing where one without them works.
            suspects_a_batch = self.works_without_events(scheduled, progress).await;
            if suspects_a_batch {
                returned = self.get_metrics(&mut *instance, scheduled).await;
            }
        }
        if returned.is_ok() || (is_error(&returned) && !suspects_a_batch) {
            self.instance = Some(instance);
        }
        returned
    }

    async fn get_metrics(&mut self, instance: &mut dyn Instance, scheduled: bool) -> Returned {
        let started = steady_seconds();
        let returned = instance.get_metrics(scheduled).await;
        self.timing.read_at = started.midpoint(steady_seconds());
        returned
    }

    async fn works_without_events(&mut self, scheduled: bool, progress: &Progress) -> bool {
        let Ok(mut instance) = self.start(progress).await else { return false };
        self.context.is_on_trial.store(true, Relaxed);
        let works = instance.get_metrics(scheduled).await.is_ok();
        self.context.is_on_trial.store(false, Relaxed);
        works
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

async fn redeliver(instance: &mut dyn Instance, progress: &mut Progress) -> Result<(), Failure> {
    while let Some(batch) = progress.next_to_give() {
        if let Verdict::Refused(why) = instance.on_events(&batch.events).await? {
            progress.drop_last_given(format!("a new instance refused them: {why}"));
        }
        tokio::task::coop::consume_budget().await;
    }
    Ok(())
}

//! One plugin under one spec: the thing that a swap replaces.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::time::Instant;

use super::Services;
use super::replay::Replay;
use super::state::SavedState;
use crate::config::SourceSpec;
use crate::events::Event;
use crate::report::{RawReport, Report, Validated, Validator};
use crate::sandbox::{Failure, Instance, Plugin, PluginInfo, Reason, Tenant};

/// A smaller instance is not worth replacing for its memory.
const RECLAIM_FROM_BYTES: usize = 3 << 19;

pub struct Version {
    pub plugin: Arc<Plugin>,
    pub spec: Arc<SourceSpec>,
    /// Known once `init` has succeeded. A plain program has none.
    pub info: Option<PluginInfo>,
    pub state: SavedState,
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
    pub async fn new(
        services: Arc<Services>,
        tenant: Arc<Tenant>,
        plugin: Arc<Plugin>,
        spec: Arc<SourceSpec>,
    ) -> Result<Self, Failure> {
        let state = SavedState::load(services.state_dir.as_deref(), &spec).await;
        let state = state.map_err(|why| Failure::new(Reason::Init, why))?;
        Ok(Self {
            plugin,
            spec,
            info: None,
            state,
            services,
            tenant,
            instance: None,
            peak_series: 0,
            validator: Validator::default(),
        })
    }

    /// False before the first call, and after a trap or a timeout.
    pub fn has_instance(&self) -> bool {
        self.instance.is_some()
    }

    pub fn memory_bytes(&self) -> usize {
        self.instance.as_ref().map_or(0, Instance::memory_bytes)
    }

    /// Runs `init` in an instance that is then thrown away, with whatever it saved.
    pub async fn try_init(&mut self) -> Result<(), Failure> {
        self.start().await.map(drop)
    }

    async fn start(&mut self) -> Result<Instance, Failure> {
        let (sandbox, state) = (&self.services.sandbox, self.state.bytes());
        let (instance, info) =
            Instance::start(sandbox, &self.tenant, &self.plugin, &self.spec, state).await?;
        (self.info, self.peak_series) = (info, 0);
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

    /// Calls the plugin, starting an instance and replaying events to it if there is none. State is
    /// committed before this returns.
    pub async fn collect(&mut self, scheduled: bool, replay: &mut Replay) -> Outcome {
        let started = Instant::now();
        let (live, finished, warnings) = match self.call(scheduled, replay).await {
            Ok(Validated { live, finished, warnings }) => {
                (live.map_err(|why| Failure::new(Reason::Series, why)), finished, warnings)
            }
            Err(failure) => (Err(failure), Report::default(), Vec::new()),
        };
        Outcome { live, finished, warnings, duration: started.elapsed() }
    }

    async fn call(&mut self, scheduled: bool, replay: &mut Replay) -> Result<Validated, Failure> {
        let mut instance = match self.instance.take() {
            Some(instance) => instance,
            None => {
                replay.start_instance(&self.spec.plugin);
                self.start().await?
            }
        };
        let is_replaying = replay.start_call();
        let returned = replay_and_get_metrics(&mut instance, replay, scheduled).await;
        let is_lost = returned.as_ref().is_err_and(|failure| failure.reason != Reason::Error);
        self.instance = (!is_lost).then_some(instance);
        let (raw, saved) = returned.inspect_err(|failure| {
            if is_replaying && is_lost {
                replay.blame(&failure.message);
            }
        })?;
        replay.commit();

        let mut validated = self.validator.validate(raw, &self.spec.rules);
        let committed =
            self.state.commit(saved, self.spec.limits.timeout, &self.tenant.journal).await;
        validated.warnings.extend(committed.err().into_iter().chain(self.state.notice.take()));
        if let Ok(live) = &validated.live {
            self.reclaim_memory(live.size.series + validated.finished.size.series).await;
        }
        Ok(validated)
    }

    /// WebAssembly memory never shrinks, so only a new instance gives back what a burst took.
    async fn reclaim_memory(&mut self, series: usize) {
        self.peak_series = self.peak_series.max(series);
        if self.spec.reclaim_memory
            && series * 4 < self.peak_series
            && self.memory_bytes() >= RECLAIM_FROM_BYTES
            && let Ok(instance) = self.start().await
        {
            self.instance = Some(instance);
        }
    }
}

async fn replay_and_get_metrics(
    instance: &mut Instance,
    replay: &mut Replay,
    scheduled: bool,
) -> Result<(RawReport, Option<Bytes>), Failure> {
    while let Some(batch) = replay.next() {
        if let Err(why) = instance.on_events(&batch.events).await? {
            replay.drop_last(format!("a new instance refused them: {why}"));
        }
        tokio::task::coop::consume_budget().await;
    }
    instance.get_metrics(scheduled).await
}

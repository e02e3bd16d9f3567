//! One plugin under one spec: the thing that a swap replaces.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Services;
use super::state::SavedState;
use crate::config::SourceSpec;
use crate::grants::Grants;
use crate::report::{Report, Validated, Validator};
use crate::sandbox::{Failure, Instance, Plugin, PluginInfo, Reason, Tenant};

/// A smaller instance is not worth replacing for its memory.
const RECLAIM_FROM_BYTES: usize = 3 << 19;

pub struct Version {
    pub plugin: Arc<Plugin>,
    pub spec: Arc<SourceSpec>,
    /// Known once `init` has succeeded.
    pub info: Option<PluginInfo>,
    pub state: SavedState,
    services: Arc<Services>,
    tenant: Tenant,
    instance: Option<Instance>,
    /// The most series that the instance has reported at once.
    peak_series: usize,
    ceiling: Option<Grants>,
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
        tenant: Tenant,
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
            ceiling: None,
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

    /// Takes away whatever `granted` does not include.
    pub fn restrict(&mut self, granted: &Grants) {
        self.ceiling = (*granted != self.spec.grants).then(|| granted.clone());
        if let Some(instance) = &mut self.instance {
            instance.restrict(self.ceiling.as_ref());
        }
    }

    /// Runs `init` in an instance that is then thrown away, with whatever it saved.
    pub async fn try_init(&mut self) -> Result<(), Failure> {
        self.start().await.map(drop)
    }

    async fn start(&mut self) -> Result<Instance, Failure> {
        let (sandbox, ceiling) = (&self.services.sandbox, self.ceiling.as_ref());
        let (instance, info) = Instance::start(
            sandbox,
            &self.tenant,
            &self.plugin,
            &self.spec,
            ceiling,
            self.state.bytes(),
        )
        .await?;
        (self.info, self.peak_series) = (Some(info), 0);
        Ok(instance)
    }

    /// Calls the plugin, starting an instance if there is none. State is committed before this
    /// returns.
    pub async fn collect(&mut self, scheduled: bool) -> Outcome {
        let started = Instant::now();
        let (live, finished, warnings) = match self.call(scheduled).await {
            Ok(Validated { live, finished, warnings }) => {
                (live.map_err(|why| Failure::new(Reason::Series, why)), finished, warnings)
            }
            Err(failure) => (Err(failure), Report::default(), Vec::new()),
        };
        Outcome { live, finished, warnings, duration: started.elapsed() }
    }

    async fn call(&mut self, scheduled: bool) -> Result<Validated, Failure> {
        let mut instance = match self.instance.take() {
            Some(instance) => instance,
            None => self.start().await?,
        };
        let returned = instance.get_metrics(scheduled).await;
        self.instance = instance.is_usable().then_some(instance);
        let (raw, saved) = returned?;

        let mut validated = self.validator.validate(raw, &self.spec.rules);
        let committed =
            self.state.commit(saved, self.spec.limits.timeout, &self.tenant.journal).await;
        validated.warnings.extend(committed.err().or(self.state.notice.take()));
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

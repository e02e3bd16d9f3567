//! What a source needs of plugins: to load one, to start an instance, and to call that.
//!
//! [`WasmHost`] is the real thing. The traits exist so that a source's life can also be tested with
//! scripted plugins under a paused clock.

use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;

use super::secret_files::SecretFiles;
use crate::config::{Config, Manifest, SourceSpec};
use crate::model::events::{Event, Verdict};
use crate::model::report::RawReport;
use crate::model::{Failure, PluginInfo};
use crate::plugin::{self, LoadError, Loader, Origin};
use crate::sandbox::{self, OffLimits, Sandbox, SourceContext, SourceWatch};
use crate::sys::disk::data_dir;

#[async_trait]
pub trait PluginHost: Send + Sync {
    async fn load(&self, origin: &Origin, spec: &SourceSpec) -> Result<Plugin, LoadError>;
}

pub struct Plugin {
    pub origin: Origin,
    pub sha256: String,
    pub manifest: Option<Arc<Manifest>>,
    pub takes_events: bool,
    pub code: Box<dyn Code>,
}

/// An instance that has been through `init`, and what that said. A plain program says nothing.
pub type Started = (Box<dyn Instance>, Option<PluginInfo>);
/// A report, and any state that was saved for it.
pub type Returned = Result<(RawReport, Option<Bytes>), Failure>;

#[async_trait]
pub trait Code: Send + Sync {
    async fn start(
        &self,
        context: &Arc<SourceContext>,
        spec: &SourceSpec,
        saved_state: Option<Bytes>,
    ) -> Result<Started, Failure>;
}

/// [`sandbox::Instance`] describes each call.
#[async_trait]
pub trait Instance: Send {
    async fn get_metrics(&mut self, scheduled: bool) -> Returned;
    async fn on_events(&mut self, batch: &[Event]) -> Result<Verdict, Failure>;
    async fn evicted(&mut self) -> Failure;
    fn memory_bytes(&self) -> usize;
}

pub struct WasmHost {
    pub sandbox: Sandbox,
    pub loader: Loader,
}

impl WasmHost {
    /// Plugins never reach `listener`.
    pub fn new(config: &Config, listener: Vec<SocketAddr>) -> anyhow::Result<Arc<Self>> {
        let cache_dir = data_dir::cache_dir(&config.data_dir)
            .inspect_err(|why| tracing::warn!("compiled plugins will not be cached: {why}"));
        let sandbox = Sandbox::new(config, listener)?;
        let host = Self { loader: Loader::new(&sandbox, cache_dir.ok()), sandbox };
        host.protect(config, SecretFiles::default().locate(config.secret_files()));
        Ok(Arc::new(host))
    }

    /// Puts the config, the data directory and `secrets` beyond any grant.
    pub fn protect(&self, config: &Config, secrets: OffLimits) {
        // A file in `conf.d` may be a link to somewhere else.
        let files = config.location.files().unwrap_or_default();
        let paths =
            config.location.paths().into_iter().chain(files).chain([config.data_dir.clone()]);
        let mut off_limits = OffLimits::new(paths);
        off_limits.add(secrets);
        self.sandbox.protect(off_limits);
    }
}

#[async_trait]
impl PluginHost for WasmHost {
    async fn load(&self, origin: &Origin, spec: &SourceSpec) -> Result<Plugin, LoadError> {
        let plugin = self.loader.load(origin, spec).await?;
        Ok(Plugin {
            origin: origin.clone(),
            sha256: plugin.sha256.clone(),
            manifest: plugin.manifest.clone(),
            takes_events: plugin.takes_events(),
            code: Box::new(WasmCode {
                sandbox: self.sandbox.clone(),
                plugin,
                _watch: self.sandbox.watch_of(&spec.name),
            }),
        })
    }
}

struct WasmCode {
    sandbox: Sandbox,
    plugin: Arc<plugin::Plugin>,
    /// Holding it keeps the source's watch going while the plugin has no instance.
    _watch: Arc<SourceWatch>,
}

#[async_trait]
impl Code for WasmCode {
    async fn start(
        &self,
        context: &Arc<SourceContext>,
        spec: &SourceSpec,
        saved_state: Option<Bytes>,
    ) -> Result<Started, Failure> {
        let plugin::Plugin { linked, origin, .. } = &*self.plugin;
        let starting = sandbox::Instance::start(
            &self.sandbox,
            context,
            linked,
            origin.is_builtin(),
            spec,
            saved_state,
        );
        let (instance, info) = starting.await?;
        Ok((Box::new(instance), info))
    }
}

#[async_trait]
impl Instance for sandbox::Instance {
    async fn get_metrics(&mut self, scheduled: bool) -> Returned {
        self.get_metrics(scheduled).await
    }

    async fn on_events(&mut self, batch: &[Event]) -> Result<Verdict, Failure> {
        self.on_events(batch).await
    }

    async fn evicted(&mut self) -> Failure {
        self.evicted().await
    }

    fn memory_bytes(&self) -> usize {
        self.memory_bytes()
    }
}

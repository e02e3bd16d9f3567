//! Which sources there are, and the life of each: schedule, state, failures and swaps.

mod fairness;
mod finished;
mod harmful;
mod ledger;
mod logged;
pub mod oneshot;
mod plan;
mod progress;
mod search;
mod secret_files;
mod source;
mod storage;
mod supervisor;
mod version;
mod watcher;

use std::net::SocketAddr;

pub use plan::{Assignment, Plan, PluginFiles};
use secret_files::SecretFiles;
pub use supervisor::Supervisor;
pub use watcher::Watcher;

use crate::config::Config;
use crate::sandbox::{OffLimits, Sandbox};

/// What every source needs of the host.
pub struct Services {
    pub sandbox: Sandbox,
}

impl Services {
    pub fn new(config: &Config, listener: Vec<SocketAddr>) -> anyhow::Result<Self> {
        let cache_dir = crate::disk::data_dir::cache_dir(&config.data_dir)
            .inspect_err(|why| tracing::warn!("compiled plugins will not be cached: {why}"));
        let services = Self { sandbox: Sandbox::new(config, listener, cache_dir.ok())? };
        services.protect(config, SecretFiles::default().locate(config.secret_files()));
        Ok(services)
    }

    /// Puts the config, credential and token files and the data directory beyond any grant.
    fn protect(&self, config: &Config, secrets: OffLimits) {
        // A file in `conf.d` may be a link to somewhere else.
        let files = config.location.files().unwrap_or_default();
        let paths =
            config.location.paths().into_iter().chain(files).chain([config.data_dir.clone()]);
        let mut off_limits = OffLimits::new(paths);
        off_limits.add(secrets);
        self.sandbox.protect(off_limits);
    }
}

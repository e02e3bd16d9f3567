//! Notices changes to the config and the plugin directory.
//!
//! It polls, because inotify misses a replaced directory, a link's target and a Kubernetes
//! ConfigMap swap, and reports a half-written file as closed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use super::Sources;
use crate::collect::{Plan, PluginFiles, SecretFiles};
use crate::config::{Config, Flags, Location};
use crate::model::builtins::COMPILED_FIRST;
use crate::plugin::Origin;
use crate::sandbox::OffLimits;
use crate::sys::disk::Stamp;
use crate::sys::disk::settling::{LOOKS_AT_A_CHANGE, Settling};

/// Waking costs an idle agent more than all else. With this, even a removal applies within 2 s.
const POLL_AT_REST: Duration = Duration::from_millis(900);
const POLL_WHILE_CHANGING: Duration = Duration::from_millis(500);
/// A file that is gone gets a second to come back, so that delete-then-copy is a swap.
const LOOKS_AT_A_REMOVAL: u32 = 3;

type ConfigStamps = Vec<(PathBuf, Stamp)>;

pub struct Watcher {
    flags: Flags,
    config: Config,
    config_stamps: Settling<ConfigStamps>,
    /// The token and key files of the `[server]` on disk, which is not in use before a restart.
    next_server_secrets: Vec<PathBuf>,
    secret_files: SecretFiles,
    protected_secrets: OffLimits,
    plugins: BTreeMap<String, Settling<Option<Origin>>>,
    scan_error: Option<String>,
    lock_error: Option<String>,
}

impl Watcher {
    /// Reads the config and the plugin directory for the first time.
    pub fn new(flags: Flags) -> anyhow::Result<Self> {
        // Stamped before it is read, so that a change in between is not lost.
        let config_stamps = Settling::new(stamp_config(&flags));
        let config = Config::load(&flags)?;
        let files = PluginFiles::scan(&config.plugin_dir)?.0.into_iter();
        let plugins = files.map(|(name, origin)| (name, Settling::new(Some(origin)))).collect();
        Ok(Self {
            flags,
            config,
            config_stamps,
            next_server_secrets: Vec::new(),
            secret_files: SecretFiles::default(),
            protected_secrets: OffLimits::default(),
            plugins,
            scan_error: None,
            lock_error: None,
        })
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn apply(&self, sources: &Sources, is_start: bool) {
        let settled = self
            .plugins
            .iter()
            .filter_map(|(name, file)| Some((name.clone(), file.settled.clone()?)));
        match Plan::new(&self.config, &PluginFiles(settled.collect())) {
            Ok(plan) => {
                if is_start && plan.runs_builtin(COMPILED_FIRST) {
                    sources.host.loader.reserve_compiler();
                }
                sources.registry.change_host(|host| host.labels = self.config.labels.clone());
                sources.host.sandbox.set_memory_limit(self.config.plugin_memory);
                sources.supervisor.apply(plan);
            }
            Err(error) => tracing::error!("{error}"),
        }
    }

    /// Polls until `look_now` is closed. A message on it applies whatever is there, at once.
    pub fn run(mut self, sources: &Sources, look_now: &Receiver<()>, on_reload: impl Fn(&Config)) {
        loop {
            let is_at_rest =
                self.config_stamps.is_at_rest() && self.plugins.values().all(Settling::is_at_rest);
            let pause = if is_at_rest { POLL_AT_REST } else { POLL_WHILE_CHANGING };
            let at_once = match look_now.recv_timeout(pause) {
                Ok(()) => true,
                Err(RecvTimeoutError::Timeout) => false,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            self.hold_data_dir(sources);
            let plugin_dir = self.config.plugin_dir.clone();
            let config_changed = self.look_at_config(sources, at_once);
            let at_once = at_once || plugin_dir != self.config.plugin_dir;
            let plugins_changed = self.look_at_plugins(at_once, config_changed);
            // Even a bad config has new files to protect. That comes before any new grant.
            if self.look_at_secrets() || config_changed || plugins_changed {
                sources.host.protect(&self.config, self.protected_secrets.clone());
            }
            if config_changed || plugins_changed {
                self.apply(sources, false);
            }
            if config_changed {
                on_reload(&self.config);
            }
        }
    }

    /// A source that has nothing to save would never notice that the lock has been removed.
    fn hold_data_dir(&mut self, sources: &Sources) {
        let error = sources.data_dir.hold().err().map(|error| error.to_string());
        if let Some(error) = error.as_ref().filter(|_| error != self.lock_error) {
            tracing::error!("cannot lock the data directory, so no state is saved: {error}");
        }
        self.lock_error = error;
    }

    fn look_at_config(&mut self, sources: &Sources, at_once: bool) -> bool {
        let stamps = stamp_config(&self.flags);
        let is_removal = stamps.len() < self.config_stamps.settled.len();
        if !self.config_stamps.look(stamps, looks_needed(at_once, is_removal)) && !at_once {
            return false;
        }
        let loaded = Config::load(&self.flags);
        let error = loaded.as_ref().err().map(ToString::to_string);
        sources.registry.change_host(|host| host.config_error = error);
        let next_server = match &loaded {
            Ok(config) => config.server.clone(),
            Err(_) => Config::server_despite_errors(&self.flags).1,
        };
        self.next_server_secrets = next_server.secret_files().cloned().collect();
        match loaded {
            Ok(mut config) => {
                tracing::info!("reloaded the config");
                let old = &self.config;
                let needs_restart =
                    (&config.listen, &config.data_dir, &config.root, &config.server)
                        != (&old.listen, &old.data_dir, &old.root, &old.server);
                sources.registry.change_host(|host| host.needs_restart = needs_restart);
                if needs_restart {
                    tracing::warn!(
                        "a change to listen, data-dir, root or [server] takes a restart"
                    );
                    config.listen = old.listen.clone();
                    config.data_dir = old.data_dir.clone();
                    config.root = old.root.clone();
                    config.server = old.server.clone();
                }
                self.config = config;
            }
            Err(error) => tracing::error!("keeping the old config: {error}"),
        }
        true
    }

    fn look_at_secrets(&mut self) -> bool {
        let mut paths = self.config.secret_files();
        paths.extend_from_slice(&self.next_server_secrets);
        let found = self.secret_files.locate(paths);
        let has_changed = found != self.protected_secrets;
        self.protected_secrets = found;
        has_changed
    }

    fn look_at_plugins(&mut self, at_once: bool, config_changed: bool) -> bool {
        let mut found = match PluginFiles::scan(&self.config.plugin_dir) {
            Ok(files) => files.0,
            Err(error) => {
                let error = Some(error.to_string());
                if error != self.scan_error {
                    tracing::error!(
                        "keeping the plugins as they are: {}",
                        error.as_deref().unwrap_or_default()
                    );
                }
                self.scan_error = error;
                return false;
            }
        };
        self.scan_error = None;
        for name in found.keys() {
            if !self.plugins.contains_key(name) {
                self.plugins.insert(name.clone(), Settling::default());
            }
        }
        let mut changed = false;
        self.plugins.retain(|name, file| {
            let origin = found.remove(name);
            // A new pin must not meet the old file only because the new one came a moment later.
            let is_new = origin.is_some() && origin != file.settled;
            let comes_with_pin = config_changed && is_new && self.config.pins(name);
            let looks = looks_needed(at_once || comes_with_pin, origin.is_none());
            changed |= file.look(origin, looks);
            file.settled.is_some() || file.latest.is_some()
        });
        changed
    }
}

fn looks_needed(at_once: bool, is_removal: bool) -> u32 {
    match (at_once, is_removal) {
        (true, _) => 1,
        (false, true) => LOOKS_AT_A_REMOVAL,
        (false, false) => LOOKS_AT_A_CHANGE,
    }
}

fn stamp_config(flags: &Flags) -> ConfigStamps {
    let location = Location::find(flags.config.as_deref());
    let files = location.files().unwrap_or_else(|_| location.paths());
    files.into_iter().filter_map(|path| Some((path.clone(), Stamp::of(&path).ok()?))).collect()
}

//! Notices changes to the config and the plugin directory.
//!
//! It sleeps until the kernel tells of something, or polls where the kernel cannot. An event is only
//! a reason to look, as even a half-written file is reported as closed. What counts is that the
//! files' stamps differ, and then hold still.

mod path_watch;
pub mod sleep;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use path_watch::PathWatch;
use sleep::{Next, QUICK_POLL, SLOW_POLL, Sleeper};
use tokio::sync::Notify;

use super::Sources;
use crate::collect::{Plan, PluginFiles, SecretFiles};
use crate::config::{Config, Flags, Location};
use crate::model::builtins::COMPILED_FIRST;
use crate::plugin::Origin;
use crate::sandbox::OffLimits;
use crate::sys::allocator;
use crate::sys::disk::Stamp;
use crate::sys::disk::settling::{LOOKS_AT_A_CHANGE, Settling};

const POLL_WHILE_CHANGING: Duration = Duration::from_millis(500);
/// A file that is gone gets a second to come back, so that delete-then-copy is a swap.
const LOOKS_AT_A_REMOVAL: u32 = 3;
const _: () = assert!(
    QUICK_POLL.as_millis() + POLL_WHILE_CHANGING.as_millis() * (LOOKS_AT_A_REMOVAL as u128 - 1)
        < 2000,
    "the manual promises that a change is noticed within 2 s"
);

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
    /// When the paths last turned out to be impossible to watch.
    watch_failed_at: Option<Instant>,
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
            watch_failed_at: None,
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

    /// Returns once the sleeper's waker is dropped. `looked` is notified whenever the server's
    /// certificates may have changed.
    pub fn run(
        mut self,
        sources: &Sources,
        sleeper: &Sleeper,
        looked: &Notify,
        on_reload: impl Fn(&Config),
    ) {
        let mut next = Next::Look;
        while next != Next::Stop {
            // It is set before the look, so that no change falls between the two.
            let watch = self.watch(sources);
            let config_changed = self.look(sources, next == Next::Reload);
            looked.notify_one();
            if config_changed {
                on_reload(&self.config);
                self.watch_failed_at = None;
            }
            // A new config may name other paths.
            next = match watch.filter(|_| self.can_sleep() && !config_changed) {
                Some(watch) => {
                    allocator::release();
                    sleeper.until_a_change(&watch)
                }
                None if self.is_settled() => sleeper.pause(QUICK_POLL),
                None => sleeper.pause(POLL_WHILE_CHANGING),
            };
        }
    }

    fn is_settled(&self) -> bool {
        self.config_stamps.is_at_rest() && self.plugins.values().all(Settling::is_at_rest)
    }

    /// An error may pass without any event.
    fn can_sleep(&self) -> bool {
        self.is_settled() && self.scan_error.is_none() && self.lock_error.is_none()
    }

    /// Watches all that a look depends on.
    fn watch(&mut self, sources: &Sources) -> Option<PathWatch> {
        if !self.can_sleep() || self.watch_failed_at.is_some_and(|at| at.elapsed() < SLOW_POLL) {
            return None;
        }
        let flag = self.flags.config.as_deref();
        let mut files = Location::candidates(flag);
        files.extend(self.secret_paths());
        let server = &self.config.server;
        files.extend([&server.cert_file, &server.client_ca_file].into_iter().flatten().cloned());
        files.push(sources.data_dir.lock_path());
        let mut listings = vec![(self.config.plugin_dir.clone(), "wasm")];
        listings.extend(Location::find(flag).drop_in_dir().map(|directory| (directory, "toml")));
        let watch = PathWatch::new(&files, &listings).inspect_err(|error| {
            tracing::debug!("polls for changes, as it cannot watch for them: {error}");
            self.watch_failed_at = Some(Instant::now());
        });
        watch.ok()
    }

    /// Applies what has changed, and returns whether the config has.
    fn look(&mut self, sources: &Sources, at_once: bool) -> bool {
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
        config_changed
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

    fn secret_paths(&self) -> Vec<PathBuf> {
        [self.config.secret_files(), self.next_server_secrets.clone()].concat()
    }

    fn look_at_secrets(&mut self) -> bool {
        let found = self.secret_files.locate(self.secret_paths());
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

//! One source's settings: as written, and with every default filled in.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::amendment::Amendment;
use super::grant_settings::GrantSettings;
use super::grants::Grants;
use super::grants::expand::{self, PluginConfig};
use super::limits::{LimitSettings, Limits};
use super::table::Table;
use super::{Error, Location, Pin, unknown_key, values};
use crate::model::Rank;
use crate::model::builtins::WITH_FOREIGN_NAMES;
use crate::model::journal::Terms;
use crate::model::report::{Rules, check_label_name};
use crate::model::text::globs::Globs;

/// All that a source runs under.
#[derive(Clone, Debug, PartialEq)]
pub struct SourceSpec {
    pub name: String,
    pub plugin: String,
    pub pin: Pin,
    pub enabled: bool,
    /// Whether the config has a `[sources.NAME]` table for it.
    pub has_table: bool,
    pub interval: Duration,
    pub retain: Duration,
    pub refresh: bool,
    /// Whether a tick may wait for a reader's call. Whoever sets an `interval` gets just that.
    pub ticks_may_wait: bool,
    /// Whether it may get a new instance just to free the memory of the old one.
    pub reclaim_memory: bool,
    /// Whether the operator has decided against whatever else its manifest asks for.
    pub ignores_requests: bool,
    pub limits: Limits,
    pub rules: Rules,
    pub grants: Arc<Grants>,
    pub amendment: Amendment,
    /// The plugin's own config, as JSON. It may hold secrets.
    pub config: String,
    /// The file that holds the text of each further key of that config.
    pub secret_files: BTreeMap<String, PathBuf>,
    pub config_places: Places,
}

/// The file and line of each key of a plugin's config, for errors.
#[derive(Clone, Debug, Default)]
pub struct Places(pub BTreeMap<String, String>);

impl PartialEq for Places {
    /// A line that has only moved is no reason to swap a source.
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl SourceSpec {
    /// The source that a table with these lines would give.
    #[cfg(test)]
    pub fn from_lines(name: &str, lines: &str) -> Self {
        let document = super::table::Document::new(name.into(), lines.into());
        let mut settings = Settings::default();
        settings.read(document.parse().unwrap()).unwrap();
        settings.resolve_alone(name).unwrap()
    }

    /// What a source runs under where there is no config at all.
    pub fn unconfigured(name: &str) -> Result<Self, Error> {
        Settings::default().resolve_alone(name)
    }

    /// `is_builtin` is whether its plugin is the built-in one, and not a file of that name.
    pub fn rank(&self, is_builtin: bool) -> Rank {
        if is_builtin && !WITH_FOREIGN_NAMES.contains(&&*self.plugin) {
            Rank::Builtin
        } else if self.has_table {
            Rank::Configured
        } else {
            Rank::DroppedIn
        }
    }

    pub fn config_values(&self) -> PluginConfig {
        serde_json::from_str(&self.config).unwrap_or_default()
    }

    /// Whether the operator has given a key of the plugin's config, in either way.
    pub fn sets(&self, key: &str) -> bool {
        self.secret_files.contains_key(key) || self.config_values().contains_key(key)
    }

    /// The spec that an instance starts under, given the text of each secret file by its key.
    pub fn with_secrets(&self, secrets: &BTreeMap<String, String>) -> Self {
        let mut config = self.config_values();
        config.extend(secrets.iter().map(|(key, text)| (key.clone(), text.as_str().into())));
        Self { config: Json::Object(config).to_string(), ..self.clone() }
    }

    pub fn terms(&self) -> Terms {
        let mut hasher = DefaultHasher::new();
        (self.grants.by_key(), &self.grants.credentials, self.limits).hash(&mut hasher);
        Terms(hasher.finish())
    }
}

/// What one layer says: `[defaults]`, a manifest's requests, or the source's own table.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    plugin: Option<String>,
    pin: Option<Pin>,
    enabled: Option<bool>,
    interval: Option<Duration>,
    limits: LimitSettings,
    max_series: Option<usize>,
    max_finished_series: Option<usize>,
    retain: Option<Duration>,
    refresh: Option<bool>,
    reclaim_memory: Option<bool>,
    ignores_requests: Option<bool>,
    labels: BTreeMap<String, String>,
    include: Option<Globs>,
    exclude: Option<Globs>,
    exclude_labels: BTreeMap<String, Globs>,
    pub(super) grants: GrantSettings,
    /// The last file that has a table for the source.
    file: Option<PathBuf>,
    config: PluginConfig,
    secret_files: BTreeMap<String, PathBuf>,
    config_places: Places,
    /// The keys that stand directly in the source's tables.
    keys: BTreeSet<String>,
}

impl Settings {
    pub fn plugin(&self) -> Option<&str> {
        self.plugin.as_deref()
    }

    pub fn has_pin(&self) -> bool {
        self.pin.is_some()
    }

    pub fn files_with_secrets(&self) -> impl Iterator<Item = &PathBuf> {
        self.grants.credential_files().chain(self.secret_files.values())
    }

    /// Drops what only the operator or a built-in's manifest may say. It is for a recording, and for
    /// a file that replaces the built-in.
    pub fn distrust(&mut self) {
        self.grants = GrantSettings::default();
        self.secret_files.clear();
        self.reclaim_memory = None;
    }

    /// Reads the keys that `[defaults]` may have too.
    pub fn read_limits(&mut self, table: &mut Table) -> Result<(), Error> {
        let millis = Duration::from_millis;
        table.take_into("interval", &mut self.interval, |value| {
            values::duration(value, millis(10))
        })?;
        self.limits.read(table)?;
        table.take_into("max-series", &mut self.max_series, |value| values::count(value, 1))?;
        table.take_into("max-finished-series", &mut self.max_finished_series, |value| {
            values::count(value, 1)
        })?;
        table.take_into("retain", &mut self.retain, |value| {
            values::duration(value, Duration::ZERO)
        })?;
        table.take_into("refresh", &mut self.refresh, values::switch)
    }

    /// Reads the keys that a manifest may request too, apart from grants.
    pub fn read_requestable(&mut self, table: &mut Table) -> Result<(), Error> {
        self.read_limits(table)?;
        table.take_into("reclaim-memory", &mut self.reclaim_memory, values::switch)
    }

    pub fn read(&mut self, mut table: Table) -> Result<(), Error> {
        self.keys.extend(table.checked_keys(|_| Ok(()))?);
        self.read_requestable(&mut table)?;
        table.take_into("plugin", &mut self.plugin, |value| {
            let name = values::text(value)?;
            match name.strip_suffix(".wasm") {
                Some(_) => {
                    Err("give the name of a file in the plugin directory, without .wasm".into())
                }
                None => values::check_name(&name).map(|()| name),
            }
        })?;
        table.take_into("sha256", &mut self.pin, Pin::read)?;
        table.take_into("enabled", &mut self.enabled, values::switch)?;
        table.take_into("ignore-requests", &mut self.ignores_requests, values::switch)?;
        read_labels(&mut table, &mut self.labels)?;
        table.take_into("include", &mut self.include, values::globs)?;
        table.take_into("exclude", &mut self.exclude, values::globs)?;
        if let Some(mut labels) = table.take_table("exclude-labels")? {
            for name in labels.checked_keys(label_name)? {
                self.exclude_labels
                    .extend(labels.take(&name, values::globs)?.map(|globs| (name, globs)));
            }
        }
        self.grants.read(&mut table)?;
        self.file = Some(table.file().into());
        if let Some(mut config) = table.take_table("config")? {
            self.config_places.0.extend(config.places());
            for key in config.checked_keys(|_| Ok(()))? {
                self.config.extend(config.take(&key, values::json)?.map(|value| (key, value)));
            }
        }
        if let Some(mut files) = table.take_table("secret-files")? {
            self.config_places.0.extend(files.places());
            for key in files.checked_keys(|_| Ok(()))? {
                self.secret_files
                    .extend(files.take(&key, values::text)?.map(|file| (key, file.into())));
            }
        }
        table.finish_with(unknown_key::in_a_source)
    }

    /// These settings, with `base` supplying what they leave out.
    pub fn over(self, base: Self) -> Self {
        Self {
            plugin: self.plugin.or(base.plugin),
            pin: self.pin.or(base.pin),
            enabled: self.enabled.or(base.enabled),
            interval: self.interval.or(base.interval),
            limits: self.limits.over(base.limits),
            max_series: self.max_series.or(base.max_series),
            max_finished_series: self.max_finished_series.or(base.max_finished_series),
            retain: self.retain.or(base.retain),
            refresh: self.refresh.or(base.refresh),
            reclaim_memory: self.reclaim_memory.or(base.reclaim_memory),
            ignores_requests: self.ignores_requests.or(base.ignores_requests),
            labels: base.labels.into_iter().chain(self.labels).collect(),
            include: self.include.or(base.include),
            exclude: self.exclude.or(base.exclude),
            exclude_labels: base.exclude_labels.into_iter().chain(self.exclude_labels).collect(),
            grants: self.grants.over(base.grants),
            file: self.file,
            config: base.config.into_iter().chain(self.config).collect(),
            secret_files: base.secret_files.into_iter().chain(self.secret_files).collect(),
            config_places: self.config_places,
            keys: self.keys,
        }
    }

    /// As if these were all of the config.
    pub fn resolve_alone(self, name: &str) -> Result<SourceSpec, Error> {
        self.resolve(name, &BTreeMap::new(), &Location::default()).map_err(Error)
    }

    fn check_secret_key(&self, key: &str) -> Result<(), String> {
        let names_it = |pattern: &String| expand::names(pattern).any(|name| name == key);
        let why = if self.config.contains_key(key) {
            format!("config.{key} is set too; remove one of them")
        } else if self.grants.by_key().iter().flat_map(|(_, patterns)| patterns).any(names_it) {
            format!("a grant names config.{key}, and grants are shown; write that grant out")
        } else {
            return Ok(());
        };
        Err(format!("secret-files.{key}: {why}"))
    }

    pub fn resolve(
        self,
        name: &str,
        global_labels: &BTreeMap<String, String>,
        location: &Location,
    ) -> Result<SourceSpec, String> {
        self.secret_files.keys().try_for_each(|key| self.check_secret_key(key))?;
        let in_full = |(key, file)| (key, location.base().join(file));
        let grants = Arc::new(self.grants.resolve(&self.config, location.base())?);
        // An empty value takes a global label off this source.
        let mut labels: BTreeMap<_, _> =
            global_labels.clone().into_iter().chain(self.labels).collect();
        labels.retain(|_, value| !value.is_empty());

        Ok(SourceSpec {
            name: name.into(),
            plugin: self.plugin.unwrap_or_else(|| name.into()),
            pin: self.pin.unwrap_or_default(),
            enabled: self.enabled.unwrap_or(true),
            has_table: self.file.is_some(),
            interval: self.interval.unwrap_or(Duration::from_secs(10)),
            retain: self.retain.unwrap_or(Duration::from_mins(2)),
            refresh: self.refresh.unwrap_or(false),
            ticks_may_wait: self.refresh == Some(true) && self.interval.is_none(),
            reclaim_memory: self.reclaim_memory.unwrap_or(false),
            ignores_requests: self.ignores_requests.unwrap_or(false),
            limits: self.limits.resolve(),
            rules: Rules {
                labels,
                include: self.include.unwrap_or_default(),
                exclude: self.exclude.unwrap_or_default(),
                exclude_labels: self.exclude_labels,
                max_series: self.max_series.unwrap_or(100_000),
                max_finished_series: self.max_finished_series.unwrap_or(100_000),
            },
            grants,
            amendment: Amendment::new(
                name,
                &self.grants,
                self.keys,
                location,
                self.file.as_deref(),
            ),
            secret_files: self.secret_files.into_iter().map(in_full).collect(),
            config_places: self.config_places,
            config: Json::Object(self.config).to_string(),
        })
    }
}

pub fn read_labels(table: &mut Table, labels: &mut BTreeMap<String, String>) -> Result<(), Error> {
    let Some(mut table) = table.take_table("labels")? else { return Ok(()) };
    let check = |name: &str| match name {
        "le" | "quantile" => {
            Err(format!("the label `{name}` belongs to histograms and summaries; rename it"))
        }
        name => label_name(name),
    };
    for name in table.checked_keys(check)? {
        labels.extend(table.take_expanded(&name)?.map(|value| (name, value)));
    }
    Ok(())
}

fn label_name(name: &str) -> Result<(), String> {
    check_label_name(name).map_err(|why| format!("the label name `{name}` {why}"))
}

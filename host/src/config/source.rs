//! One source's settings: as written, and with every default filled in.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde_json::{Map, Value as Json};

use super::table::Table;
use super::{Error, values};
use crate::globs::Globs;
use crate::grants::{self, Grants, PathGrants};
use crate::report::{Rules, check_label_name};

/// All that a source runs under.
#[derive(Debug, PartialEq)]
pub struct SourceSpec {
    pub name: String,
    pub plugin: String,
    pub enabled: bool,
    pub interval: Duration,
    pub retain: Duration,
    pub refresh: bool,
    /// Whether it may get a new instance just to free the memory of the old one.
    pub reclaim_memory: bool,
    pub limits: Limits,
    pub rules: Rules,
    pub grants: Grants,
    /// The plugin's own config, as JSON. It may hold secrets.
    pub config: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub timeout: Duration,
    pub memory: usize,
}

/// What one layer says: `[defaults]`, a built-in's defaults, or the source's own table.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    plugin: Option<String>,
    enabled: Option<bool>,
    interval: Option<Duration>,
    timeout: Option<Duration>,
    memory: Option<usize>,
    max_series: Option<usize>,
    max_finished_series: Option<usize>,
    retain: Option<Duration>,
    refresh: Option<bool>,
    reclaim_memory: Option<bool>,
    labels: BTreeMap<String, String>,
    include: Option<Globs>,
    exclude: Option<Globs>,
    exclude_labels: BTreeMap<String, Globs>,
    allow_read: Option<Vec<String>>,
    allow_disk_usage: Option<Vec<String>>,
    config: Map<String, Json>,
}

impl Settings {
    pub fn plugin(&self) -> Option<&str> {
        self.plugin.as_deref()
    }

    /// Drops what a built-in plugin's defaults say of its own code, for a file that replaces it.
    pub fn distrust(&mut self) {
        (self.allow_read, self.allow_disk_usage, self.reclaim_memory) = (None, None, None);
    }

    /// Reads the keys that `[defaults]` may have too.
    pub fn read_limits(&mut self, table: &mut Table) -> Result<(), Error> {
        let millis = Duration::from_millis;
        table.take_into("interval", &mut self.interval, |it| values::duration(it, millis(10)))?;
        table.take_into("timeout", &mut self.timeout, |it| values::duration(it, millis(1)))?;
        table.take_into("memory", &mut self.memory, values::memory)?;
        table.take_into("max-series", &mut self.max_series, |it| values::count(it, 1))?;
        table.take_into("max-finished-series", &mut self.max_finished_series, |it| {
            values::count(it, 1)
        })?;
        table.take_into("retain", &mut self.retain, |it| values::duration(it, Duration::ZERO))?;
        table.take_into("refresh", &mut self.refresh, values::switch)
    }

    pub fn read(&mut self, mut table: Table) -> Result<(), Error> {
        self.read_limits(&mut table)?;
        table.take_into("plugin", &mut self.plugin, |value| {
            let name = values::text(value)?;
            match name.strip_suffix(".wasm") {
                Some(_) => {
                    Err("give the name of a file in the plugin directory, without .wasm".into())
                }
                None => values::check_name(&name).map(|()| name),
            }
        })?;
        table.take_into("enabled", &mut self.enabled, values::switch)?;
        table.take_into("reclaim-memory", &mut self.reclaim_memory, values::switch)?;
        read_labels(&mut table, &mut self.labels)?;
        table.take_into("include", &mut self.include, values::globs)?;
        table.take_into("exclude", &mut self.exclude, values::globs)?;
        if let Some(mut labels) = table.take_table("exclude-labels")? {
            for name in labels.checked_keys(label_name)? {
                self.exclude_labels
                    .extend(labels.take(&name, values::globs)?.map(|globs| (name, globs)));
            }
        }
        if let Some(mut allow) = table.take_table("allow")? {
            allow.take_into("read", &mut self.allow_read, path_patterns)?;
            allow.take_into("disk-usage", &mut self.allow_disk_usage, path_patterns)?;
            allow.finish()?;
        }
        if let Some(mut config) = table.take_table("config")? {
            for key in config.checked_keys(|_| Ok(()))? {
                self.config.extend(config.take(&key, values::json)?.map(|value| (key, value)));
            }
        }
        table.finish()
    }

    /// These settings, with `base` supplying what they leave out.
    pub fn over(self, base: Self) -> Self {
        Self {
            plugin: self.plugin.or(base.plugin),
            enabled: self.enabled.or(base.enabled),
            interval: self.interval.or(base.interval),
            timeout: self.timeout.or(base.timeout),
            memory: self.memory.or(base.memory),
            max_series: self.max_series.or(base.max_series),
            max_finished_series: self.max_finished_series.or(base.max_finished_series),
            retain: self.retain.or(base.retain),
            refresh: self.refresh.or(base.refresh),
            reclaim_memory: self.reclaim_memory.or(base.reclaim_memory),
            labels: base.labels.into_iter().chain(self.labels).collect(),
            include: self.include.or(base.include),
            exclude: self.exclude.or(base.exclude),
            exclude_labels: base.exclude_labels.into_iter().chain(self.exclude_labels).collect(),
            allow_read: self.allow_read.or(base.allow_read),
            allow_disk_usage: self.allow_disk_usage.or(base.allow_disk_usage),
            config: base.config.into_iter().chain(self.config).collect(),
        }
    }

    pub fn resolve(
        self,
        name: &str,
        global_labels: &BTreeMap<String, String>,
        base: &Path,
    ) -> Result<SourceSpec, String> {
        let paths = |key: &str, patterns: Option<Vec<String>>| {
            path_grants(&patterns.unwrap_or_default(), &self.config, base)
                .map_err(|why| format!("{key}: {why}"))
        };
        let grants = Grants {
            read: paths(Grants::READ, self.allow_read)?,
            disk_usage: paths(Grants::DISK_USAGE, self.allow_disk_usage)?,
        };
        // An empty value takes a global label off this source.
        let mut labels: BTreeMap<_, _> =
            global_labels.clone().into_iter().chain(self.labels).collect();
        labels.retain(|_, value| !value.is_empty());

        Ok(SourceSpec {
            name: name.into(),
            plugin: self.plugin.unwrap_or_else(|| name.into()),
            enabled: self.enabled.unwrap_or(true),
            interval: self.interval.unwrap_or(Duration::from_secs(10)),
            retain: self.retain.unwrap_or(Duration::from_mins(2)),
            refresh: self.refresh.unwrap_or(false),
            reclaim_memory: self.reclaim_memory.unwrap_or(false),
            limits: Limits {
                timeout: self.timeout.unwrap_or(Duration::from_secs(5)),
                memory: self.memory.unwrap_or(128 << 20),
            },
            rules: Rules {
                labels,
                include: self.include.unwrap_or_default(),
                exclude: self.exclude.unwrap_or_default(),
                exclude_labels: self.exclude_labels,
                max_series: self.max_series.unwrap_or(100_000),
                max_finished_series: self.max_finished_series.unwrap_or(100_000),
            },
            grants,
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
        labels.extend(table.take(&name, values::text)?.map(|value| (name, value)));
    }
    Ok(())
}

fn label_name(name: &str) -> Result<(), String> {
    check_label_name(name).map_err(|why| format!("the label name `{name}` {why}"))
}

/// Checks the patterns here, where the line is known, as far as they stand without config values.
fn path_patterns(value: toml::de::DeValue) -> Result<Vec<String>, String> {
    let patterns = values::texts(value)?;
    path_grants(&patterns, &Map::new(), Path::new("/")).map(|_| patterns)
}

fn path_grants(
    patterns: &[String],
    config: &Map<String, Json>,
    base: &Path,
) -> Result<PathGrants, String> {
    let mut expanded = Vec::new();
    for pattern in patterns {
        expanded.extend(expand(pattern, config)?);
    }
    for pattern in expanded.iter_mut().filter(|pattern| !pattern.starts_with('/')) {
        *pattern = format!("{}/{pattern}", grants::literal(&base.to_string_lossy()));
    }
    PathGrants::new(&expanded)
}

/// Replaces `{config.KEY}` with that value, or with each item of that list. A pattern whose value
/// is unset or empty grants nothing.
fn expand(pattern: &str, config: &Map<String, Json>) -> Result<Vec<String>, String> {
    let Some((before, rest)) = pattern.split_once("{config.") else {
        return Ok(vec![pattern.into()]);
    };
    let (key, after) =
        rest.split_once('}').ok_or_else(|| format!("`{pattern}` lacks a closing brace"))?;
    let values = match config.get(key) {
        None => &[],
        Some(Json::Array(items)) => items.as_slice(),
        Some(value) => std::slice::from_ref(value),
    };
    let tails = expand(after, config)?;
    let mut expanded = Vec::new();
    for value in values {
        let value = value
            .as_str()
            .ok_or_else(|| format!("config.{key} must be a string or a list of strings"))?;
        if !value.is_empty() {
            expanded.extend(tails.iter().map(|tail| [before, value, tail].concat()));
        }
    }
    Ok(expanded)
}

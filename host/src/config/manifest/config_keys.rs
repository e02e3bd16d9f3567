//! The `[config.KEY]` tables: what a plugin takes as config, and the check of a source against that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::sentence;
use super::settings::SETTINGS;
use crate::config::grants::expand::PluginConfig;
use crate::config::table::Table;
use crate::config::{Error, SourceSpec, unknown_key, values};
use crate::model::text::untrusted;

#[derive(Debug, Serialize)]
pub struct ConfigKeys(pub(super) BTreeMap<String, ConfigKey>);

#[derive(Debug, Serialize)]
pub struct ConfigKey {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// Whether a list may be given as its one string.
    pub single: bool,
    pub default: Option<Json>,
    pub required: bool,
    pub secret: bool,
    pub help: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    String,
    Number,
    Boolean,
    Duration,
    List,
    Table,
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl ConfigKeys {
    pub(super) fn read(mut table: Table, passed_over: &mut Vec<String>) -> Result<Self, Error> {
        let check = |name: &str| match untrusted::is_bare_key(name) && name.len() <= 100 {
            true => Ok(()),
            false => Err(format!(
                "`{}` is not a valid key; use up to 100 letters, digits, _ and -",
                untrusted::name(name)
            )),
        };
        let mut keys = BTreeMap::new();
        for name in table.checked_keys(check)? {
            if let Some(mut key) = table.take_table(&name)? {
                keys.insert(name, ConfigKey::read(&mut key)?);
                passed_over.extend(key.left_over());
            }
        }
        Ok(Self(keys))
    }

    pub(super) fn with_defaults(&self, mut config: PluginConfig) -> PluginConfig {
        for (name, key) in &self.0 {
            if let Some(default) = &key.default {
                config.entry(name).or_insert_with(|| default.clone());
            }
        }
        config
    }

    /// The required keys that a source lacks.
    pub(super) fn missing<'a>(
        &'a self,
        spec: &SourceSpec,
    ) -> impl Iterator<Item = (&'a String, &'a ConfigKey)> {
        self.0.iter().filter(|(name, key)| key.required && !spec.sets(name))
    }

    /// `prefix` is the keys that lead to it. No error quotes the value, as it may be a secret.
    pub fn check_value(&self, name: &str, value: &Json, prefix: &str) -> Result<(), String> {
        let Some(key) = self.0.get(name) else {
            let valid: Vec<_> = self.0.keys().cloned().collect();
            let advice = match SETTINGS.iter().any(|setting| setting.key == name) {
                true => "it is a key of the source itself, so move it out of `config`".into(),
                false => unknown_key::nearest(name, &valid),
            };
            return Err(format!("unknown key `{prefix}{name}`; {advice}"));
        };
        key.check(value).map_err(|why| format!("{prefix}{name}: {why}"))
    }

    pub(super) fn check(&self, spec: &SourceSpec) -> Result<(), Error> {
        let config = spec.config_values();
        for (name, value) in &config {
            let table =
                if spec.secret_files.contains_key(name) { "secret-files" } else { "config" };
            let prefix = format!("sources.{}.{table}.", spec.name);
            self.check_value(name, value, &prefix).map_err(|why| {
                match spec.config_places.0.get(name) {
                    Some(place) => Error(format!("{place}: {why}")),
                    None => Error(why),
                }
            })?;
        }
        let missing: Vec<_> =
            self.missing(spec).map(|(name, _)| format!("config.{name}")).collect();
        match missing.is_empty() {
            true => Ok(()),
            false => Err(Error(format!(
                "the plugin requires {}; set that under [sources.{}]",
                missing.join(" and "),
                spec.name
            ))),
        }
    }
}

impl ConfigKey {
    fn read(table: &mut Table) -> Result<Self, Error> {
        const KINDS: &str =
            "\"string\", \"number\", \"boolean\", \"duration\", \"list\" or \"table\"";
        let kind = table.take("type", |value| {
            serde_json::from_value(values::json(value)?).map_err(|_| format!("expected {KINDS}"))
        })?;
        let mut key = Self {
            kind: kind.ok_or_else(|| table.error(&format!("add `type`, which is {KINDS}")))?,
            single: table.take("single", values::switch)?.unwrap_or(false),
            default: None,
            required: table.take("required", values::switch)?.unwrap_or(false),
            secret: table.take("secret", values::switch)?.unwrap_or(false),
            help: table.take("help", sentence)?,
        };
        key.default = table.take("default", |value| {
            let default = values::json(value)?;
            key.check(&default).map(|()| default)
        })?;
        match key.required && key.default.is_some() {
            true => Err(table.error("it has a default, so it cannot be required; remove one")),
            false => Ok(key),
        }
    }

    fn check(&self, value: &Json) -> Result<(), String> {
        let expected = match (self.kind, value) {
            (Kind::String, Json::String(_))
            | (Kind::Number, Json::Number(_))
            | (Kind::Boolean, Json::Bool(_))
            | (Kind::List, Json::Array(_))
            | (Kind::Table, Json::Object(_)) => return Ok(()),
            (Kind::List, Json::String(_)) if self.single => return Ok(()),
            (Kind::Duration, Json::String(text)) if humantime::parse_duration(text).is_ok() => {
                return Ok(());
            }
            (Kind::Duration, _) => {
                return Err("expected a duration with a unit, in quotes, such as \"60s\"".into());
            }
            (Kind::String, _) => "a string, in quotes",
            (Kind::Number, _) => "a number, without quotes",
            (Kind::Boolean, _) => "true or false",
            (Kind::List, Json::Object(_)) => "a list, whose tables each have double brackets",
            (Kind::List, _) => "a list, such as [\"…\"]",
            (Kind::Table, _) => "a table, such as { a = 1 }",
        };
        let found = match value {
            Json::String(_) => "a string",
            Json::Number(_) => "a number",
            Json::Bool(_) => "a boolean",
            Json::Array(_) => "a list",
            Json::Object(_) | Json::Null => "a table",
        };
        Err(format!("expected {expected}, but found {found}"))
    }

    /// Reads a value as it is typed on a command line, where a string needs no quotes. Without a
    /// declared `key`, whatever is not TOML is a string.
    pub fn value_from_argument(key: Option<&Self>, text: &str) -> Json {
        match key.map(|key| key.kind) {
            Some(Kind::String | Kind::Duration) => text.into(),
            Some(Kind::List) if !text.trim_start().starts_with('[') => vec![text].into(),
            _ => values::parse_json(text).unwrap_or_else(|| text.into()),
        }
    }
}

//! The `[requests]` table: the grants, limits and schedule that a plugin would like.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::config_keys::{ConfigKeys, Kind};
use super::settings::{SETTINGS, Setting};
use super::{MAX_LINE_BYTES, check_line};
use crate::config::grants::expand::{self, PluginConfig};
use crate::config::grants::{Context, Grants};
use crate::config::source::Settings;
use crate::config::table::Table;
use crate::config::{Error, values};

/// Nobody could review more, and each costs the host a compiled glob.
const MAX_GRANTS: usize = 256;
const MAX_NAMES_IN_A_PATTERN: usize = 4;

#[derive(Debug, Default)]
pub struct Requests {
    /// Each pattern as it is written, with its key.
    pub grants: Vec<(&'static str, String)>,
    pub settings: Vec<RequestedSetting>,
    /// The same as a layer of config, which is applied for built-ins alone.
    pub(in crate::config) layer: Settings,
}

#[derive(Clone, Debug)]
pub struct RequestedSetting {
    pub(super) setting: &'static Setting,
    pub(super) amount: f64,
    /// As it is written.
    pub value: Json,
}

impl RequestedSetting {
    pub fn key(&self) -> &'static str {
        self.setting.key
    }
}

impl Requests {
    pub(super) fn read(
        mut table: Table,
        keys: Option<&ConfigKeys>,
        passed_over: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let written = |setting: &'static Setting| {
            Some((setting, values::json(table.peek(setting.key)?).ok()?))
        };
        let written: Vec<_> = SETTINGS.iter().filter_map(written).collect();
        let mut layer = Settings::default();
        layer.read_requestable(&mut table)?;
        let asked = layer.clone().resolve_alone("")?;
        let settings = written.into_iter().map(|(setting, value)| {
            // What the parsers of units pass over must not reach a terminal or the config.
            let value = value.as_str().map_or(value.clone(), |text| {
                text.split_whitespace().collect::<Vec<_>>().join(" ").into()
            });
            RequestedSetting { setting, amount: (setting.amount)(&asked), value }
        });

        if let Some(mut allow) = table.take_table("allow")? {
            let mut count = 0;
            let check = |key: &str, patterns: &[String]| {
                patterns
                    .iter()
                    .try_for_each(|pattern| check_pattern(key, pattern, keys, &mut count))
            };
            layer.grants.read_allow(&mut allow, check)?;
            passed_over.extend(allow.left_over());
        }
        passed_over.extend(table.left_over());

        let mut grants = Vec::new();
        for (key, patterns) in layer.grants.by_key() {
            for pattern in patterns {
                if !grants.contains(&(key, pattern.clone())) {
                    grants.push((key, pattern));
                }
            }
        }
        Ok(Self { grants, settings: settings.collect(), layer })
    }
}

/// `count` is how many grants the patterns so far come to.
fn check_pattern(
    key: &str,
    pattern: &str,
    keys: Option<&ConfigKeys>,
    count: &mut usize,
) -> Result<(), String> {
    check_line(pattern, MAX_LINE_BYTES)?;
    let mut defaults = PluginConfig::new();
    let mut lists = 0;
    for name in expand::names(pattern) {
        let declared = keys.and_then(|keys| keys.0.get(name));
        let declared = declared
            .filter(|declared| matches!(declared.kind, Kind::String | Kind::List))
            .ok_or_else(|| format!("it names config.{name}; declare that as a string or a list"))?;
        if declared.secret {
            return Err(format!(
                "it names config.{name}, a secret, and grants are shown; name another key"
            ));
        }
        lists += usize::from(declared.kind == Kind::List);
        if let Some(default) = &declared.default {
            let items = default.as_array().map_or(std::slice::from_ref(default), Vec::as_slice);
            let check = |text| check_line(text, MAX_LINE_BYTES);
            let checked = items.iter().filter_map(Json::as_str).try_for_each(check);
            checked.map_err(|why| format!("the default of config.{name}: {why}"))?;
            defaults.insert(name.into(), default.clone());
        }
    }
    if lists > 1 || expand::names(pattern).count() > MAX_NAMES_IN_A_PATTERN {
        return Err(format!(
            "a pattern may name {MAX_NAMES_IN_A_PATTERN} config keys, and one list among them; split it"
        ));
    }
    *count += defaults.values().filter_map(Json::as_array).map(Vec::len).sum::<usize>().max(1);
    if *count > MAX_GRANTS {
        return Err(format!("it asks for over {MAX_GRANTS} grants; ask for fewer"));
    }
    Grants::spell(key, pattern, &Context { config: &defaults, base: Path::new("/") }).map(drop)
}

impl Serialize for Requests {
    /// In the shape that the TOML has.
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut allow = BTreeMap::<_, Vec<_>>::new();
        for (key, pattern) in &self.grants {
            allow.entry(key.trim_start_matches("allow.")).or_default().push(pattern);
        }
        let settings = self.settings.iter().map(|asked| (asked.key(), asked.value.clone()));
        serializer.collect_map(settings.chain([("allow", serde_json::json!(allow))]))
    }
}

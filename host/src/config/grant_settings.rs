//! A source's `allow` and `credentials`, as they are written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::credentials::CredentialSettings;
use super::grants::expand::{PluginConfig, names};
use super::grants::{Context, Grants};
use super::table::Table;
use super::{Error, values};

#[derive(Clone, Debug, Default)]
pub struct GrantSettings {
    /// The patterns of each of [`Grants::KEYS`] that is set.
    patterns: BTreeMap<&'static str, Vec<String>>,
    credentials: Option<Vec<CredentialSettings>>,
}

impl GrantSettings {
    pub fn read(&mut self, source: &mut Table) -> Result<(), Error> {
        if let Some(mut allow) = source.take_table("allow")? {
            // The patterns are checked here too, because here their line is known.
            self.read_allow(&mut allow, Grants::check)?;
            allow.finish()?;
        }
        if let Some(tables) = source.take_tables("credentials")? {
            let credentials = tables.into_iter().map(|table| CredentialSettings::read(table, None));
            self.credentials = Some(credentials.collect::<Result<_, _>>()?);
        }
        Ok(())
    }

    pub fn read_allow(
        &mut self,
        allow: &mut Table,
        mut check: impl FnMut(&str, &[String]) -> Result<(), String>,
    ) -> Result<(), Error> {
        for &key in Grants::KEYS {
            let patterns = allow.take(key.trim_start_matches("allow."), |value| {
                let patterns = values::texts(value)?;
                check(key, &patterns).map(|()| patterns)
            })?;
            self.patterns.extend(patterns.map(|patterns| (key, patterns)));
        }
        Ok(())
    }

    /// These settings, with `base` supplying the keys that they leave out.
    pub fn over(self, base: Self) -> Self {
        Self {
            patterns: base.patterns.into_iter().chain(self.patterns).collect(),
            credentials: self.credentials.or(base.credentials),
        }
    }

    /// Every key with its patterns, which are none if it is not set.
    pub fn by_key(&self) -> Vec<(&'static str, Vec<String>)> {
        let written = |&key| (key, self.patterns.get(key).cloned().unwrap_or_default());
        Grants::KEYS.iter().map(written).collect()
    }

    /// The config keys that the credentials' URLs name.
    pub fn keys_in_credentials(&self) -> impl Iterator<Item = &str> {
        self.credentials.iter().flatten().flat_map(CredentialSettings::config_keys)
    }

    pub fn credential_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.credentials.iter().flatten().flat_map(CredentialSettings::files)
    }

    pub fn resolve(&self, config: &PluginConfig, base: &Path) -> Result<Grants, String> {
        let mut grants = Grants::default();
        for settings in self.credentials.iter().flatten() {
            let resolved = settings.resolve(config, base);
            grants.credentials.extend(resolved.map_err(|why| format!("credentials: {why}"))?);
        }
        let context = Context { config, base };
        for (key, patterns) in self.by_key() {
            let resolved = grants.set(key, &patterns, &context);
            resolved
                .map_err(|why| format!("{}: {why}", place_of_fault(key, &patterns, &context)))?;
        }
        Ok(grants)
    }
}

/// The operator may have written only a config value, and a built-in's manifest the grant.
fn place_of_fault(key: &str, patterns: &[String], context: &Context) -> String {
    let is_bad = |pattern: &&String| Grants::spell(key, pattern, context).is_err();
    let Some((pattern, name)) =
        patterns.iter().find(is_bad).and_then(|pattern| Some((pattern, names(pattern).next()?)))
    else {
        return key.into();
    };
    let is_bad_alone = |item: &Json| {
        let config = PluginConfig::from_iter([(name.into(), item.clone())]);
        Grants::spell(key, pattern, &Context { config: &config, ..*context }).is_err()
    };
    let items = context.config.get(name).and_then(Json::as_array);
    match items.and_then(|items| items.iter().position(is_bad_alone)) {
        Some(index) => format!("{key}, made from config.{name}[{index}]"),
        None => format!("{key}, made from config.{name}"),
    }
}

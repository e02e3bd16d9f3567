//! The edits to a source's file that go with a version of its plugin.

use anyhow::{Context, anyhow, ensure};
use serde_json::Value as Json;

use crate::config::grants::Grants;
use crate::config::manifest::{ConfigKey, Offer};
use crate::config::{Manifest, SourceFile, SourceSpec};
use crate::sandbox::holds_a_secret;

/// A value for a key of the plugin's config.
pub struct ConfigValue {
    pub key: String,
    pub value: Json,
    pub is_secret: bool,
}

impl ConfigValue {
    fn new(key: &str, value: Json, manifest: Option<&Manifest>) -> Self {
        let declared = manifest.and_then(|manifest| manifest.config_key(key));
        let is_secret = declared.is_some_and(|key| key.secret) || holds_a_secret(key, &value);
        Self { key: key.into(), value, is_secret }
    }

    /// Reads the arguments of `--set`. No error quotes a value, as it may be a secret.
    pub fn from_arguments(
        arguments: &[String],
        manifest: Option<&Manifest>,
    ) -> anyhow::Result<Vec<Self>> {
        let mut values: Vec<Self> = Vec::new();
        for argument in arguments {
            let (key, text) = argument
                .split_once('=')
                .context("--set takes KEY=VALUE, for a key of the plugin's config")?;
            let key = key.trim().trim_start_matches("config.");
            ensure!(
                values.iter().all(|earlier| earlier.key != key),
                "--set: `{key}` is given twice; for a list, write {key}='[\"a\", \"b\"]'"
            );
            let declared = manifest.and_then(|manifest| manifest.config_key(key));
            let value = ConfigKey::value_from_argument(declared, text);
            if let Some(keys) = manifest.and_then(|manifest| manifest.config.as_ref()) {
                keys.check_value(key, &value, "").map_err(|why| anyhow!("--set: {why}"))?;
            }
            values.push(Self::new(key, value, manifest));
        }
        Ok(values)
    }

    pub fn write(&self, file: &mut SourceFile) {
        file.set(&["config", &self.key], &self.value, self.is_secret);
    }
}

/// Takes out what `install` once granted and `wanted` does not ask for, so that a rollback gives up
/// what an upgrade gained. What the operator wrote or changed stays.
pub fn revise_granted(file: &mut SourceFile, wanted: Option<&Manifest>) {
    for &key in Grants::KEYS {
        for pattern in file.strings(&path(key)) {
            let request = (key, pattern.clone());
            let is_wanted = wanted.is_some_and(|wanted| wanted.requests.grants.contains(&request));
            if !is_wanted && file.notes.has_granted(key, &pattern.as_str().into()) {
                file.remove_item(&path(key), &pattern);
                file.notes.forget_granted(key, &pattern.into());
            }
        }
    }
    for key in Manifest::requestable_keys() {
        let Some(value) = file.get(&[key]).filter(|value| file.notes.has_granted(key, value))
        else {
            continue;
        };
        file.notes.forget_granted(key, &value);
        match wanted.and_then(|wanted| wanted.requested(key)) {
            Some(asked) => grant_setting(file, key, &asked.value),
            None => file.remove(&[key]),
        }
    }
}

/// Sets aside the config that only `earlier` takes, and brings back what was set aside and
/// `manifest` takes. `spec` is the source as it is now.
pub fn fit_config(
    file: &mut SourceFile,
    manifest: &Manifest,
    earlier: Option<&Manifest>,
    spec: &SourceSpec,
) {
    let takes = |name: &str, value: &Json| {
        manifest.config.as_ref().is_none_or(|keys| keys.check_value(name, value, "").is_ok())
    };
    let config = spec.config_values();
    for (name, value) in file.notes.set_aside.clone() {
        if takes(&name, &value) && !config.contains_key(&name) {
            file.notes.set_aside.remove(&name);
            ConfigValue::new(&name, value, Some(manifest)).write(file);
        }
    }
    for (name, _) in earlier.iter().flat_map(|earlier| earlier.config_keys()) {
        if manifest.config.is_some() && manifest.config_key(name).is_none() {
            file.set_aside(name);
        }
    }
}

pub fn grant(file: &mut SourceFile, offer: &Offer, spec: &SourceSpec) {
    for &key in Grants::KEYS {
        let new = offer.grants.iter().filter(|(wanted, _)| *wanted == key);
        let new: Vec<_> = new.map(|(_, pattern)| pattern.clone()).collect();
        if !new.is_empty() {
            // A new list replaces that of an earlier file, and so has to repeat it.
            let inherited = if file.has(&path(key)) { &[] } else { spec.amendment.patterns(key) };
            file.extend(&path(key), &[inherited, &new].concat());
        }
        new.into_iter().for_each(|pattern| file.notes.note_granted(key, &pattern.into()));
    }
    for (key, value) in &offer.settings {
        grant_setting(file, key, value);
    }
    for (name, value) in &offer.defaults {
        file.set(&["config", name], value, false);
    }
}

fn grant_setting(file: &mut SourceFile, key: &str, value: &Json) {
    file.set(&[key], value, false);
    file.notes.note_granted(key, value);
}

fn path(key: &str) -> Vec<&str> {
    key.split('.').collect()
}

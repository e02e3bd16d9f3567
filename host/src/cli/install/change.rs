//! Works out what an install changes in the config, and checks the result before it is written.

#[cfg(test)]
mod tests;

use anyhow::{Context, anyhow, ensure};
use serde_json::Value as Json;

use super::Release;
use crate::config::grants::Grants;
use crate::config::manifest::{Ask, ConfigKey, Offer};
use crate::config::{Config, Flags, Manifest, SourceFile, SourceSpec};
use crate::model::text::secret_names::is_secret_name;

pub struct Change {
    pub file: SourceFile,
    /// The whole config as it will be, and the source in it.
    pub config: Config,
    pub spec: SourceSpec,
    /// All that the source gains.
    pub asks: Vec<Ask>,
    /// Whether a secret is written into the file.
    pub adds_secret: bool,
}

impl Change {
    /// `settings` are the arguments of `--set`.
    pub fn new(
        config: &Config,
        flags: &Flags,
        name: &str,
        release: &Release,
        installed: Option<&Release>,
        settings: &[String],
    ) -> anyhow::Result<Self> {
        let load = |file: &SourceFile| {
            let config = Config::load_with(flags, &file.path, &file.text())?;
            config.spec(name, None).map(|spec| (config, spec))
        };
        let before = config.spec(name, None)?;
        let manifest = release.manifest.as_deref();
        let mut file = SourceFile::open(&config.location, name)?;
        let pin = file.strings(&["sha256"]).unwrap_or_default();
        // Only a file that this pin names was approved. Any other was merely put there.
        let approved = installed.filter(|installed| pin.contains(&installed.sha256));
        let earlier = approved.and_then(|approved| approved.manifest.as_deref());

        if !pin.contains(&release.sha256) {
            file.set(&["sha256"], &release.sha256.as_str().into(), false);
        }
        if let Some((manifest, earlier)) = manifest.zip(earlier) {
            drop_outdated(&mut file, manifest, earlier, &before);
        }
        let values: Vec<_> =
            settings.iter().map(|text| read_setting(text, manifest)).collect::<Result<_, _>>()?;
        for (index, Setting { key, value, is_secret }) in values.iter().enumerate() {
            ensure!(
                values[..index].iter().all(|earlier| earlier.key != *key),
                "--set: `{key}` is given twice; for a list, write {key}='[\"a\", \"b\"]'"
            );
            file.set(&["config", key], value, *is_secret);
        }

        let (_, with_values) = load(&file)?;
        let offer = manifest.map(|manifest| Offer::new(manifest, &with_values, earlier));
        let offer = offer.filter(|_| !before.ignores_requests).unwrap_or_default();
        add_offer(&mut file, &offer, &with_values);

        let (config, spec) = load(&file)?;
        let adds_secret = values.iter().any(|setting| setting.is_secret);
        let change = Self { asks: gains(&before, &spec, &offer), file, config, spec, adds_secret };
        change.check_nothing_overrides(&offer, &values, release)?;
        change.check_sources(release)?;
        Ok(change)
    }

    pub fn is_empty(&self) -> bool {
        self.file.added.is_empty() && self.file.removed.is_empty()
    }

    /// The other sources that run the same plugin.
    pub fn sharers(&self) -> impl Iterator<Item = &str> {
        let name = &self.spec.name;
        let sharing =
            self.config.sources().filter(move |(source, plugin)| plugin == name && source != name);
        sharing.map(|(source, _)| source)
    }

    fn check_nothing_overrides(
        &self,
        offer: &Offer,
        values: &[Setting],
        release: &Release,
    ) -> anyhow::Result<()> {
        let spec = &self.spec;
        let config = spec.config_values();
        let is_in_force = |key| {
            release
                .manifest
                .iter()
                .filter_map(|manifest| manifest.requested(key))
                .all(|asked| asked.is_in_force(spec))
        };
        let grants =
            offer.grants.iter().filter(|(key, pattern)| !spec.amendment.has_pattern(key, pattern));
        let settings = offer.settings.iter().filter(|(key, _)| !is_in_force(key));
        let values =
            values.iter().filter(|setting| config.get(&setting.key) != Some(&setting.value));
        let overridden = (grants.map(|(key, _)| key.to_string()))
            .chain(settings.map(|(key, _)| key.to_string()))
            .chain(values.map(|setting| format!("config.{}", setting.key)))
            .chain((!spec.may_run(&release.sha256)).then(|| "sha256".into()))
            .next();
        overridden.map_or(Ok(()), |key| {
            Err(anyhow!(
                "a later file in conf.d sets `{key}` for the source too, and would win; move that key to {}",
                self.file.path.display()
            ))
        })
    }

    /// No source that works now may be left with a plugin that it cannot start.
    fn check_sources(&self, release: &Release) -> anyhow::Result<()> {
        for source in self.sharers() {
            let spec = self.config.spec(source, None)?;
            ensure!(
                !spec.enabled || spec.may_run(&release.sha256),
                "the source `{source}` runs this plugin too, and is pinned to another file; first add \"{}\" to its `sha256`",
                release.sha256
            );
            let manifest = release.manifest.as_ref().filter(|_| spec.enabled);
            manifest.map(|manifest| manifest.complete(&spec)).transpose()?;
        }
        let Some(manifest) = &release.manifest else { return Ok(()) };
        if let Some((key, help)) = Offer::new(manifest, &self.spec, None).missing.first() {
            return Err(anyhow!(
                "it requires config.{key} ({help}); give that with --set {key}=VALUE"
            ));
        }
        Ok(manifest.complete(&self.spec).map(drop)?)
    }
}

/// One argument of `--set`.
struct Setting {
    key: String,
    value: Json,
    is_secret: bool,
}

/// No error quotes the value, as it may be a secret.
fn read_setting(text: &str, manifest: Option<&Manifest>) -> anyhow::Result<Setting> {
    let (key, value) =
        text.split_once('=').context("--set takes KEY=VALUE, for a key of the plugin's config")?;
    let key = key.trim().trim_start_matches("config.");
    let declared = manifest.and_then(|manifest| manifest.config_key(key));
    let value = ConfigKey::value_from_argument(declared, value);
    if let Some(keys) = manifest.and_then(|manifest| manifest.config.as_ref()) {
        keys.check_value(key, &value, "").map_err(|why| anyhow!("--set: {why}"))?;
    }
    let is_secret = declared.is_some_and(|declared| declared.secret) || is_secret_name(key);
    Ok(Setting { key: key.into(), value, is_secret })
}

/// Takes out what was there for the earlier version alone. A rollback so gives up what an upgrade
/// gained, and loses the config keys that the older plugin would refuse.
fn drop_outdated(
    file: &mut SourceFile,
    manifest: &Manifest,
    earlier: &Manifest,
    before: &SourceSpec,
) {
    for request @ (key, pattern) in &earlier.requests.grants {
        if !manifest.requests.grants.contains(request) {
            file.remove_item(&path(key), pattern);
        }
    }
    for asked in &earlier.requests.settings {
        if manifest.requested(asked.key()).is_none() && asked.is_in_force(before) {
            file.remove(&[asked.key()]);
        }
    }
    for (name, _) in earlier.config_keys() {
        if manifest.config.is_some() && manifest.config_key(name).is_none() {
            file.set_aside(&["config", name], &format!("{} does not take this:", manifest.title()));
        }
    }
}

fn add_offer(file: &mut SourceFile, offer: &Offer, spec: &SourceSpec) {
    for &key in Grants::KEYS {
        let new = offer.grants.iter().filter(|(wanted, _)| *wanted == key);
        let new: Vec<_> = new.map(|(_, pattern)| pattern.clone()).collect();
        if !new.is_empty() {
            // A new list replaces that of an earlier file, and so has to repeat it.
            let inherited = if file.has(&path(key)) { &[] } else { spec.amendment.patterns(key) };
            file.extend(&path(key), &[inherited, &new].concat());
        }
    }
    for (key, value) in &offer.settings {
        file.set(&[key], value, false);
    }
    for (name, value) in &offer.defaults {
        file.set(&["config", name], value, false);
    }
}

/// Grants are compared as the config gives them, and not taken from the offer. A new config value
/// can also bring to life a pattern that was there before.
fn gains(before: &SourceSpec, after: &SourceSpec, offer: &Offer) -> Vec<Ask> {
    let mut asks = Vec::new();
    for ((key, patterns), (_, old)) in after.grants.by_key().into_iter().zip(before.grants.by_key())
    {
        let new = patterns.iter().filter(|pattern| !old.contains(pattern));
        asks.extend(new.map(|pattern| Ask::of_grant(key, pattern)));
    }
    let others: Vec<_> = offer.asks().filter(|ask| !asks.contains(ask)).cloned().collect();
    [asks, others].concat()
}

fn path(key: &str) -> Vec<&str> {
    key.split('.').collect()
}

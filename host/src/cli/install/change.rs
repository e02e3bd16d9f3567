//! Works out what an install changes in the config, and checks the result before it is written.

#[cfg(test)]
mod tests;

use anyhow::{anyhow, ensure};

use super::Release;
use super::edits::{self, ConfigValue};
use crate::config::manifest::{Ask, Offer};
use crate::config::{Config, Flags, SourceFile, SourceSpec};

pub struct Change {
    pub file: SourceFile,
    /// The whole config as it will be, and a source of the plugin in it.
    pub config: Config,
    pub spec: SourceSpec,
    /// All that the source gains.
    pub asks: Vec<Ask>,
    /// Whether a secret is written into the file.
    pub adds_secret: bool,
    /// Whether the source had settings before.
    pub had_table: bool,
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
        let values = ConfigValue::from_arguments(settings, manifest)?;
        // If the plugin runs only under other names, a table of its own would start a new source.
        let runs_it = |&(_, plugin): &(&str, &str)| plugin == name;
        if let Some((source, _)) = config.sources().find(runs_it).filter(|_| !before.has_table) {
            ensure!(
                values.is_empty(),
                "--set: the plugin runs as the source `{source}`; set that in its table"
            );
            let (config, _) = load(&file)?;
            let spec = config.spec(source, None)?;
            let change =
                Self { file, config, spec, asks: Vec::new(), adds_secret: false, had_table: true };
            return change.check_sharers(release).map(|()| change);
        }

        let sha256 = release.sha256.as_str().into();
        if !file.strings(&["sha256"]).contains(&release.sha256) {
            file.set(&["sha256"], &sha256, false);
        }
        if let Some(manifest) = manifest {
            let earlier = installed.and_then(|installed| installed.manifest.as_deref());
            edits::fit_config(&mut file, manifest, earlier, &before);
            if !before.ignores_requests {
                edits::revise_granted(&mut file, Some(manifest));
            }
        }
        values.iter().for_each(|value| value.write(&mut file));

        let (_, revised) = load(&file)?;
        let was_granted = |key: &str, value: &_| file.notes.has_granted(key, value);
        let offer =
            manifest.map(|manifest| Offer::without_declined(manifest, &revised, was_granted));
        let offer = offer.filter(|_| !before.ignores_requests).unwrap_or_default();
        edits::grant(&mut file, &offer, &revised);
        // The old file may not work with the new settings, so a list must no longer allow it.
        if file.is_changed()
            && installed.is_some_and(|installed| installed.sha256 != release.sha256)
        {
            file.set(&["sha256"], &sha256, false);
        }

        let (config, spec) = load(&file)?;
        let mut asks = Ask::gains(&before, &spec, manifest);
        let gained = asks.clone();
        asks.extend(offer.asks().filter(|ask| !gained.contains(ask)).cloned());
        let adds_secret = values.iter().any(|value| value.is_secret);
        let change = Self { file, config, spec, asks, adds_secret, had_table: before.has_table };
        change.check_nothing_overrides(&offer, &values, release)?;
        change.check_sharers(release)?;
        change.check_config(release)?;
        Ok(change)
    }

    /// The sources that run the plugin under another name.
    pub fn sharers(&self) -> impl Iterator<Item = &str> {
        let name = &self.spec.plugin;
        let sharing =
            self.config.sources().filter(move |(source, plugin)| plugin == name && source != name);
        sharing.map(|(source, _)| source)
    }

    fn check_nothing_overrides(
        &self,
        offer: &Offer,
        values: &[ConfigValue],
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
            .chain((!spec.pin.allows(&release.sha256)).then(|| "sha256".into()))
            .next();
        overridden.map_or(Ok(()), |key| {
            Err(anyhow!(
                "a later file in conf.d sets `{key}` for the source too, and would win; move that \
                 key to {}",
                self.file.path.display()
            ))
        })
    }

    /// No source that works now may be left with a plugin that it cannot start.
    fn check_sharers(&self, release: &Release) -> anyhow::Result<()> {
        for source in self.sharers() {
            let spec = self.config.spec(source, None)?;
            ensure!(
                !spec.enabled || spec.pin.allows(&release.sha256),
                "the source `{source}` runs this plugin too, and is pinned to another file; first \
                 add \"{}\" to its `sha256`",
                release.sha256
            );
            let manifest = release.manifest.as_ref().filter(|_| spec.enabled);
            manifest.map(|manifest| manifest.complete(spec)).transpose()?;
        }
        Ok(())
    }

    fn check_config(&self, release: &Release) -> anyhow::Result<()> {
        let Some(manifest) = &release.manifest else { return Ok(()) };
        if let Some((key, help)) = Offer::new(manifest, &self.spec).missing.first() {
            return Err(anyhow!(
                "it requires config.{key} ({help}); give that with --set {key}=VALUE"
            ));
        }
        Ok(manifest.complete(self.spec.clone()).map(drop)?)
    }
}

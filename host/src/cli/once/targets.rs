//! Which sources the command line names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use crate::collect::{Plan, PluginFiles};
use crate::config::{Config, SourceSpec};
use crate::model::builtins::Builtin;
use crate::plugin::Origin;
use crate::sys::disk::Stamp;

/// The files that the command line gives, by their plugins' names.
type Files = BTreeMap<String, Origin>;

pub struct Targets {
    pub paths: Vec<PathBuf>,
    names: Vec<String>,
}

impl Targets {
    pub fn new(words: &[String]) -> Self {
        let (paths, names): (Vec<_>, _) =
            words.iter().cloned().partition(|word| word.ends_with(".wasm") || word.contains('/'));
        Self { paths: paths.into_iter().map(PathBuf::from).collect(), names }
    }

    pub fn plan(&self, config: &Config) -> anyhow::Result<Plan> {
        let given = self.files()?;
        let mut files = PluginFiles::scan(&config.plugin_dir)?;
        files.0.retain(|name, _| {
            PluginFiles::staged_for(name).is_none_or(|plugin| !given.contains_key(plugin))
        });
        files.0.extend(given.clone());
        let mut plan = Plan::new(config, &files)?;
        if let Some(unused) =
            self.check(plan.0.values().map(|assignment| &*assignment.spec), &given)?
        {
            bail!("the configured source `{unused}` runs another plugin; rename the file");
        }
        plan.0.retain(|_, assignment| self.selects(&assignment.spec, &given));
        Ok(plan)
    }

    /// The files that no configured source runs.
    pub fn unconfigured<'a>(&'a self, config: &'a Config) -> impl Iterator<Item = &'a PathBuf> {
        self.paths
            .iter()
            .filter(|path| config.sources().all(|(_, plugin)| plugin != plugin_name(path)))
    }

    /// The files given for a recording's plugins. One for its only plugin may have any name.
    pub fn match_recorded<'a>(
        &self,
        specs: impl Iterator<Item = &'a SourceSpec> + Clone,
    ) -> anyhow::Result<Files> {
        let mut files = self.files()?;
        let mut plugins = specs.clone().map(|spec| &spec.plugin);
        if let (1, Some(only)) = (files.len(), plugins.next())
            && plugins.all(|plugin| plugin == only)
        {
            files = files.into_values().map(|origin| (only.clone(), origin)).collect();
        }
        if let Some(unused) = self.check(specs, &files)? {
            bail!("the recording has no plugin `{unused}`; give the file its plugin's name");
        }
        Ok(files)
    }

    pub fn selects(&self, spec: &SourceSpec, files: &Files) -> bool {
        let names_nothing = self.names.is_empty() && self.paths.is_empty();
        names_nothing || self.names.contains(&spec.name) || files.contains_key(&spec.plugin)
    }

    fn files(&self) -> anyhow::Result<Files> {
        let mut files = Files::new();
        for path in &self.paths {
            let stamp =
                Stamp::of(path).with_context(|| format!("cannot read {}", path.display()))?;
            let name = plugin_name(path);
            if files.insert(name.clone(), Origin::File(path.clone(), stamp)).is_some() {
                bail!("two of the files would be the plugin `{name}`; collect them one at a time");
            }
        }
        Ok(files)
    }

    /// Fails on a name that no source has. Returns the plugin of any file that no source runs.
    fn check<'a>(
        &self,
        specs: impl Iterator<Item = &'a SourceSpec> + Clone,
        files: &Files,
    ) -> anyhow::Result<Option<String>> {
        let known: Vec<&str> = specs.clone().map(|spec| &*spec.name).collect();
        if let Some(unknown) = self.names.iter().find(|name| !known.contains(&name.as_str())) {
            if Builtin::named(unknown).is_some_and(|builtin| !builtin.runs_by_default()) {
                bail!(
                    "`{unknown}` runs only once the config has a `[sources.{unknown}]` table; \
                     `gaugebox inspect {unknown}` shows one"
                );
            }
            let known = known.join(", ");
            bail!("there is no source `{unknown}`; name a .wasm file, or one of: {known}");
        }
        Ok(files.keys().find(|plugin| specs.clone().all(|spec| spec.plugin != **plugin)).cloned())
    }
}

/// A build tool's name for a file, such as `Queue.component.wasm`, need not be a legal one.
fn plugin_name(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-")
}

//! Works out from the config and the plugin directory which sources should exist.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::config::{self, Config, SourceSpec, check_name};
use crate::model::Rank;
use crate::model::builtins::{BUILTINS, Builtin, WakesOn};
use crate::plugin::Origin;
use crate::sandbox::CurrentGrants;
use crate::sys::disk::{self, Stamp};
use crate::sys::mappings;

/// The plugin directory's files, by plugin name.
#[derive(Default)]
pub struct PluginFiles(pub BTreeMap<String, Origin>);

impl PluginFiles {
    pub fn scan(directory: &Path) -> anyhow::Result<Self> {
        let unreadable = |error: io::Error| {
            anyhow::anyhow!(
                "cannot read the plugin directory {}: {error}; \
                 make it a readable directory, or choose another with --plugin-dir",
                directory.display()
            )
        };
        let mut files = Self::default();
        for path in disk::list(directory, "wasm").map_err(unreadable)? {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            match Stamp::of(&path) {
                // A link to nothing, or a file that went just now.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                // Loading it will say what is wrong, and be tried again.
                stamp => drop(files.0.insert(name, Origin::File(path, stamp.unwrap_or_default()))),
            }
        }
        Ok(files)
    }

    /// The name that a file has while `install` brings it in or takes it out. A source that is
    /// pinned to just that file runs it from there, so one change of the config switches both the
    /// file and its settings, and a crash cannot leave them mismatched.
    pub fn staged_name(plugin: &str, sha256: &str) -> String {
        format!("{plugin}@{sha256}")
    }

    /// The plugin that a name of that form is for.
    pub fn staged_for(name: &str) -> Option<&str> {
        let (plugin, sha256) = name.split_once('@')?;
        config::sha256(sha256).is_ok().then_some(plugin)
    }

    pub fn plugins(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str).filter(|name| Self::staged_for(name).is_none())
    }

    /// The file that a source runs.
    pub fn for_source(&self, spec: &SourceSpec) -> Option<&Origin> {
        let staged =
            spec.pin.only().and_then(|sha256| self.0.get(&Self::staged_name(&spec.plugin, sha256)));
        // The daemon's list lags behind a removal.
        let is_there = |file: &&Origin| matches!(file, Origin::File(path, _) if path.exists());
        staged.filter(is_there).or(self.0.get(&spec.plugin))
    }
}

/// What one source should be running.
#[derive(Clone, PartialEq)]
pub struct Assignment {
    pub spec: Arc<SourceSpec>,
    /// The error says why the source has no plugin.
    pub origin: Result<Origin, String>,
    /// What would apply to the built-in plugin, which runs on if the file that replaces it is
    /// broken.
    builtin_spec: Option<Arc<SourceSpec>>,
    /// Its plugin, if that is a built-in with nothing to do unless it has state or gets an event.
    pub idle_builtin: Option<&'static Builtin>,
    /// The command that would install its file, unless a pin shows that it has been reviewed.
    pub install_command: Option<String>,
}

impl Assignment {
    pub fn new(spec: SourceSpec, origin: Origin) -> Self {
        Self {
            spec: Arc::new(spec),
            origin: Ok(origin),
            builtin_spec: None,
            idle_builtin: None,
            install_command: None,
        }
    }

    pub fn is_builtin(&self) -> bool {
        self.origin.as_ref().is_ok_and(Origin::is_builtin)
    }

    fn rank(&self) -> Rank {
        self.spec.rank(self.is_builtin())
    }

    pub fn current_grants(&self) -> CurrentGrants {
        let builtin = self.builtin_spec.as_ref().unwrap_or(&self.spec);
        CurrentGrants { builtin: builtin.grants.clone(), file: self.spec.grants.clone() }
    }

    /// What the config says now for a plugin that was started before.
    pub fn spec_for(&self, origin: &Origin) -> &Arc<SourceSpec> {
        let as_builtin = self.builtin_spec.as_ref().filter(|_| origin.is_builtin());
        as_builtin.unwrap_or(&self.spec)
    }
}

/// What each source should be running, by its name.
#[derive(Default)]
pub struct Plan(pub BTreeMap<String, Assignment>);

impl Plan {
    pub fn new(config: &Config, files: &PluginFiles) -> Result<Self, config::Error> {
        let mut plugins: BTreeMap<&str, &str> = config.sources().collect();
        let named: BTreeSet<&str> = plugins.values().copied().collect();
        let unasked = BUILTINS.iter().filter(|builtin| builtin.runs_by_default());
        let available = unasked.map(|builtin| builtin.name).chain(files.plugins());
        for plugin in available.filter(|plugin| !named.contains(plugin)) {
            plugins.entry(plugin).or_insert(plugin);
        }

        let assign = |(name, plugin): (&str, &str)| {
            let file_spec = config.spec(name, None)?;
            let file = files.for_source(&file_spec);
            let builtin = Builtin::named(plugin);
            let origin = match (file, builtin) {
                (Some(file), _) => check_name(plugin)
                    .map(|()| file.clone())
                    .map_err(|why| format!("rename {file}: {why}")),
                (None, Some(builtin)) => Ok(Origin::Builtin(builtin.name)),
                (None, None) => Err(format!(
                    "there is no plugin `{plugin}`; \
                     put {plugin}.wasm in {}, or set `plugin` to one that exists",
                    config.plugin_dir.display()
                )),
            };
            let install_command = match &origin {
                Ok(Origin::File(path, _)) if name == plugin && !file_spec.pin.is_set() => {
                    config.install_command(name, path)
                }
                _ => None,
            };
            let builtin_spec = match builtin.map(|builtin| config.spec(name, Some(builtin))) {
                // The config is the file's, and need not suit the built-in of that name.
                Some(Err(_)) if file.is_some() => None,
                spec => spec.transpose()?,
            };
            let (spec, builtin_spec) = match (file, builtin_spec.map(Arc::new)) {
                (None, Some(builtin_spec)) => (builtin_spec, None),
                (_, replaced) => (Arc::new(file_spec), replaced),
            };
            let idle_builtin = builtin.filter(|builtin| file.is_none() && is_idle(builtin, &spec));
            let assignment =
                Assignment { spec, origin, builtin_spec, idle_builtin, install_command };
            Ok((name.to_owned(), assignment))
        };
        let mut plan = Self(plugins.into_iter().map(assign).collect::<Result<_, _>>()?);
        plan.refuse_excess();
        Ok(plan)
    }

    pub fn runs_builtin(&self, name: &'static str) -> bool {
        let origin = Ok(Origin::Builtin(name));
        self.0.values().any(|assignment| assignment.spec.enabled && assignment.origin == origin)
    }

    /// Refuses the sources that there are no memory mappings for: the lowest rank, by name.
    fn refuse_excess(&mut self) {
        let budget = &*mappings::BUDGET;
        let runs =
            |assignment: &&mut Assignment| assignment.spec.enabled && assignment.origin.is_ok();
        let mut running: Vec<_> = self.0.values_mut().filter(runs).collect();
        running.sort_by_key(|assignment| std::cmp::Reverse(assignment.rank()));
        for assignment in running.into_iter().skip(budget.sources) {
            let most = budget.sources;
            let advice = budget.advice();
            assignment.idle_builtin = None;
            assignment.origin = Err(format!("this machine has room for {most} sources; {advice}"));
        }
    }
}

/// One whose pin does not match is loaded all the same, so that it fails and says why.
fn is_idle(builtin: &Builtin, spec: &SourceSpec) -> bool {
    matches!(builtin.wakes_on, WakesOn::Config | WakesOn::ConfigOrEvents)
        && spec.config_values().is_empty()
        && spec.secret_files.is_empty()
        && builtin.sha256().is_some_and(|sha256| spec.pin.allows(sha256))
}

//! Works out from the config and the plugin directory which sources should exist.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::config::{self, Config, SourceSpec, check_name};
use crate::model::Rank;
use crate::model::builtins::{BUILTINS, Builtin};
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
}

impl Assignment {
    pub fn new(spec: SourceSpec, origin: Origin) -> Self {
        Self { spec: Arc::new(spec), origin: Ok(origin), builtin_spec: None }
    }

    pub fn is_builtin(&self) -> bool {
        self.origin.as_ref().is_ok_and(Origin::is_builtin)
    }

    fn rank(&self) -> Rank {
        Rank::of(self.is_builtin(), self.spec.has_table)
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
        let available =
            BUILTINS.iter().map(|builtin| builtin.name).chain(files.0.keys().map(String::as_str));
        for plugin in available.filter(|plugin| !named.contains(plugin)) {
            plugins.entry(plugin).or_insert(plugin);
        }

        let assign = |(name, plugin): (&str, &str)| {
            let file = files.0.get(plugin);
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
            let replaced = builtin.filter(|_| file.is_some());
            let builtin_spec =
                replaced.map(|builtin| config.spec(name, Some(builtin))).transpose()?.map(Arc::new);
            let spec = Arc::new(config.spec(name, builtin.filter(|_| file.is_none()))?);
            Ok((name.to_owned(), Assignment { spec, origin, builtin_spec }))
        };
        let mut plan = Self(plugins.into_iter().map(assign).collect::<Result<_, _>>()?);
        plan.refuse_excess();
        Ok(plan)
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
            assignment.origin = Err(format!("this machine has room for {most} sources; {advice}"));
        }
    }
}

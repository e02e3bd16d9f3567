//! `gaugebox uninstall`

use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};

use super::edits;
use crate::collect::PluginFiles;
use crate::config::{Config, Flags, Manifest, SourceFile, SourceSpec, check_name};
use crate::model::builtins::Builtin;

#[derive(clap::Args)]
pub struct UninstallArgs {
    /// The name that it is installed under
    name: String,

    #[command(flatten)]
    flags: Flags,
}

pub fn uninstall(UninstallArgs { name, flags }: &UninstallArgs) -> anyhow::Result<ExitCode> {
    check_name(name).map_err(|why| anyhow!(why))?;
    remove(name, flags).with_context(|| format!("cannot uninstall {name}"))?;
    let done =
        format!("{name} is uninstalled. Its saved state is kept for the next of that name.\n");
    crate::cli::print(done.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn remove(name: &str, flags: &Flags) -> anyhow::Result<()> {
    let config = Config::load(flags)?;
    let spec = config.spec(name, None)?;
    ensure!(
        spec.plugin == name,
        "that source runs the plugin `{}`; remove its table instead",
        spec.plugin
    );
    let mut file = SourceFile::open(&config.location, name)?;
    let files = PluginFiles::scan(&config.plugin_dir)?;
    let has_file = files.0.keys().any(|file| PluginFiles::staged_for(file).unwrap_or(file) == name);
    let is_builtin = Builtin::named(name).is_some();
    if is_builtin && !has_file {
        bail!("it is built in; turn it off with `enabled = false` under [sources.{name}]");
    }
    ensure!(has_file || file.has(&[]), "it is not installed; `gaugebox plugins` lists what is");

    match Builtin::named(name) {
        Some(builtin) => leave_to(builtin, &mut file, &spec),
        None => file.remove_source(),
    }
    let rest = Config::load_with(flags, &file.path, &file.text())?;
    // A built-in takes the place of a file that had replaced it.
    for (source, _) in rest.sources().filter(|&(_, plugin)| plugin == name && !is_builtin) {
        ensure!(
            !rest.spec(source, None)?.enabled,
            "the config has another table [sources.{source}], whose source would fail without \
             the plugin; remove that first"
        );
    }
    super::files::remove(&config, &spec, &file)
}

/// Hands the source's table back to the built-in that the file had replaced. The operator may have
/// written it for the built-in, so only the pin, `install`'s grants and unknown config keys go.
fn leave_to(builtin: &Builtin, file: &mut SourceFile, spec: &SourceSpec) {
    let manifest = Manifest::of_builtin(builtin);
    file.remove(&["sha256"]);
    edits::revise_granted(file, None);
    edits::fit_config(file, manifest, None, spec);
    for name in spec.config_values().keys().filter(|name| manifest.config_key(name).is_none()) {
        file.set_aside(name);
    }
    if file.is_source_empty() {
        file.remove_source();
    }
}

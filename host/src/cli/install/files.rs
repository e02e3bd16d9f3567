//! Puts a plugin and its config in place, or takes them away, so that a crash at any step leaves
//! the source whole: as it was, or as it is meant to be.
//!
//! Two files cannot be replaced in one step. So the plugin passes through its staged name, from
//! which a source that is pinned to it can run it, and the write of the config alone decides.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};

use super::Release;
use super::change::Change;
use crate::collect::PluginFiles;
use crate::config::{Config, SourceFile, SourceSpec};
use crate::plugin::Origin;
use crate::sys::disk::published;

const NEW_MAIN_CONFIG: &str = "# While this file is here, gaugebox also reads conf.d/*.toml.\n";

/// Returns what the operator should know of the files.
pub fn commit(config: &Config, change: &Change, release: &Release) -> anyhow::Result<String> {
    let Change { file, spec, .. } = change;
    let _lock = lock(config, file)?;
    let base = config.location.base();
    for directory in [&config.plugin_dir, &base.join("conf.d")] {
        attempt(directory, published::create_directory)?;
    }
    finish_earlier_install(config, &config.spec(&spec.plugin, None)?)?;
    let mut notes = String::new();
    let main_config =
        config.location.file().map_or_else(|| base.join("gaugebox.toml"), Path::to_owned);
    if config.location.file().is_none() {
        attempt(&main_config, |path| published::replace(path, NEW_MAIN_CONFIG.as_bytes(), None))?;
        notes += &format!(
            "There was no config, so {} was made; run gaugebox in that folder.\n",
            main_config.display()
        );
    }

    let installed = plugin_path(config, &spec.plugin);
    let is_there = std::fs::read(&installed).is_ok_and(|wasm| wasm == release.wasm);
    let staged = (!is_there)
        .then(|| plugin_path(config, &PluginFiles::staged_name(&spec.plugin, &release.sha256)));
    if let Some(staged) = &staged {
        attempt(staged, |path| published::replace(path, &release.wasm, None))?;
    }
    if file.is_changed() {
        let secret_group = change.adds_secret.then(|| daemons_group(config));
        let written = attempt(&file.path, |path| {
            published::replace(path, file.text().as_bytes(), secret_group)
        });
        if let (Err(_), Some(staged), Ok(false)) = (&written, &staged, file.is_outdated()) {
            // It is of no use now, and harmless if it stays.
            let _ = published::remove(staged);
        }
        written?;
        if change.adds_secret {
            notes += &format!(
                "{0} holds a secret, so only its owner and group can read it. A daemon that runs as \
                 another user would refuse all its config; for one, run: chgrp ITS_GROUP {0}\n",
                file.path.display()
            );
        }
    }
    if let Some(staged) = &staged {
        attempt(&installed, |path| published::rename(staged, path))?;
    }
    Ok(notes)
}

/// `file` has had the plugin's lines taken out.
pub fn remove(config: &Config, spec: &SourceSpec, file: &SourceFile) -> anyhow::Result<()> {
    let _lock = lock(config, file)?;
    finish_earlier_install(config, spec)?;
    let mut plugin =
        Some(plugin_path(config, &spec.plugin)).filter(|path| path.symlink_metadata().is_ok());
    if let (Some(path), Some(sha256)) = (&mut plugin, spec.pin.only()) {
        let staged = plugin_path(config, &PluginFiles::staged_name(&spec.plugin, sha256));
        attempt(path, |path| published::rename(path, &staged))?;
        *path = staged;
    }
    match &file.original {
        Some(_) if !file.has_settings() => attempt(&file.path, published::remove)?,
        Some(original) if *original != file.text() => {
            attempt(&file.path, |path| published::replace(path, file.text().as_bytes(), None))?;
        }
        Some(_) | None => {}
    }
    plugin.map_or(Ok(()), |path| attempt(&path, published::remove))
}

/// Guesses the group that the daemon runs in, from files that it has to read. The package gives
/// `secrets` that group.
fn daemons_group(config: &Config) -> u32 {
    let secrets = config.location.base().join("secrets");
    let models = [Some(&*secrets), config.location.file(), Some(&config.data_dir)];
    let mut groups = models.into_iter().flatten().flat_map(Path::metadata).map(|model| model.gid());
    groups.find(|&group| group != 0).unwrap_or(rustix::process::getegid().as_raw())
}

/// Keeps other installs out until it is dropped.
fn lock(config: &Config, file: &SourceFile) -> anyhow::Result<File> {
    let base = config.location.base();
    let directory = File::open(base).with_context(|| format!("cannot open {}", base.display()))?;
    directory.lock().with_context(|| format!("cannot lock {}", base.display()))?;
    ensure!(
        !file.is_outdated()?,
        "{} has changed meanwhile; run the command again",
        file.path.display()
    );
    Ok(directory)
}

/// Gives a staged file that the source runs its proper name, and removes any that it does not.
fn finish_earlier_install(config: &Config, spec: &SourceSpec) -> anyhow::Result<()> {
    let files = PluginFiles::scan(&config.plugin_dir)?;
    let in_use = files.for_source(spec);
    for (name, file) in &files.0 {
        if let (Origin::File(staged, _), true) =
            (file, PluginFiles::staged_for(name) == Some(&spec.plugin))
        {
            match in_use == Some(file) {
                true => attempt(&plugin_path(config, &spec.plugin), |path| {
                    published::rename(staged, path)
                })?,
                false => attempt(staged, published::remove)?,
            }
        }
    }
    Ok(())
}

fn plugin_path(config: &Config, name: &str) -> PathBuf {
    config.plugin_dir.join(format!("{name}.wasm"))
}

fn attempt(path: &Path, change: impl FnOnce(&Path) -> std::io::Result<()>) -> anyhow::Result<()> {
    change(path).map_err(|error| {
        anyhow!(
            "cannot change {}: {error}; run the command again where it can, perhaps as root",
            path.display()
        )
    })
}

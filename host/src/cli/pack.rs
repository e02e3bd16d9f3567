//! `gaugebox pack`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow};

use crate::config::manifest::MAX_BYTES;
use crate::config::{Limits, Manifest};
use crate::model::text::encoding;
use crate::plugin::section;
use crate::sys::disk::{published, read_regular};

#[derive(clap::Args)]
pub struct Args {
    /// The plugin, which is changed in place. Any manifest that it has is replaced.
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,

    /// The manifest
    #[arg(long, value_name = "FILE", default_value = "plugin.toml")]
    manifest: PathBuf,
}

pub fn run(Args { file, manifest }: &Args) -> anyhow::Result<ExitCode> {
    let text = read_manifest(manifest)?;
    let shown = file.display();
    let wasm = read_regular(file, Limits::MOST_PLUGIN_BYTES as u64)
        .with_context(|| format!("cannot read {shown}"))?;
    let packed = section::with_manifest(&wasm, &text).map_err(|why| anyhow!("{shown} {why}"))?;
    published::replace(file, &packed, None).with_context(|| format!("cannot write {shown}"))?;
    Ok(ExitCode::SUCCESS)
}

/// Gives its text as plain UTF-8, however it was saved.
fn read_manifest(path: &Path) -> anyhow::Result<String> {
    let label = path.display().to_string();
    let bytes = read_regular(path, MAX_BYTES as u64).map_err(|error| {
        anyhow!("cannot read {label}: {error}; name the plugin's manifest with --manifest")
    })?;
    let text =
        encoding::decode(&bytes).map_err(|why| anyhow!("{label}: {why}; save it as UTF-8"))?;
    for key in Manifest::parse(&label, text.as_bytes())?.passed_over {
        super::note(&format!(
            "{label}: this gaugebox passes over the key `{key}`; is it misspelt or misplaced?"
        ));
    }
    Ok(text)
}

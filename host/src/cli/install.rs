//! `gaugebox install` and `gaugebox uninstall`

mod approval;
mod change;
mod edits;
mod files;
mod trial;
mod uninstall;

use std::cell::Cell;
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use bytes::Bytes;
use bytesize::ByteSize;
use change::Change;
pub use uninstall::{UninstallArgs, uninstall};

use crate::collect::PluginFiles;
use crate::config::{self, Config, Flags, Limits, Manifest, SourceSpec, check_name};
use crate::model::builtins::Builtin;
use crate::plugin::fetch::{Place, PublicKey};
use crate::plugin::{self, section};

/// The progress line is drawn again after this many bytes.
const PROGRESS_STEP: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// Where the plugin is. A registry's login is taken from Docker's config.json.
    #[arg(value_name = "FILE, https://… or oci://…")]
    place: String,

    /// The name of the plugin and of its source here [default: the manifest's, else the file's]
    #[arg(long)]
    name: Option<String>,

    /// Set a key of the plugin's config; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,

    /// Require a cosign signature by this public key. That of a file or a URL is beside it, as
    /// NAME.wasm.sigstore.json.
    #[arg(long, value_name = "cosign.pub")]
    key: Option<PathBuf>,

    /// Require the .wasm file to have this hash
    #[arg(long, value_name = "HASH", value_parser = config::sha256)]
    sha256: Option<String>,

    /// Approve whatever it asks for; needed without a terminal
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    flags: Flags,
}

/// A plugin's file, as `install` needs to know it.
struct Release {
    wasm: Bytes,
    sha256: String,
    manifest: Option<Arc<Manifest>>,
}

impl Release {
    fn title(&self) -> String {
        self.manifest
            .as_ref()
            .map_or("a file without a manifest".into(), |manifest| manifest.title())
    }
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let config = Config::load(&args.flags)?;
    let place = Place::parse(&args.place)?;
    let done = install(args, &config, &place).with_context(|| format!("cannot install {place}"))?;
    let mut printout = super::printout::Printout::default();
    done.lines().for_each(|line| printout.line(line));
    super::print(&printout.into_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Returns what to tell the operator.
fn install(args: &Args, config: &Config, place: &Place) -> anyhow::Result<String> {
    args.name.as_deref().map(check_name).transpose().map_err(|why| anyhow!("--name: {why}"))?;
    let release = fetch(args, config, place)?;
    let name = match (&args.name, &release.manifest) {
        (Some(name), _) => name.clone(),
        (None, Some(manifest)) => manifest.name.clone(),
        (None, None) => place.stem(),
    };
    check_name(&name).map_err(|why| anyhow!("{why}, with --name"))?;
    let installed = find_installed(config, &config.spec(&name, None)?)?;
    let is_operators_choice =
        args.name.is_some() || (place.stem() == name && Builtin::named(&name).is_none());
    if !is_operators_choice {
        check_claim(config, &name, installed.as_ref())?;
    }

    let change =
        Change::new(config, &args.flags, &name, &release, installed.as_ref(), &args.settings)?;
    let is_there = installed.as_ref().is_some_and(|installed| installed.sha256 == release.sha256);
    let mut notes = String::new();
    let done = if is_there && !change.file.is_changed() {
        "is installed already"
    } else {
        approval::ask(args, place, &release, installed.as_ref(), &change)?;
        notes += &trial::start(&change, &release)?;
        "is installed"
    };
    notes += &files::commit(config, &change, &release)?;
    let next = match change.spec.enabled {
        true => format!(
            "A running gaugebox takes it up by itself; see `gaugebox status {}`.",
            change.spec.name
        ),
        false => "Its source has `enabled = false`, and so does not run.".into(),
    };
    Ok(format!("{name} {done}. {next}\n{notes}"))
}

fn fetch(args: &Args, config: &Config, place: &Place) -> anyhow::Result<Release> {
    let key = args.key.as_deref().map(PublicKey::read).transpose()?;
    let max_bytes =
        config.spec(&args.name.clone().unwrap_or(place.stem()), None)?.limits.plugin_bytes;
    let drawn_at = Cell::new(None);
    let draw = |bytes: usize, total: Option<u64>| {
        let step = Some(bytes / PROGRESS_STEP);
        if io::stderr().is_terminal() && drawn_at.replace(step) != step {
            let total: String =
                total.iter().map(|&total| format!(" of {}", ByteSize(total))).collect();
            let _ = write!(io::stderr(), "\r\x1b[Kdownloading: {}{total}", ByteSize(bytes as u64));
        }
    };
    let wasm = place.fetch(max_bytes, key.as_ref(), &draw);
    if drawn_at.get().is_some() {
        let _ = write!(io::stderr(), "\r\x1b[K");
    }

    let wasm = wasm?;
    let sha256 = plugin::sha256(&wasm);
    ensure!(
        args.sha256.as_ref().is_none_or(|wanted| *wanted == sha256),
        "its hash is {sha256}, and not that of --sha256; it is another file, or has been changed"
    );
    let manifest = section::manifest_of(&wasm).map_err(|why| anyhow!("it {why}"))?;
    Ok(Release { wasm: wasm.into(), sha256, manifest: manifest.map(Arc::new) })
}

/// The file that the source runs now.
fn find_installed(config: &Config, spec: &SourceSpec) -> anyhow::Result<Option<Release>> {
    let SourceSpec { name, plugin, .. } = spec;
    ensure!(
        plugin == name,
        "the source `{name}` runs the plugin `{plugin}`; choose another name with --name"
    );
    let files = PluginFiles::scan(&config.plugin_dir)?;
    let Some(file) = files.for_source(spec) else { return Ok(None) };
    let (wasm, sha256) =
        file.read(Limits::MOST_PLUGIN_BYTES).with_context(|| format!("cannot read {file}"))?;
    // A broken file is just what an install mends.
    let manifest = file.manifest(&wasm).ok().flatten();
    Ok(Some(Release { wasm: wasm.into_owned().into(), sha256, manifest }))
}

/// A plugin gets the config, grants and state of whatever has its name. So a name that only its
/// manifest has chosen must be free, or be that of an earlier version.
fn check_claim(config: &Config, name: &str, installed: Option<&Release>) -> anyhow::Result<()> {
    let earlier = installed.and_then(|installed| installed.manifest.as_ref());
    let is_upgrade = earlier.is_some_and(|earlier| earlier.name == name);
    let is_taken = installed.is_some()
        || Builtin::named(name).is_some()
        || config.sources().any(|(_, plugin)| plugin == name);
    ensure!(
        is_upgrade || !is_taken,
        "the name `{name}` is in use here, and the plugin would get that source's config, grants \
         and state; choose another with --name, or confirm with --name {name}"
    );
    Ok(())
}

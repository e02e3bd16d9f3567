//! `--watch`

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Args;
use super::targets::Targets;
use crate::cli::note;
use crate::config::{Config, Location};
use crate::sys::disk::settling::{LOOKS_AT_A_CHANGE, Settling};
use crate::sys::disk::{self, Stamp};

const POLL: Duration = Duration::from_millis(150);

/// Collects now, and after each change to a file that the result depends on.
pub fn repeat<T>(args: &Args, targets: &Targets, collect: impl Fn() -> anyhow::Result<T>) -> ! {
    loop {
        // It moves only with a change to the config, which ends this round.
        let plugin_dir = Config::load(&args.flags).ok().map(|config| config.plugin_dir);
        let look = || stamps(args, targets, plugin_dir.as_deref());
        let mut files = Settling::new(look());
        if let Err(error) = collect() {
            note(&format!("{error:#}"));
        }
        note("waiting for a new build or config; Ctrl-C stops");
        // A build may remove the file first, and then take a while to write it.
        let is_built = || targets.paths.iter().all(|path| path.exists());
        while !(is_built() && files.look(look(), LOOKS_AT_A_CHANGE)) {
            std::thread::sleep(POLL);
        }
    }
}

fn stamps(
    args: &Args,
    targets: &Targets,
    plugin_dir: Option<&Path>,
) -> Vec<(Option<Stamp>, PathBuf)> {
    let mut files = Location::find(args.flags.config.as_deref()).files().unwrap_or_default();
    files.extend(
        plugin_dir.and_then(|directory| disk::list(directory, "wasm").ok()).unwrap_or_default(),
    );
    files.extend(targets.paths.iter().chain(&args.replay).chain(&args.calls.events).cloned());
    files.into_iter().map(|path| (Stamp::of(&path).ok(), path)).collect()
}

//! `--watch`

use std::path::PathBuf;
use std::time::Duration;

use super::Args;
use super::targets::Targets;
use crate::cli::note;
use crate::config::{Config, Location};
use crate::disk::{self, Stamp};

const POLL: Duration = Duration::from_millis(150);

/// Collects now, and after each change to a file that the result depends on.
pub fn repeat<T>(args: &Args, targets: &Targets, collect: impl Fn() -> anyhow::Result<T>) -> ! {
    let stamp_all = |files: Vec<PathBuf>| -> Vec<_> {
        files.into_iter().map(|path| (Stamp::of(&path).ok(), path)).collect()
    };
    let look = || stamp_all(files(args, targets));
    let mut seen = look();
    loop {
        if let Err(error) = collect() {
            note(&format!("{error:#}"));
        }
        note("waiting for a new build or config; Ctrl-C stops");
        let mut latest = seen.clone();
        seen = loop {
            std::thread::sleep(POLL);
            let before = std::mem::replace(&mut latest, look());
            // A build may remove the file first, and then take a while to write it.
            let is_built = targets.paths.iter().all(|path| path.exists());
            if latest != seen && latest == before && is_built {
                break latest;
            }
        };
    }
}

fn files(args: &Args, targets: &Targets) -> Vec<PathBuf> {
    let mut files = Location::find(args.flags.config.as_deref()).files().unwrap_or_default();
    if let Ok(config) = Config::load(&args.flags) {
        files.extend(disk::list(&config.plugin_dir, "wasm").unwrap_or_default());
    }
    files.extend(targets.paths.iter().chain(&args.replay).cloned());
    files
}

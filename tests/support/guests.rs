//! The plugins that tests drop in, built from their sources once a run.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use super::repository;

static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = repository().join("target/guests");
    let output = Command::new(env!("CARGO"))
        .args(["build", "--locked", "--package=puppet", "--package=queue", "--package=tally"])
        .args(["--target=wasm32-wasip2", "--profile=plugin", "--target-dir"])
        .arg(&directory)
        .current_dir(repository())
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "cannot build the guests; tests/run.sh sets up for it:\n{log}"
    );
    directory.join("wasm32-wasip2/plugin")
});

pub fn guest(name: &str) -> Vec<u8> {
    fs::read(BUILT.join(name).with_extension("wasm")).unwrap()
}

/// The puppet under another version. The versions `init-fails`, `traps` and `refuses` do as they
/// say.
pub fn puppet(version: &str) -> Vec<u8> {
    const MARK: &[u8] = b"puppet-version:1_______________";
    let mut wasm = guest("puppet");
    let at = wasm.windows(MARK.len()).position(|bytes| bytes == MARK).unwrap();
    wasm[at..at + MARK.len()].copy_from_slice(format!("puppet-version:{version:_<16}").as_bytes());
    wasm
}

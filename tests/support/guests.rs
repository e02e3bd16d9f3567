//! The plugins that tests drop in, built from their sources once a run.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use sha2::{Digest, Sha256};

use super::{bare, repository};

static PLUGINS: LazyLock<PathBuf> = LazyLock::new(|| {
    build(&["--package=puppet", "--package=logcount", "--package=tally", "--target=wasm32-wasip2"])
});

static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
    build(&["--package=program", "--examples", "--target=wasm32-wasip1", "--target=wasm32-wasip2"])
});

static FETCHER: LazyLock<PathBuf> =
    LazyLock::new(|| build(&["--package=fetcher", "--examples", "--target=wasm32-wasip2"]));

fn build(arguments: &[&str]) -> PathBuf {
    let directory = repository().join("target/guests");
    let output = Command::new(env!("CARGO"))
        .args(["build", "--locked", "--profile=plugin", "--target-dir"])
        .arg(&directory)
        .args(arguments)
        .current_dir(repository())
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success(),
        "cannot build the guests; tests/run.sh sets up for it:\n{log}"
    );
    directory
}

pub fn guest(name: &str) -> Vec<u8> {
    fs::read(PLUGINS.join(format!("wasm32-wasip2/plugin/{name}.wasm"))).unwrap()
}

/// `tests/guests/program`, as a preview 1 module and as a component.
pub fn programs() -> [Vec<u8>; 2] {
    let path = |wasi| PROGRAMS.join(format!("wasm32-{wasi}/plugin/examples/program.wasm"));
    ["wasip1", "wasip2"].map(|wasi| fs::read(path(wasi)).unwrap())
}

/// `tests/guests/fetcher`, which uses `wasi:http`.
pub fn fetcher() -> Vec<u8> {
    fs::read(FETCHER.join("wasm32-wasip2/plugin/examples/fetcher.wasm")).unwrap()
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

/// Appends a manifest without checking it, as any other tool could.
pub fn with_manifest(wasm: &[u8], manifest: impl AsRef<[u8]>) -> Vec<u8> {
    [wasm, &bare::section(0, &[b"\x11gaugebox:manifest", manifest.as_ref()].concat())].concat()
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

//! What some tests need from outside the project. Without it they skip aloud, or fail in CI.

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::repository;

/// Says that the running test is skipped, and why.
pub fn skip(why: &str) {
    assert!(env::var_os("CI").is_none(), "CI may skip no test, but {why}");
    say_skipped(why);
}

fn say_skipped(why: &str) {
    let line = format!("SKIPPED {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    // The test harness captures `eprintln!`, but not this.
    std::io::stderr().write_all(line.as_bytes()).unwrap();
}

/// A program that `tests/fetch-tools.sh` has unpacked, or that is on the `PATH`.
pub fn tool(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let fetched = ["bin", "sbin"].map(|folder| repository().join("target/tools/usr").join(folder));
    let directories = fetched.into_iter().chain(env::split_paths(&path));
    let found = directories.map(|directory| directory.join(name)).find(|program| program.is_file());
    if found.is_none() {
        skip(&format!("{name} is missing; put it on the PATH, or see docs/development.md"));
    }
    found
}

/// The library that, once preloaded, sets one process's clock.
pub fn faketime_library() -> Option<PathBuf> {
    let library = format!("usr/lib/{}-linux-gnu/faketime/libfaketime.so.1", env::consts::ARCH);
    let roots = [repository().join("target/tools"), "/".into()];
    let found = roots.into_iter().map(|root| root.join(&library)).find(|path| path.is_file());
    if found.is_none() {
        skip("libfaketime is missing; tests/fetch-tools.sh gets it");
    }
    found
}

/// Other projects' test data, which is not part of this one. Without it a test skips, even in
/// CI, as no package holds it.
pub fn reference_data(name: &str) -> Option<PathBuf> {
    let root = env::var_os("GAUGEBOX_TEST_DATA")
        .map_or_else(|| repository().join("../shared/data"), PathBuf::from);
    let found = root.join(name).canonicalize().ok();
    if found.is_none() {
        say_skipped(&format!("it needs the data {name}; see docs/development.md"));
    }
    found
}

/// What `promtool check metrics` says of this text, which it must be able to parse.
pub fn promtool_remarks(promtool: &Path, text: &str) -> String {
    let input = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&input, text).unwrap();
    let mut command = Command::new(promtool);
    let output = command.args(["check", "metrics"]).stdin(input.into_file()).output().unwrap();
    let remarks = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    // 3 means that it has advice on names.
    assert!(matches!(output.status.code(), Some(0 | 3)), "{remarks}");
    remarks
}

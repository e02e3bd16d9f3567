//! The plugin on a fake host. That one does not finish a rotated file, so each is read before it is
//! rotated here, and `tests/e2e/logs.rs` has the rest.

mod config;
mod files;
mod lines;
mod state;

use gaugebox_sdk::testing::{Collected, FakeHost, Running};

use super::Logs;
use crate::metric::LINES_READ;

const LOG: &str = "/log/app.log";
const ERRORS: &str = r#"{"name": "errors_total", "match": "ERROR"}"#;

/// Both are the items of a JSON list.
fn config(paths: &str, metrics: &str) -> String {
    format!(r#"{{"paths": [{paths}], "metrics": [{metrics}]}}"#)
}

/// An instance that has made its first call.
fn start(fake: &FakeHost, paths: &str, metrics: &str) -> Running<Logs> {
    let mut logs = fake.start(&config(paths, metrics)).unwrap();
    logs.collect().unwrap();
    logs
}

/// What these metrics make of these lines.
fn collect(metrics: &str, lines: impl AsRef<[u8]>) -> Collected {
    let fake = FakeHost::new();
    let mut logs = start(&fake, r#""/log/app.log""#, metrics);
    fake.write(LOG, lines);
    logs.collect().unwrap()
}

#[track_caller]
fn assert_lines(logs: &mut Running<Logs>, expected: &[(&str, u32)]) {
    let collected = logs.collect().unwrap();
    assert_eq!(collected.count(LINES_READ, &[]), expected.len(), "{collected:?}");
    for &(path, lines) in expected {
        assert_eq!(collected.value(LINES_READ, &[("path", path)]), Some(lines.into()), "{path}");
    }
}

#[track_caller]
fn assert_warns(collected: &Collected, part: &str) {
    let warnings = collected.warnings();
    assert!(matches!(warnings, [only] if only.contains(part)), "{warnings:?}");
}

mod config;
mod limits;
mod picking;
mod replies;

use gaugebox_sdk::Result;
use gaugebox_sdk::testing::{Collected, FakeHost};
use serde_json::{Value, json};

use crate::Json;

const URL: &str = "http://app/health?token=secret";

fn try_collect(metrics: Value, status: u16, body: impl AsRef<[u8]>) -> Result<Collected> {
    let fake = FakeHost::new();
    fake.respond(URL, status, body);
    fake.start::<Json>(&json!({"url": URL, "metrics": metrics}).to_string())?.collect()
}

/// Collects one metric, named `m`.
fn collect(mut metric: Value, body: impl AsRef<[u8]>) -> Collected {
    metric["name"] = "m".into();
    try_collect(json!([metric]), 200, body).unwrap()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in: {text}");
}

#[track_caller]
fn assert_warns(collected: &Collected, parts: &[&str]) {
    assert_eq!(collected.warnings().len(), parts.len(), "{:?}", collected.warnings());
    for (warning, part) in collected.warnings().iter().zip(parts) {
        assert_contains(warning, part);
    }
}

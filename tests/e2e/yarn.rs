//! The YARN plugins on captured and odd replies, and on events. `tests/hadoop` has real Hadoop.

pub mod events;
mod examples;
mod jmx;
mod managers;
mod replies;

use support::*;

/// A machine on which one plugin polls these daemons, many times a second.
fn polling(plugin: &str, urls: &[&str], more: &str) -> Machine {
    let cache = if plugin == "cluster-rate" { "config.cache-period = '50ms'" } else { "" };
    Machine::new(&format!(
        "[sources.{plugin}]\ninterval = '20ms'\ntimeout = '60s'\nconfig.urls = {urls:?}\n{cache}\n{more}"
    ))
}

/// One collection: its series, and any error and warnings.
fn poll(plugin: &str, urls: &[&str]) -> (Exposition, String) {
    let ran = polling(plugin, urls, "").run(&["once", "--format=prometheus"]);
    (Exposition::parse(&ran.stdout), ran.stderr)
}

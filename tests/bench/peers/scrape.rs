//! The `scrape` built-in on large pages, under its default limits.

use std::time::Duration;

use crate::cpu;
use crate::table::Target::AtMost;
use crate::table::{Table, median};
use support::*;

const ROUNDS: usize = 7;
const INTERVAL: Duration = Duration::from_secs(4);

struct Cost {
    /// Of CPU, in each round.
    seconds: Vec<f64>,
    plugin_mib: f64,
}

pub fn series(table: &mut Table) -> Option<()> {
    let base = median(&cost(1, 1).seconds);
    for (targets, whose) in [(1, "one target"), (50, "50 targets")] {
        let [(small, _), (large, mib)] = [10_000, 100_000].map(|series| {
            let Cost { seconds, plugin_mib } = cost(targets, series);
            let each = seconds.iter().map(|all| (all - base) * 1e6 / series as f64);
            (each.collect::<Vec<_>>(), plugin_mib)
        });
        let what = format!("`scrape`'s CPU for each of 100,000 series from {whose}, and of 10,000");
        table.compare(&what, " µs", [&large, &small], AtMost(1.2));
        table.state("The plugin's memory for the 100,000", " MiB", &[mib], AtMost(128.0));
    }
    Some(())
}

/// The series are shared out among the targets. A call that breaks a limit fails the benchmark.
fn cost(targets: usize, series: usize) -> Cost {
    let origin = Origin::pages(vec![application_page(series / targets); targets]);
    let urls: Vec<_> = (0..targets).map(|index| origin.url(index)).collect();
    let config = format!("[sources.scrape]\ninterval = '{INTERVAL:?}'\nconfig.urls = {urls:?}");
    let machine = Machine::new(&config);
    let daemon = machine.start();
    let seconds = cpu::of_collections(&daemon, "scrape", INTERVAL, ROUNDS, || {});
    let cost = daemon.source("scrape")["cost"].take();
    assert_eq!(cost["series"], series + targets);
    let plugin_mib = (cost["memory_bytes"].as_f64().unwrap() / f64::from(1 << 20)).round();
    Cost { seconds, plugin_mib }
}

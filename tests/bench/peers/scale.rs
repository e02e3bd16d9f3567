//! Large reports, and many sources.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::cpu::{self, Meter};
use crate::table::Table;
use crate::table::Target::AtMost;
use support::*;

const ROUNDS: usize = 7;
const SOURCES: usize = 1000;
const SCRAPE_PAUSE: Duration = Duration::from_secs(5);

/// Settings under which the puppet reports so many series each second.
fn reporting(series: usize) -> String {
    // It adds one of its own.
    format!("plugin = 'puppet'\ninterval = '1s'\nconfig.fault = 'series {}'\n", series - 1)
}

/// With a plugin that is compiled already, as compiling would leave its mark on the memory.
fn warm_machine(config: &str) -> Machine {
    let machine = Machine::with_puppet("");
    drop(machine.start());
    machine.configure(config);
    machine
}

pub fn series(table: &mut Table) -> Option<()> {
    let base = cost_of_report(1).map(|rounds| crate::table::median(&rounds));
    let [small, large] = [10_000, 100_000].map(|series| {
        let [seconds, kib] = cost_of_report(series);
        let each = |rounds: Vec<f64>, base: f64, unit: f64| -> Vec<f64> {
            rounds.iter().map(|all| (all - base) * unit / series as f64).collect()
        };
        [each(seconds, base[0], 1e6), each(kib, base[1], 1024.0)]
    });
    let what = "CPU for each of 100,000 series, and of 10,000";
    table.compare(what, " µs", [&large[0], &small[0]], AtMost(1.2));
    table.compare("Peak memory for each", " B", [&large[1], &small[1]], AtMost(1.2));
    Some(())
}

/// The seconds of CPU, and the peak of resident KiB, in each round.
fn cost_of_report(series: usize) -> [Vec<f64>; 2] {
    let machine = warm_machine(&format!("[sources.large]\n{}", reporting(series)));
    let daemon = machine.start();
    let mut peaks = Vec::new();
    let seconds = cpu::of_collections(&daemon, "large", Duration::from_secs(1), ROUNDS, || {
        let status = std::fs::read_to_string(daemon.proc("status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peaks.push(peak.unwrap().trim().parse().unwrap());
        // Has the kernel start a new peak.
        std::fs::write(daemon.proc("clear_refs"), "5").unwrap();
    });
    assert_eq!(daemon.source("large")["cost"]["series"], series);
    [seconds, peaks.split_off(1)]
}

pub fn filtered(table: &mut Table) -> Option<()> {
    let [large, small] = [1_000_000, 100_000].map(filtered_reads);
    let what = "A filtered read that matches little, at 1,000,000 series and at 100,000";
    table.compare(what, " ms", [&large, &small], AtMost(2.0));
    Some(())
}

/// For each round, the mean milliseconds of the first reads after a new report.
fn filtered_reads(series: usize) -> Vec<f64> {
    const READS: usize = 40;
    let paths = [
        "/metrics?label=n=777",
        "/v1/snapshot?metric=many&label=n=777",
        "/metrics?metric=puppet_*",
        "/v1/snapshot?metric=puppet_*",
    ];
    let limits = format!("max-series = {series}\nmemory = '768MiB'\ntimeout = '30s'\n");
    let source = reporting(series).replace("'1s'", "'5s'");
    let machine = warm_machine(&format!("[sources.large]\n{limits}{source}"));
    let daemon = machine.start();
    let round = || {
        let before = cpu::collections(&daemon.source("large"));
        let state = daemon.wait_for_source("large", |state| cpu::collections(state) > before);
        assert_eq!(state["cost"]["series"], series, "{state}");
        let started = Instant::now();
        for path in paths.iter().cycle().take(READS) {
            let reply = daemon.get(path);
            assert!((20..1000).contains(&reply.body.len()), "{path}: {}", reply.body.len());
        }
        started.elapsed().as_secs_f64() * 1e3 / READS as f64
    };
    // The first has the index made.
    round();
    (0..ROUNDS).map(|_| round()).collect()
}

pub fn sources(table: &mut Table) -> Option<()> {
    let source = |n| format!("[sources.s{n}]\nlabels.shard = '{n}'\n{}", reporting(10));
    let base_kib = warm_machine(&source(0)).start().memory_kib("Rss");
    let machine = warm_machine(&(0..SOURCES).map(source).collect::<String>());
    let daemon = machine.start();

    let mut meter = Meter::start(&daemon);
    let mut percents = Vec::new();
    let mut kib = Vec::new();
    for _ in 0..ROUNDS {
        let started = Instant::now();
        daemon.get("/metrics");
        sleep(SCRAPE_PAUSE);
        percents.push(100.0 * meter.take() / started.elapsed().as_secs_f64());
        kib.push((daemon.memory_kib("Rss") - base_kib) as f64 / (SOURCES - 1) as f64);
    }
    let metrics = daemon.metrics();
    let values = |name: &'static str| {
        metrics.series.iter().filter(move |((found, _), _)| found == name).map(|(_, &value)| value)
    };
    assert_eq!(values("gaugebox_source_series").sum::<f64>(), 10.0 * SOURCES as f64);
    let missed = values("gaugebox_source_missed_ticks_total").sum();
    table.state("1,000 sources of 10 series at 1 s: missed ticks", "", &[missed], AtMost(0.0));
    table.state("Their memory, each", " KiB", &kib, AtMost(300.0));
    table.state("Their CPU, of a core", "%", &percents, AtMost(15.0));
    Some(())
}

//! The `process_*` metrics of gaugebox itself.

use std::fs;
use std::time::UNIX_EPOCH;

use support::*;

#[test]
fn they_are_the_daemons_own_whatever_the_root() {
    let machine = Machine::new("root = 'root'\nlabels.site = 'a'");
    machine.write("root/proc/self/statm", "1 1 1 1 1 1 1\n");
    let now = || UNIX_EPOCH.elapsed().unwrap().as_secs_f64();
    let before = now();
    let daemon = machine.start();
    let metrics = daemon.metrics();
    let value = |name: &str| metrics.get(&format!("process_{name}"), &[("site", "a")]).unwrap();

    assert!((before - 1.0..=now()).contains(&value("start_time_seconds")));
    assert!(value("cpu_seconds_total") > 0.0);
    assert_eq!(metrics.types["process_cpu_seconds_total"], "counter");
    let resident = daemon.memory_kib("Rss") as f64 * 1024.0;
    assert!((resident / 8.0..resident * 8.0).contains(&value("resident_memory_bytes")));
    assert!(value("resident_memory_bytes") < value("virtual_memory_bytes"));
    assert!(value("virtual_memory_bytes") < value("virtual_memory_max_bytes"));
    assert!((value("open_fds") - daemon.open_files().len() as f64).abs() <= 4.0);
    let limits = fs::read_to_string(daemon.proc("limits")).unwrap();
    let most = limits.lines().find_map(|line| line.strip_prefix("Max open files")).unwrap();
    assert_eq!(value("max_fds").to_string(), most.split_whitespace().next().unwrap());
}

#[test]
fn a_sources_series_of_those_names_are_all_served() {
    let machine = Machine::new("[sources.textfile]\nconfig.directory = '$HERE/texts'");
    machine.write(
        "texts/job.prom",
        "# TYPE process_open_fds gauge\nprocess_open_fds{script=\"a\"} 1000\n\
         # TYPE process_max_fds gauge\nprocess_max_fds 7\n\
         process_cpu_seconds_total{script=\"a\"} 9\n",
    );
    let daemon = machine.start();
    let metrics = daemon.metrics();
    assert_eq!(daemon.source("textfile")["status"], "ok");
    assert_eq!(metrics.select("process_open_fds", &[]).len(), 2);
    assert_eq!(metrics.get("process_open_fds", &[("script", "a")]), Some(1000.0));
    // The host gives way to the same series, and to another type.
    assert_eq!(metrics.get("process_max_fds", &[]), Some(7.0));
    assert_eq!(metrics.get("process_cpu_seconds_total", &[]), Some(9.0));
}

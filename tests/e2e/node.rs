//! `node-utilization`, on this machine and on fixtures, judged by Prometheus's own tools.

mod changes;
mod kernels;
pub mod peer;

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use support::*;

const CONFIG: &str = "[sources.node-utilization]";

fn kernel_value(file: &str, key: &str) -> f64 {
    let text = fs::read_to_string(file).unwrap();
    let rest = text.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn with_no_config_it_serves_this_machines_real_values() {
    let forks_before = kernel_value("/proc/stat", "processes");
    let machine = Machine::bare();
    let daemon = machine.start();
    let metrics = daemon.metrics();

    let memory = kernel_value("/proc/meminfo", "MemTotal:") * 1024.0;
    assert_eq!(metrics.get("node_memory_MemTotal_bytes", &[]), Some(memory));
    let forks = metrics.get("node_forks_total", &[]).unwrap();
    assert!((forks_before..=kernel_value("/proc/stat", "processes")).contains(&forks));
    let hostname = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    assert_eq!(metrics.get("node_uname_info", &[("nodename", hostname.trim())]), Some(1.0));
    assert_eq!(metrics.get("gaugebox_source_up", &[("source", "container-usage")]), Some(1.0));

    let records = daemon.records("node-utilization");
    let in_json = records
        .iter()
        .find_map(|record| record["metrics"]["node_memory_MemTotal_bytes"]["value"].as_f64());
    assert_eq!(in_json, Some(memory));
    assert_eq!(daemon.source("node-utilization")["refused"], serde_json::json!([]));
    // The files are kept open, and must still be fresh.
    daemon.wait_for_metrics(|metrics| {
        Command::new("true").status().unwrap();
        metrics.get("node_forks_total", &[]) > Some(forks)
    });
}

#[test]
fn a_real_prometheus_scrapes_it() {
    let Some(prometheus) = tool("prometheus") else { return };
    let machine = Machine::new("[sources.node-utilization]\ninterval = '200ms'");
    let daemon = machine.start();
    let job = format!(
        "{{job_name: gaugebox, scrape_interval: 1s, static_configs: [{{targets: ['{}']}}]}}",
        daemon.address
    );
    machine.write("prometheus.yml", format!("scrape_configs: [{job}]"));
    let flags = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=tsdb",
        "--web.listen-address=127.0.0.1:0",
    ];
    let prometheus =
        Server::start(Command::new(prometheus).args(flags).current_dir(machine.path("")));

    let query = |promql: &str| -> f64 {
        wait_for(|| {
            let reply = prometheus.request("GET", &format!("/api/v1/query?query={promql}"), &[]);
            let value = (reply.status == 200)
                .then(|| reply.json()["data"]["result"][0]["value"][1].as_str()?.parse().ok());
            value.flatten().ok_or(reply.text().into())
        })
    };
    assert_eq!(
        query("node_memory_MemTotal_bytes"),
        kernel_value("/proc/meminfo", "MemTotal:") * 1024.0
    );
    assert!(query("sum(rate(node_cpu_seconds_total%5B1m%5D))") > 0.0);
    assert_eq!(query("max(up)"), 1.0);
}

#[test]
fn promtool_objects_only_to_inherited_names() {
    let Some(promtool) = tool("promtool") else { return };
    let machine = Machine::new("[sources.node-utilization]\ninterval = '20ms'");
    let daemon = machine.start();
    let node =
        daemon.wait_for_metrics(|metrics| metrics.get("node_utilization_cpu_cores", &[]).is_some());
    let containers = crate::containers::every_metric();

    let server = peer::made_up_server().once(&["--root=root"]);

    let inherited = [
        "node_memory_",
        "node_netstat_",
        "node_entropy_",
        "node_power_supply_charge_counter",
        "node_zfs_",
        "container_memory_failcnt",
    ];
    let is_inherited = |name: &str| inherited.iter().any(|start| name.starts_with(start));
    for text in [node.text, server.text, containers.text] {
        for objection in promtool_remarks(&promtool, &text).lines() {
            assert!(
                is_inherited(objection.split(' ').next().unwrap()) && !objection.contains("help"),
                "{objection}"
            );
        }
    }
}

#[test]
fn it_has_the_series_of_a_real_node_exporter_beside_it() {
    let Some(program) = tool("prometheus-node-exporter") else { return };
    let peer = node_exporter(&program, &CORE_COLLECTORS, Path::new("/"));
    let theirs = Exposition::parse(peer.get("/metrics").text());
    let ours = Machine::new(CONFIG).once(&[]);

    // These are about the exporter itself.
    let unserved = ["node_scrape_", "node_exporter_"];
    let compared = theirs.series.iter().filter(|((name, _), _)| {
        name.starts_with("node_") && !unserved.iter().any(|part| name.contains(part))
    });
    let mut count = 0;
    for (series @ (name, labels), value) in compared {
        // Later releases have more labels.
        let labels: Vec<_> = labels.iter().map(|(name, value)| (&**name, &**value)).collect();
        let served = ours.get(name, &labels).unwrap_or_else(|| panic!("{series:?} is missing"));
        assert_eq!(ours.types[name], theirs.types[name], "{name}");
        if name.ends_with("_info") || name.ends_with("_size_bytes") || name.contains("Total") {
            assert_eq!(served, *value, "{series:?}");
        }
        count += 1;
    }
    assert!(count > 100);
}

/// Compares both ways: nothing is missing, and nothing is there that node_exporter lacks.
fn assert_equals_expected(fixture: &str, is_derivable: impl Fn(&str) -> bool) {
    let Some(root) = reference_data(fixture) else { return };
    let expected = Exposition::parse(&fs::read_to_string(root.join("expected.prom")).unwrap());
    let served = Machine::new(CONFIG).once(&["--root", root.to_str().unwrap()]);
    let derivable = |all: &Exposition| {
        all.series.keys().filter(|(name, _)| is_derivable(name)).cloned().collect::<Vec<_>>()
    };

    assert_eq!(derivable(&served), derivable(&expected));
    assert!(derivable(&expected).len() > 100);
    for series in derivable(&expected) {
        let ours = served.series[&series];
        let theirs = expected.series[&series];
        assert!((ours - theirs).abs() <= theirs * 1e-12, "{series:?}: {ours} is not {theirs}");
        assert_eq!(served.types[&series.0], expected.types[&series.0], "{series:?}");
    }
}

#[test]
fn node_exporters_fixtures_give_its_expected_series() {
    let from_other_files = [
        "memory_numa_",
        "disk_info",
        "disk_ata_",
        "disk_device_mapper_",
        "disk_filesystem_",
        "network_",
    ];
    let not_in_expected = [
        "time_",
        "timex_",
        "utilization_",
        "cpu_guest_",
        "boot_time",
        "context_switches",
        "forks",
        "intr",
        "procs_",
    ];
    assert_equals_expected("node_exporter", |name| {
        let is_left_out = |rest: &str| {
            from_other_files.iter().chain(&not_in_expected).any(|start| rest.starts_with(start))
        };
        name.strip_prefix("node_").is_some_and(|rest| !is_left_out(rest))
    });
    assert_equals_expected("node_exporter/netdev-2022", |name| name.starts_with("node_network_"));
}

#[test]
fn a_mount_point_that_is_not_utf8_is_still_measured() {
    let machine = Machine::new(CONFIG);
    machine.write(
        "root/proc/1/mountinfo",
        b"1 0 8:1 / /caf\xe9 rw - ext4 /dev/sda1 rw\n2 0 8:2 / / rw - xfs /dev/sda2 rw\n",
    );
    machine.write(std::ffi::OsStr::from_bytes(b"root/caf\xe9/file"), "");
    let metrics = machine.once(&["--root=root"]);
    let size = |point| metrics.get("node_filesystem_size_bytes", &[("mountpoint", point)]).unwrap();
    assert!(size("/caf\u{fffd}") > 0.0);
    assert_eq!(size("/caf\u{fffd}"), size("/"));
}

//! Mounts that hang or are slow, and what is served beside them.

use std::path::Path;
use std::time::Duration;

use serde_json::json;

use support::*;

const NODE: &str = "[sources.node-utilization]\ninterval = '200ms'";

/// Serves `mnt/many/GROUP/0` to `9`, as one NFS server does a node's volumes.
fn mount_many(namespace: &Namespace, count: usize) -> Option<FileServer> {
    let server = namespace.mount_server("mnt/many/0/0")?;
    namespace.run(&format!(
        "cd mnt/many
         for n in $(seq 9); do mkdir 0/$n && mount -cn --bind $PWD/0/0 $PWD/0/$n || exit; done
         for n in $(seq {}); do mkdir $n && mount -cn --rbind $PWD/0 $PWD/$n || exit; done",
        count / 10 - 1
    ));
    Some(server)
}

/// The values of a metric for the mounts whose points start with `mnt/{start}`.
fn values(metrics: &Exposition, name: &str, machine: &Machine, start: &str) -> Vec<f64> {
    let start = machine.expand(&format!("$HERE/mnt/{start}"));
    // Each group of the many is a mount too, of the machine's own disk.
    let is_group = |point: &str| Path::new(point).parent().unwrap().ends_with("many");
    let is_wanted = |point: &str| point.starts_with(&start) && !is_group(point);
    let series = metrics.select(name, &[]).into_iter();
    let wanted = series.filter(|(labels, _)| is_wanted(&labels["mountpoint"]));
    wanted.map(|(_, value)| value).collect()
}

/// How many of those mounts have an error, and how many a size.
fn count(metrics: &Exposition, machine: &Machine, start: &str) -> [usize; 2] {
    let errors = values(metrics, "node_filesystem_device_error", machine, start);
    let sizes = values(metrics, "node_filesystem_size_bytes", machine, start);
    [errors.iter().filter(|&&error| error == 1.0).count(), sizes.len()]
}

fn assert_only_hung_mounts_go(hung: usize, settings: &str) {
    let machine = Machine::new(&format!("{NODE}\n{settings}"));
    let Some(namespace) = machine.namespace() else { return };
    namespace.pass_for_the_machine();
    namespace.run("for point in mnt/a mnt/z; do mkdir -p $point; mount -t tmpfs ok $point; done");
    let Some(remote) = namespace.mount_server("mnt/remote") else { return };
    remote.answer_after(Duration::from_millis(10));
    let Some(server) = mount_many(&namespace, hung) else { return };
    server.hang();
    let daemon = namespace.launch();
    // It goes first, or a failed test would wait for the daemon for ever.
    let server = server;

    let scrape = || {
        let metrics = daemon.metrics();
        for name in ["node_cpu_seconds_total", "node_memory_MemTotal_bytes", "node_load1"] {
            assert!(!metrics.select(name, &[]).is_empty(), "{}", daemon.source("node-utilization"));
        }
        assert!(!metrics.select("node_network_mtu_bytes", &[]).is_empty());
        for healthy in ["a", "remote", "z"] {
            assert_eq!(count(&metrics, &machine, healthy), [0, 1], "{healthy}");
        }
        count(&metrics, &machine, "many")
    };
    let scrape_until = |expected: [usize; 2]| {
        wait_for(|| Some(scrape()).filter(|found| *found == expected).ok_or("other counts".into()));
    };
    let assert_they_stay_hung = || {
        for _ in 0..3 {
            assert_eq!(scrape(), [hung, 0]);
            daemon.wait_for_a_call("node-utilization");
            assert!(daemon.threads_in_fuse() <= hung + 8, "{}", daemon.threads_in_fuse());
        }
    };
    daemon.wait_until_ready();
    assert_they_stay_hung();

    server.answer_after(Duration::ZERO);
    scrape_until([0, hung]);
    wait_for(|| (daemon.threads() < 50).then_some(()).ok_or(daemon.threads().to_string()));

    server.hang();
    scrape_until([hung, 0]);
    assert_they_stay_hung();
    assert_eq!(daemon.source("node-utilization")["cost"]["failures"], 0);
}

#[test]
fn of_200_hung_mounts_only_their_own_series_go_until_they_recover() {
    assert_only_hung_mounts_go(200, "");
}

#[test]
fn of_2000_hung_mounts_only_their_own_series_go_until_they_recover() {
    // Beside other tests, a debug build can need longer for this many even while they are healthy.
    assert_only_hung_mounts_go(2000, "timeout = '20s'");
}

#[test]
fn slow_mounts_are_measured() {
    // Each alone takes longer than a call waits, or else all together take longer than a call.
    for (mounts, delay) in [(10, 2000), (200, 50)] {
        let machine = Machine::new(NODE);
        let Some(namespace) = machine.namespace() else { return };
        namespace.pass_for_the_machine();
        let Some(server) = mount_many(&namespace, mounts) else { return };
        server.answer_after(Duration::from_millis(delay));
        let daemon = namespace.launch();
        daemon.wait_for_metrics(|metrics| count(metrics, &machine, "many") == [0, mounts]);
        daemon.wait_for_a_call("node-utilization");
        daemon.wait_for_metrics(|metrics| {
            let sizes = values(metrics, "node_filesystem_size_bytes", &machine, "many");
            sizes == vec![FileServer::SIZE_BYTES; mounts]
        });
    }
}

#[test]
fn a_mount_that_takes_the_place_of_a_hung_one_is_measured() {
    let machine = Machine::new(NODE);
    let Some(namespace) = machine.namespace() else { return };
    namespace.pass_for_the_machine();
    let daemon = namespace.launch();
    let Some(server) = namespace.mount_server("mnt/data") else { return };
    server.hang();
    daemon.wait_for_metrics(|metrics| count(metrics, &machine, "data") == [1, 0]);
    namespace.run("umount -cnl $PWD/mnt/data && mount -t tmpfs new mnt/data");
    daemon.wait_for_metrics(|metrics| count(metrics, &machine, "data") == [0, 1]);
}

#[test]
fn reads_on_hung_mounts_cost_no_read_elsewhere() {
    let machine = Machine::with_puppet("");
    let Some(namespace) = machine.namespace() else { return };
    let Some(server) = mount_many(&namespace, 100) else { return };
    server.hang();
    machine.write("links/fine", "fine");
    let mut cases = Vec::new();
    for number in 0..100 {
        let file = format!("mnt/many/{}/{}/file", number / 10, number % 10);
        machine.link(format!("../{file}"), &format!("links/{number}"));
        cases.push(("read", format!("$HERE/{file}"), "timed-out"));
        cases.push(("wasi-read", format!("$HERE/links/{number}"), "failed"));
    }
    cases.push(("read", "$HERE/links/fine".into(), "fine"));
    cases.push(("read", "/proc/self/comm".into(), "gaugebox\n"));
    cases.push(("stat", "/sys/class".into(), "directory"));
    cases.push(("read", "$HERE/mnt/many/0/0/ungranted".into(), "denied"));
    let probes: Vec<_> =
        cases.iter().map(|(operation, path, _)| json!([operation, path])).collect();
    machine.configure(&format!(
        "[sources.puppet]\ninterval = '200ms'\nconfig.probes = {}
         allow.read = ['mnt/**/file', 'links/*', '/proc/self/comm', '/sys/class']",
        json!(probes)
    ));
    let daemon = namespace.launch();
    let _server = server;
    daemon.wait_until_ready();
    for _ in 0..2 {
        let metrics = daemon.metrics();
        for (operation, path, result) in &cases {
            assert_eq!(metrics.probe(operation, &machine.expand(path)), Some(*result), "{path}");
        }
        daemon.wait_for_a_call("puppet");
        assert!(daemon.threads_in_fuse() <= 108, "{}", daemon.threads_in_fuse());
    }
}

#[test]
fn a_link_to_a_hung_mount_costs_its_directory_no_other_file() {
    let machine = Machine::new("sources.textfile.config.directory = '$HERE/prom'");
    machine.write("prom/fine.prom", "fine 1\n");
    machine.link("../hung/remote.prom", "prom/remote.prom");
    let Some((daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    daemon.wait_until_ready();
    assert_eq!(daemon.metrics().get("fine", &[]), Some(1.0));
    let warnings = daemon.source("textfile")["warnings"].to_string();
    assert_contains(&warnings, "remote.prom: no answer in time");
}

/// As on a dead local disk, whose usage the kernel knows without asking it.
#[test]
fn where_only_reads_hang_a_source_leaves_32_threads_and_reads_on_elsewhere() {
    let machine = Machine::with_puppet("");
    let hung = (0..100).map(|number| format!("$HERE/disk/{number}"));
    let paths = hung.chain(["$HERE/fine".into(), "/proc/self/comm".into()]);
    let probes: Vec<_> = paths.map(|path| json!(["read", path])).collect();
    machine.configure(&format!(
        "[sources.puppet]\ninterval = '200ms'\nconfig.probes = {}
         allow.read = ['disk/*', 'fine', '/proc/self/comm']",
        json!(probes)
    ));
    machine.write("fine", "fine");
    let Some(namespace) = machine.namespace() else { return };
    let Some(server) = namespace.mount_server("disk") else { return };
    server.hang_lookups();
    let daemon = namespace.launch();
    let _server = server;
    daemon.wait_until_ready();
    daemon.wait_for_a_call("puppet");
    daemon.wait_for_metrics(|metrics| {
        metrics.probe("read", &machine.expand("$HERE/fine")) == Some("fine")
            && metrics.probe("read", "/proc/self/comm") == Some("gaugebox\n")
            && daemon.threads_in_fuse() == 32
    });
}

//! `container-usage`, on fixture trees and on real cgroups.

mod changes;
mod last_values;
mod networks;
mod own_cgroup;
mod runtimes;
mod unseen;

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use own_cgroup::OwnCgroup;
use rustix::process::Signal;
use serde_json::Value;

use support::*;

const CONFIG: &str = "[sources.container-usage]";
const TREE: &str = "root/sys/fs/cgroup";
const MIB: f64 = 1024.0 * 1024.0;
const PRESSURE: &str = "some avg10=0.00 total=2000\nfull avg10=0.00 total=1000\n";

pub const V2_FILES: [(&str, &str); 19] = [
    ("memory.current", "1000\n"),
    (
        "memory.stat",
        "anon 600\nfile 400\nkernel 1\nfile_mapped 50\nfile_dirty 1\nfile_writeback 1\nanon_thp 1\n\
         inactive_file 100\nactive_file 1\nworkingset_refault_anon 1\nworkingset_refault_file 1\n\
         pgscan 1\npgsteal 1\npgfault 1\npgmajfault 1\n",
    ),
    (
        "cpu.stat",
        "usage_usec 3000\nuser_usec 2000\nsystem_usec 1000\nnr_periods 2\nnr_throttled 1\n\
         throttled_usec 5\n",
    ),
    ("memory.swap.current", "0\n"),
    ("memory.peak", "1200\n"),
    ("memory.max", "max\n"),
    ("memory.swap.max", "max\n"),
    ("memory.min", "0\n"),
    ("memory.events", "high 0\nmax 0\noom_kill 0\n"),
    ("../memory.events", "oom_kill 0\n"),
    ("cpu.max", "5000 100000\n"),
    ("cpu.weight", "100\n"),
    ("pids.current", "1\n"),
    ("pids.max", "max\n"),
    ("io.stat", "8:0 rbytes=1 wbytes=2 rios=3 wios=4\n"),
    ("cpu.pressure", PRESSURE),
    ("memory.pressure", PRESSURE),
    ("io.pressure", PRESSURE),
    ("cgroup.procs", "7\n"),
];

pub fn write_group(machine: &Machine, path: impl AsRef<Path>, files: &[(&str, &str)]) {
    for (name, text) in files {
        machine.write(Path::new(TREE).join(&path).join(name), text);
    }
}

/// A reply with a live and a finished container, which between them have every metric.
pub fn every_metric() -> Exposition {
    let machine = Machine::new("root = 'root'\n[sources.container-usage]\ninterval = '20ms'");
    machine.write("root/proc/7/net/dev", format!("eth0: {}\n", ["1"; 16].join(" ")));
    write_group(&machine, format!("docker/{:064}", 1), &V2_FILES);
    machine.write("root/proc/meminfo", "MemTotal: 8 kB\nSwapTotal: 0 kB\n");
    machine.write("root/sys/devices/system/cpu/online", "0-1\n");
    write_group(&machine, "system.slice/ends.service", &V2_FILES);
    let daemon = machine.start();
    machine.remove(&format!("{TREE}/system.slice"));
    daemon.wait_for_metrics(|metrics| {
        ["container_finished_timestamp_seconds", "containers_utilization_cpu_cores"]
            .iter()
            .all(|name| metrics.types.contains_key(*name))
    })
}

/// Copies some of a capture's hierarchies to a tree of their own.
fn collect_capture(capture: &Path, hierarchies: &[&str]) -> Exposition {
    let machine = Machine::new(CONFIG);
    fs::create_dir_all(machine.path(TREE)).unwrap();
    let sources = hierarchies.iter().map(|name| capture.join("sys/fs/cgroup").join(name));
    let mut copy = Command::new("cp");
    assert!(
        copy.args(["-r", "--no-preserve=mode"])
            .args(sources)
            .arg(machine.path(TREE))
            .status()
            .unwrap()
            .success()
    );
    machine.once(&["--root=root"])
}

#[test]
fn real_captures_give_their_known_values() {
    let Some(captures) = reference_data("cgroup") else { return };
    let memory = |metrics: &Exposition, name| {
        let labels = [("runtime", "docker"), ("name", name)];
        ["memory_usage_bytes", "memory_working_set_bytes", "spec_memory_limit_bytes"]
            .map(|metric| metrics.get(&format!("container_{metric}"), &labels).unwrap())
    };
    let v1 =
        collect_capture(&captures.join("docker"), &["memory", "cpu", "cpuacct", "cpuset", "blkio"]);
    assert_eq!(memory(&v1, "b29faf21b7ef"), [295_997_440.0, 255_889_408.0, 0.0]);
    let read = [("major", "253"), ("minor", "1"), ("operation", "Read")];
    assert_eq!(v1.get("container_blkio_device_usage_total", &read), Some(1_638_912.0));

    let v2 = collect_capture(&captures.join("docker"), &["system.slice"]);
    assert_eq!(memory(&v2, "1c8fa019edd4"), [9_125_888.0, 8_855_552.0, 0.0]);

    let hybrid = collect_capture(&captures.join("ubuntu1804"), &["memory", "blkio", "unified"]);
    for metric in ["container_memory_usage_bytes", "container_cpu_usage_seconds_total"] {
        assert_eq!(hybrid.select(metric, &[]).len(), 1);
        assert!(hybrid.get(metric, &[("name", "networkd-dispatcher.service")]) > Some(0.0));
    }
}

#[test]
fn real_io_stat_files_give_their_counters_to_the_right_devices() {
    let Some(captures) = reference_data("cgroup/io_statfiles") else { return };
    let machine = Machine::new(CONFIG);
    for name in ["ubuntu", "ubuntu2"] {
        let text = fs::read_to_string(captures.join(name).join("io.stat")).unwrap();
        write_group(&machine, format!("{name}.service"), &[("io.stat", &text)]);
    }
    let metrics = machine.once(&["--root=root"]);
    let reads = metrics.select("container_blkio_device_usage_total", &[("operation", "Read")]);
    let reads: Vec<_> = reads
        .iter()
        .map(|(labels, bytes)| format!("{}:{} {bytes}", labels["major"], labels["minor"]))
        .collect();
    assert_eq!(reads, ["7:3 21017600", "7:4 556032", "253:0 45931053056", "259:0 48963873792"]);
}

#[test]
fn names_with_a_backslash_or_a_stray_byte_are_found_and_read() {
    let machine = Machine::new(CONFIG);
    for name in [
        &br"machine.slice/vm\x2done.scope"[..],
        b"caf\xe9/a.service",
        b"system.slice/plain.service",
    ] {
        write_group(&machine, OsStr::from_bytes(name), &V2_FILES[..1]);
    }
    assert_eq!(
        machine.once(&["--root=root"]).lines("container_memory_usage_bytes"),
        [
            "container_memory_usage_bytes{container_id=\"a.service\",id=\"/caf\u{fffd}/a.service\",name=\"a.service\",runtime=\"systemd\"} 1000",
            r#"container_memory_usage_bytes{container_id="vm-one.scope",id="/machine.slice/vm\\x2done.scope",name="vm-one.scope",runtime="systemd"} 1000"#,
            r#"container_memory_usage_bytes{container_id="plain.service",id="/system.slice/plain.service",name="plain.service",runtime="systemd"} 1000"#,
        ]
    );
}

#[test]
fn pod_and_docker_names_are_read_under_the_builtin_grants() {
    let machine = Machine::new("[sources.container-usage]\nconfig.docker-dir = '/srv/docker/'");
    let id = format!("{:064}", 1);
    write_group(&machine, format!("kubepods/pod{:032}/docker-{id}.scope", 2), &V2_FILES[..1]);
    machine.write("root/var/log/pods/0.log", "not granted");
    machine
        .link("/var/log/pods/0.log", &format!("root/var/log/containers/web-0_shop_app-{id}.log"));
    machine.write(
        format!("root/srv/docker/containers/{id}/config.v2.json"),
        r#"{"Name":"/k8s_app","Config":{"Image":"app:1"}}"#,
    );
    let labels = [
        ("pod", "web-0"),
        ("namespace", "shop"),
        ("container", "app"),
        ("name", "k8s_app"),
        ("image", "app:1"),
    ];
    assert_eq!(
        machine.once(&["--root=root"]).get("container_memory_usage_bytes", &labels),
        Some(1000.0)
    );
}

#[test]
fn a_socket_and_an_api_server_are_granted_only_for_names() {
    let pod = r#"{"metadata": {"uid": "00000000000000000000000000000002"},
                  "spec": {"containers": [{"name": "app", "image": "app:1"}]}}"#;
    let api = Origin::answering(|_| Some(("200 OK".into(), pod.into())));
    let machine = Machine::new(&format!(
        "root = 'root'\n[sources.container-usage.config]\ndocker-socket = '/docker.sock'\n\
         kubernetes-url = '{}'",
        api.url("")
    ));
    let id = format!("{:064}", 1);
    write_group(&machine, format!("kubepods/pod{:032}/{id}", 2), &V2_FILES[..1]);
    machine.write(format!("root/var/log/containers/web-0_shop_app-{id}.log"), "");
    let docker = Origin::http_on_unix(&machine.path("root/docker.sock"));
    let daemon = machine.start();

    assert!(daemon.metrics().get("container_last_seen", &[("image", "app:1")]).is_some());
    assert_eq!(api.targets(), ["GET /api/v1/namespaces/shop/pods/web-0?resourceVersion=0"]);
    assert!(docker.targets()[0].starts_with("GET /containers/json?all=1&filters="));
    let granted = ["unix:/docker.sock:/containers/json".into(), api.url("api/v1/namespaces")];
    assert_eq!(daemon.source("container-usage")["grants"]["http"], serde_json::json!(granted));
}

#[test]
fn a_container_that_has_ended_keeps_the_time_at_which_it_was_last_seen() {
    let machine = Machine::new("root = 'root'\n[sources.container-usage]\ninterval = '20ms'");
    write_group(&machine, format!("docker/{:064}", 1), &V2_FILES[..3]);
    let daemon = machine.start();
    let while_live = daemon.metrics().get("container_last_seen", &[]).unwrap();
    machine.remove(&format!("{TREE}/docker"));

    let ended = "container_finished_timestamp_seconds";
    let metrics = daemon.wait_for_metrics(|metrics| metrics.get(ended, &[]).is_some());
    let last_seen = metrics.get("container_last_seen", &[]).expect("it is in the record");
    assert!((while_live..=metrics.get(ended, &[]).unwrap()).contains(&last_seen));
}

#[test]
fn containers_that_have_ended_are_served_through_restarts_for_the_rest_of_retain() {
    const ENDED: &str = "container_finished_timestamp_seconds";
    let config = |retain| {
        format!("root = 'root'\n[sources.container-usage]\ninterval = '20ms'\nretain = '{retain}'")
    };
    let machine = Machine::new(&config("1h"));
    (0..10).for_each(|n| write_group(&machine, format!("docker/{n:064}"), &V2_FILES[..3]));
    let mut daemon = machine.start();
    machine.remove(&format!("{TREE}/docker"));
    let before = daemon.wait_for_metrics(|metrics| metrics.select(ENDED, &[]).len() == 10);
    for signal in [Signal::KILL, Signal::TERM] {
        daemon.stop(signal);
        daemon = machine.start();
        assert_eq!(daemon.metrics().lines("container_"), before.lines("container_"), "{signal:?}");
    }

    daemon.stop(Signal::TERM);
    machine.configure(&config("10ms"));
    assert_eq!(machine.start().metrics().lines("container_"), [""; 0]);
}

fn watching(cgroup: &OwnCgroup, retain: &str) -> Machine {
    Machine::new(&format!(
        "[sources.container-usage]\ninterval = '50ms'\nretain = '{retain}'\nconfig.cgroups = ['{}']",
        cgroup.id
    ))
}

#[test]
fn a_real_process_is_followed_from_100_to_300_mib_and_to_its_end() {
    let Some(cgroup) = OwnCgroup::create("grows") else { return };
    // `tail` holds all of a line that never ends.
    let mut process = cgroup.run("tail");
    let mut hold_more = |mib| {
        (0..mib).for_each(|_| process.stdin.as_mut().unwrap().write_all(&[0; 1 << 20]).unwrap())
    };
    hold_more(100);
    let machine = watching(&cgroup, "5s");
    let daemon = machine.start();
    let id = [("id", &*cgroup.id)];
    let is_near = |bytes: Option<f64>, mib: f64| {
        bytes.is_some_and(|bytes| (bytes / MIB - mib).abs() < mib * 0.05)
    };
    daemon.wait_for_metrics(|metrics| {
        is_near(metrics.get("container_memory_working_set_bytes", &id), 100.0)
    });
    hold_more(200);
    daemon.wait_for_metrics(|metrics| {
        is_near(metrics.get("container_memory_observed_max_bytes", &id), 300.0)
    });
    assert!(
        daemon.open_files().iter().any(|file| file.contains(&cgroup.id)),
        "its files are kept open"
    );

    // A runtime removes the group as its process exits. With the daemon paused, no call can fall
    // between the two and sample an empty group.
    daemon.signal(Signal::STOP);
    drop(process.stdin.take());
    assert!(process.wait().unwrap().success());
    cgroup.remove();
    daemon.signal(Signal::CONT);

    let ended = "container_finished_timestamp_seconds";
    let metrics = daemon.wait_for_metrics(|metrics| metrics.get(ended, &id).is_some());
    assert!(
        is_near(metrics.get("container_memory_observed_min_bytes", &id), 100.0),
        "{}",
        metrics.text
    );
    assert!(
        is_near(metrics.get("container_memory_observed_max_bytes", &id), 300.0),
        "{}",
        metrics.text
    );
    assert_eq!(metrics.get("container_memory_working_set_bytes", &id), None);
    let is_its = |record: &Value| record["labels"]["id"] == *cgroup.id;
    let records: Vec<_> = daemon.records("container-usage").into_iter().filter(is_its).collect();
    assert!(!records.is_empty() && records.iter().all(|record| record["finished"] == true));

    daemon.wait_for_metrics(|metrics| metrics.get(ended, &id).is_none());
    let served_for =
        std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() - metrics.get(ended, &id).unwrap();
    assert!(served_for >= 5.0, "it went after {served_for} s");
    assert!(!daemon.records("container-usage").iter().any(is_its));
    assert!(!daemon.open_files().iter().any(|file| file.contains(&cgroup.id)));
}

#[test]
fn a_real_group_made_again_under_its_name_is_a_new_container() {
    let Some(cgroup) = OwnCgroup::create("again") else { return };
    let machine = watching(&cgroup, "1h");
    let daemon = machine.start();
    daemon.signal(Signal::STOP);
    cgroup.remove();
    cgroup.make();
    let mut process = cgroup.run("cat");
    daemon.signal(Signal::CONT);

    // A call that was paused between listing and reading leaves this to the next one.
    let is_finished =
        |record: &Value| record["labels"]["id"] == *cgroup.id && record["finished"] == true;
    wait_for(|| {
        let records = daemon.records("container-usage");
        records.iter().any(is_finished).then_some(()).ok_or(format!("{records:?}"))
    });
    let id = [("id", &*cgroup.id)];
    let metrics =
        daemon.wait_for_metrics(|metrics| metrics.get("container_processes", &id) == Some(1.0));
    assert_eq!(metrics.get("container_finished_timestamp_seconds", &id), None);
    daemon.wait_for_metrics(|metrics| metrics.get("container_memory_usage_bytes", &id) > Some(0.0));
    drop(process.stdin.take());
    process.wait().unwrap();
}

#[test]
fn ten_thousand_containers_come_and_go_and_leave_nothing_behind() {
    const WAVES: usize = 20;
    const EACH: usize = 500;
    let machine = Machine::new(
        "root = 'root'\n[sources.container-usage]\ninterval = '20ms'\nretain = '10ms'\n\
         timeout = '1m'",
    );
    fs::create_dir_all(machine.path(TREE)).unwrap();
    let daemon = machine.start();
    // Between calls, and with the client's connection left aside.
    let descriptors =
        || daemon.open_files().iter().filter(|file| !file.starts_with("socket:")).count();
    // The first read and the first calls open what then stays open.
    daemon.get("/metrics");
    (0..2).for_each(|_| daemon.wait_for_a_call("container-usage"));
    let descriptors_before = (0..20).map(|_| descriptors()).min().unwrap();

    let wait_for_count = |metric: &str, count| {
        wait_for(|| {
            let served = Exposition::parse(daemon.get(&format!("/metrics?metric={metric}")).text());
            (served.series.len() == count).then_some(()).ok_or(served.text)
        });
    };
    let guest_bytes = |source: &Value| source["cost"]["memory_bytes"].as_u64().unwrap();
    wait_for_count("container_*", 0);
    let guest_before = guest_bytes(&daemon.source("container-usage"));
    let heap_before = daemon.memory_kib("Anonymous");
    for wave in 0..WAVES {
        for index in wave * EACH..(wave + 1) * EACH {
            write_group(&machine, format!("../../../../staged/{index:064}"), &V2_FILES[..3]);
        }
        fs::rename(machine.path("staged"), machine.path(format!("{TREE}/docker"))).unwrap();
        wait_for_count("container_last_seen", EACH);
        machine.remove(&format!("{TREE}/docker"));
        wait_for_count("container_*", 0);
    }

    // The instance is replaced on the call after the one that reports the last finished records.
    let source = daemon.wait_for_source("container-usage", |source| {
        source["status"] == "ok" && guest_bytes(source) <= guest_before + (512 << 10)
    });
    assert_eq!((&source["cost"]["series"], &source["cost"]["failures"]), (&0.into(), &0.into()));
    // A wave takes twice this much. What stays is the allocator's own bookkeeping.
    wait_for(|| {
        wait_for_count("container_*", 0);
        let heap = daemon.memory_kib("Anonymous");
        (heap <= heap_before + 6144).then_some(()).ok_or(format!("{heap} KiB, from {heap_before}"))
    });
    wait_for(|| {
        (descriptors() <= descriptors_before).then_some(()).ok_or(daemon.open_files().join(" "))
    });
    let state = machine.path("data/gaugebox/state/container-usage.container-usage.state");
    wait_for(|| {
        let bytes = fs::metadata(&state).unwrap().len();
        (bytes < 200).then_some(()).ok_or(format!("{bytes} bytes of state"))
    });
}

use std::time::Duration;

use gaugebox_sdk::host::{ErrorKind, unix_seconds};

use super::*;

const SAMPLES: &str = "container_memory_observed_bytes_count";
const ENDED: &str = "container_finished_timestamp_seconds";

#[test]
fn statistics_take_one_sample_a_scheduled_call_and_survive_restarts() {
    let host = FakeHost::new();
    for bytes in [100, 200, 600] {
        host.advance(Duration::from_secs(40));
        run(&host, "/jobs/a", bytes, 1);
        collect(&host);
    }
    run(&host, "/jobs/a", 9000, 1);
    let collected = start(&host).collect_unscheduled().unwrap();
    let memory = |name| collected.value(&format!("container_memory_{name}"), &[]).unwrap();
    assert_eq!(["observed_bytes_count", "observed_bytes_sum"].map(memory), [3.0, 900.0]);
    assert_eq!(
        ["observed_min_bytes", "observed_mean_bytes", "observed_max_bytes"].map(memory),
        [100.0, 300.0, 600.0]
    );
    assert!((memory("observed_stddev_bytes") - 264.575).abs() < 0.001);
    assert_eq!(["window_min_bytes", "window_max_bytes"].map(memory), [200.0, 600.0]);
}

#[test]
fn a_container_that_is_gone_is_reported_once_with_its_totals_and_no_live_gauge() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 100, 4);
    write(&host, "/jobs/a", &[("memory.peak", "150\n")]);
    collect(&host);
    host.remove("/sys/fs/cgroup/jobs/a");

    let mut plugin = start(&host);
    let collected = plugin.collect().unwrap();
    let last = |name| collected.finished_value(name, &[("id", "/jobs/a")]);
    assert_eq!(last("container_cpu_usage_seconds_total"), Some(4.0));
    assert_eq!(last("container_memory_max_usage_bytes"), Some(150.0));
    assert_eq!(last("container_memory_observed_max_bytes"), Some(100.0));
    assert!(last(ENDED).is_some());
    for gauge in ["container_memory_usage_bytes", "container_memory_window_max_bytes"] {
        assert_eq!(last(gauge), None, "{gauge}");
    }
    assert!(plugin.collect().unwrap().is_empty());
    assert!(collect(&host).is_empty());
}

#[test]
fn a_finished_record_keeps_the_time_of_the_last_reading() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 100, 1);
    collect(&host);
    host.advance(Duration::from_secs(4));
    let read_at = start(&host).collect_unscheduled().unwrap().value("container_last_seen", &[]);
    assert_eq!(read_at, Some(unix_seconds()));
    host.advance(Duration::from_secs(10));
    host.remove("/sys/fs/cgroup/jobs/a");
    assert_eq!(collect(&host).finished_value("container_last_seen", &[]), read_at);
}

#[test]
fn a_read_error_is_not_an_ending() {
    for unreadable in ["/sys/fs/cgroup", "/sys/fs/cgroup/jobs"] {
        let host = FakeHost::new();
        run(&host, "/jobs/a", 100, 1);
        collect(&host);
        host.fail(unreadable, ErrorKind::Other);
        let collected = collect(&host);
        assert!(collected.is_empty());
        assert_eq!(collected.warnings().len(), 1);
        host.fail(unreadable, None);
        assert_eq!(collect(&host).value(SAMPLES, &[]), Some(2.0));
    }
}

#[test]
fn a_group_that_goes_after_it_is_listed_gives_no_warning_and_no_zeros() {
    let host = FakeHost::new();
    write(&host, "/jobs/a", &[("memory.current", "5\n")]);
    host.fail("/sys/fs/cgroup/jobs/a/memory.current", ErrorKind::NotFound);
    let collected = collect(&host);
    assert!(collected.is_empty() && collected.warnings().is_empty());
}

#[test]
fn a_new_inode_a_fall_in_cpu_time_or_a_reboot_each_mean_a_new_container() {
    let changes: [fn(&FakeHost) -> u64; 3] = [
        |host| {
            host.remove("/sys/fs/cgroup/jobs/a");
            9
        },
        |_| 2,
        |host| {
            host.write("/proc/sys/kernel/random/boot_id", "second");
            9
        },
    ];
    for change in changes {
        let host = FakeHost::new();
        host.write("/proc/sys/kernel/random/boot_id", "first");
        run(&host, "/jobs/a", 100, 5);
        collect(&host);
        run(&host, "/jobs/a", 300, change(&host));
        let collected = collect(&host);
        assert_eq!(
            collected.finished_value("container_memory_observed_max_bytes", &[]),
            Some(100.0)
        );
        assert_eq!(collected.value("container_memory_observed_min_bytes", &[]), Some(300.0));
    }
}

#[test]
fn joining_the_v1_cpu_controller_is_no_ending() {
    let host = FakeHost::new();
    write(&host, "/unified/db.service", &[("cpu.stat", "usage_usec 50000000\n")]);
    collect(&host);
    write(&host, "/cpu,cpuacct/db.service", &[("cpuacct.usage", "1\n")]);
    assert_eq!(collect(&host).finished_value(ENDED, &[]), None);
}

#[test]
fn a_group_that_the_globs_no_longer_name_is_forgotten_without_ending() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 100, 1);
    collect(&host);
    assert!(host.start::<ContainerUsage>("{}").unwrap().collect().unwrap().is_empty());
    assert_eq!(collect(&host).value(SAMPLES, &[]), Some(1.0));
}

#[test]
fn a_parent_counts_the_kill_that_went_with_its_container() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 100, 1);
    write(&host, "/jobs", &[("memory.events", "oom_kill 0\n")]);
    collect(&host);
    host.remove("/sys/fs/cgroup/jobs/a");
    write(&host, "/jobs", &[("memory.events", "oom_kill 1\n")]);
    assert_eq!(
        collect(&host).value("container_parent_oom_events_total", &[("id", "/jobs")]),
        Some(1.0)
    );
    host.remove("/sys/fs/cgroup/jobs");
    assert!(collect(&host).is_empty());
}

/// The fixture is frozen: every later version of the plugin must read it.
#[test]
fn state_of_version_1_opens_whole() {
    let host = FakeHost::new();
    host.set_state(include_bytes!("state-v1.bin"));
    let collected = collect(&host);
    let last = |name, label| collected.finished_value(name, &[("name", "aaaaaaaaaaaa"), label]);
    let docker = ("runtime", "docker");
    assert_eq!(last("container_cpu_usage_seconds_total", ("cpu", "total")), Some(4.0));
    assert_eq!(last("container_memory_max_usage_bytes", docker), Some(700.0));
    assert_eq!(last("container_pressure_io_stalled_seconds_total", docker), Some(2.0));
    assert_eq!(last("container_memory_observed_mean_bytes", docker), Some(300.0));
    assert_eq!(last("container_fs_writes_total", ("device", "/dev/sda")), Some(2.0));
    assert_eq!(last("container_network_transmit_bytes_total", ("interface", "eth0")), Some(9.0));
}

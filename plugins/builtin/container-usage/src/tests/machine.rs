//! The root group, the machine's size, and when a container started.

use gaugebox_sdk::host::unix_seconds;

use super::*;

#[test]
fn the_root_group_has_the_machines_use_and_is_no_container() {
    let host = FakeHost::new();
    host.write("/proc/meminfo", "MemTotal:    2048 kB\nMemFree: 1 kB\nSwapTotal: 0 kB\n");
    host.write("/sys/devices/system/cpu/online", "0-3,6\n");
    host.write("/proc/1/net/dev", [NET_DEV, &NET_DEV.replace("eth0", "cali12")].concat());
    let stat = "anon 600\nfile 400\ninactive_file 100\n";
    let root =
        [("cgroup.controllers", ""), ("memory.stat", stat), ("cpu.stat", "usage_usec 500000")];
    write(&host, "", &root);
    let collected = collect(&host);
    let size = ["machine_cpu_cores", "machine_memory_bytes", "machine_swap_bytes"];
    assert_eq!(size.map(|name| collected.value(name, &[])), [5.0, 2_097_152.0, 0.0].map(Some));
    for (name, expected) in [
        ("container_memory_usage_bytes", 1000.0),
        ("container_memory_working_set_bytes", 900.0),
        ("container_cpu_usage_seconds_total", 0.5),
        ("container_network_transmit_bytes_total", 9.0),
    ] {
        let labels = [("id", "/"), ("runtime", "systemd"), ("name", ""), ("image", "")];
        assert_eq!(
            (collected.value(name, &labels), collected.count(name, &[])),
            (Some(expected), 1)
        );
    }
    assert_eq!(collected.value("containers_utilization_pmem_bytes", &[]), None);
}

#[test]
fn a_container_started_with_the_earlier_of_its_group_and_its_first_process() {
    for (boot_before, expected) in [(100.0, -90.0), (5.0, 0.0)] {
        let host = FakeHost::new();
        let now = unix_seconds();
        host.write("/proc/stat", format!("btime {}\n", now - boot_before));
        host.write("/proc/5/stat", "5 (a) S 1 5 5 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 1000 0 0 0\n");
        write(&host, "/jobs/a", &[("cgroup.procs", "9\n5\n")]);
        for _ in ["as it is found", "once that process has ended"] {
            let started = collect(&host).value("container_start_time_seconds", &[]);
            assert_eq!(started, Some(now + expected));
            host.remove("/proc/5");
        }
    }
}

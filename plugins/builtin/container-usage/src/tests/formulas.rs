use super::*;

#[track_caller]
fn assert_values(collected: &Collected, expected: &[(&str, Option<f64>)]) {
    for &(name, value) in expected {
        let name = format!("container_{name}");
        assert_eq!(collected.value(&name, &[]), value, "{name}");
        assert!(collected.count(&name, &[]) <= 1, "{name} is repeated");
    }
    assert_eq!(collected.warnings(), [""; 0]);
}

#[test]
fn max_is_no_limit_and_no_error() {
    let host = FakeHost::new();
    run(&host, "/jobs/a", 100, 3);
    let stat = "usage_usec 3000000\nnr_periods 5\nnr_throttled 2\nthrottled_usec 500000\n";
    let files = [
        ("memory.max", "max\n"),
        ("pids.max", "max\n"),
        ("cpu.max", "max 50000\n"),
        ("cpu.weight", "100\n"),
        ("cpu.stat", stat),
    ];
    write(&host, "/jobs/a", &files);
    assert_values(
        &collect(&host),
        &[
            ("spec_memory_limit_bytes", Some(0.0)),
            ("threads_max", Some(0.0)),
            ("spec_cpu_quota", None),
            ("cpu_cfs_periods_total", None),
            ("spec_cpu_period", Some(50000.0)),
            ("spec_cpu_shares", Some(2597.0)),
            ("cpu_usage_seconds_total", Some(3.0)),
            ("memory_working_set_bytes", Some(100.0)),
            ("memory_max_usage_bytes", None),
        ],
    );

    write(&host, "/jobs/a", &[("cpu.max", "25000 50000\n")]);
    assert_values(
        &collect(&host),
        &[
            ("spec_cpu_quota", Some(25000.0)),
            ("cpu_cfs_throttled_periods_total", Some(2.0)),
            ("cpu_cfs_throttled_seconds_total", Some(0.5)),
        ],
    );
}

#[test]
fn memory_stat_gives_the_same_metrics_in_either_version() {
    let v1 = "dirty 9\npgfault 3\ntotal_dirty 1\ntotal_rss_huge 2\ntotal_pgfault 4\n\
              total_active_file 5\ntotal_workingset_refault_file 6\n";
    let v2 = "file_dirty 1\nanon_thp 2\npgfault 4\nactive_file 5\nworkingset_refault_file 6\n";
    for (path, stat, own_faults) in [("/memory/jobs/a", v1, 3.0), ("/jobs/a", v2, 4.0)] {
        let host = FakeHost::new();
        write(&host, path, &[("memory.stat", stat)]);
        let collected = collect(&host);
        assert_values(
            &collected,
            &[
                ("memory_file_dirty_bytes", Some(1.0)),
                ("memory_anon_hugepages_bytes", Some(2.0)),
                ("memory_total_active_file_bytes", Some(5.0)),
                ("memory_workingset_refault_file_total", Some(6.0)),
                ("memory_pgscan_total", None),
            ],
        );
        let faults = |scope| {
            let labels = [("failure_type", "pgfault"), ("scope", scope)];
            collected.value("container_memory_failures_total", &labels)
        };
        assert_eq!(["container", "hierarchy"].map(faults), [Some(own_faults), Some(4.0)]);
    }
}

#[test]
fn v1_spells_no_limit_as_a_huge_number() {
    let host = FakeHost::new();
    for (text, limit) in
        [("18446744073709551615", 0.0), ("9223372036854771712", 0.0), ("4096", 4096.0)]
    {
        write(&host, "/memory/jobs/a", &[("memory.limit_in_bytes", text)]);
        assert_values(&collect(&host), &[("spec_memory_limit_bytes", Some(limit))]);
    }
}

#[test]
fn a_hybrid_tree_gives_one_container_and_each_series_once() {
    let host = FakeHost::new();
    let stat = "rss 1\ntotal_rss 60\ntotal_inactive_file 130\n";
    write(
        &host,
        "/memory/jobs/a",
        &[("memory.usage_in_bytes", "100\n"), ("memory.stat", stat), ("cgroup.procs", "5\n6\n")],
    );
    let pressure = "some avg10=0.00 total=2000000\nfull avg10=0.00 total=1000000\n";
    write(
        &host,
        "/unified/jobs/a",
        &[
            ("cpu.stat", "usage_usec 1500000\n"),
            ("cpu.pressure", pressure),
            ("cgroup.procs", "5\n6\n"),
        ],
    );
    assert_values(
        &collect(&host),
        &[
            ("memory_rss", Some(60.0)),
            ("memory_working_set_bytes", Some(0.0)),
            ("cpu_usage_seconds_total", Some(1.5)),
            ("pressure_cpu_stalled_seconds_total", Some(1.0)),
            ("processes", Some(2.0)),
        ],
    );

    write(&host, "/memory/jobs/a", &[("memory.use_hierarchy", "0\n")]);
    let cpu =
        [("cpuacct.usage", "2500000000\n"), ("cpu.cfs_quota_us", "-1\n"), ("cpu.shares", "512\n")];
    write(&host, "/cpu,cpuacct/jobs/a", &cpu);
    assert_values(
        &collect(&host),
        &[
            ("memory_rss", Some(1.0)),
            ("cpu_usage_seconds_total", Some(2.5)),
            ("spec_cpu_quota", None),
            ("spec_cpu_shares", Some(512.0)),
        ],
    );
}

#[test]
fn v1_block_io_comes_from_the_first_family_with_data_and_unnamed_devices_are_summed() {
    let host = FakeHost::new();
    host.write("/proc/diskstats", "8 0 sda 0 0 0 0 0 0 0 0 0 0 0\n");
    write(
        &host,
        "/blkio/jobs/a",
        &[
            ("blkio.io_service_bytes_recursive", "Total 0\n"),
            (
                "blkio.throttle.io_service_bytes_recursive",
                "9:1 Read 1\n8:0 Read 10\n8:0 Sync 4\n9:2 Read 2\nTotal 13\n",
            ),
            ("blkio.throttle.io_serviced_recursive", "8:0 Read 3\n"),
            ("blkio.throttle.io_service_bytes", "8:0 Read 999\n"),
        ],
    );
    let collected = collect(&host);
    let on = |name, device| collected.value(name, &[("device", device)]);
    assert_eq!(on("container_fs_reads_bytes_total", "/dev/sda"), Some(10.0));
    assert_eq!(on("container_fs_reads_total", "/dev/sda"), Some(3.0));
    assert_eq!(on("container_fs_reads_bytes_total", ""), Some(3.0));
    assert_eq!(collected.count("container_fs_reads_bytes_total", &[]), 2);
    assert_eq!(collected.count("container_blkio_device_usage_total", &[]), 4);
}

#[test]
fn utilization_sums_containers_and_leaves_services_aside() {
    let host = FakeHost::new();
    let totals = |plugin: &mut Running<ContainerUsage>, cpu_seconds: u64| {
        for id in ["/jobs/a", "/jobs/b", "/system.slice/db.service"] {
            run(&host, id, 100, cpu_seconds);
        }
        host.advance(std::time::Duration::from_secs(10));
        let collected = plugin.collect().unwrap();
        ["cpu_cores", "pmem_bytes"]
            .map(|name| collected.value(&format!("containers_utilization_{name}"), &[]))
    };
    let plugin = &mut start(&host);
    assert_eq!(totals(plugin, 50), [None, Some(200.0)]);
    assert_eq!(totals(plugin, 55), [Some(1.0), Some(200.0)]);
    run(&host, "/jobs/new", 50, 5);
    assert_eq!(totals(plugin, 55), [Some(0.5), Some(250.0)]);
    assert_eq!(totals(&mut start(&host), 65), [Some(2.0), Some(250.0)]);
}

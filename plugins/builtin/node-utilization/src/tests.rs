mod cpu;
mod devices;
mod hardware;
mod network;
mod on_request;

use std::time::Duration;

use gaugebox_sdk::host::{ClockStatus, DiskUsage, ErrorKind};
use gaugebox_sdk::testing::{Collected, FakeHost, Running};

use crate::NodeUtilization;

const DISK: DiskUsage = DiskUsage {
    size_bytes: 100.0,
    free_bytes: 60.0,
    available_bytes: 50.0,
    inodes: 10.0,
    free_inodes: 4.0,
};

/// A machine with a clock, and no files.
fn fake_host() -> FakeHost {
    let host = FakeHost::new();
    host.set_clock_status(ClockStatus::default());
    host
}

fn start(host: &FakeHost) -> Running<NodeUtilization> {
    host.start("{}").unwrap()
}

fn collect(host: &FakeHost) -> Collected {
    start(host).collect().unwrap()
}

#[test]
fn what_this_kernel_lacks_is_left_out_without_a_warning() {
    let host = fake_host();
    host.write("/proc/pressure/cpu", "some avg10=0.00 avg60=0.00 avg300=0.00 total=2500000\n");
    let collected = collect(&host);
    assert_eq!(collected.value("node_pressure_cpu_waiting_seconds_total", &[]), Some(2.5));
    for absent in ["node_pressure_irq_stalled_seconds_total", "node_load1", "node_uname_info"] {
        assert_eq!(collected.value(absent, &[]), None);
    }
    assert_eq!(collected.warnings(), [""; 0]);
}

#[test]
fn a_module_is_looked_for_once_a_minute_and_any_other_file_at_each_call() {
    let host = fake_host();
    let mut node = start(&host);
    let mut served = || {
        let collected = node.collect().unwrap();
        ["node_load1", "node_nf_conntrack_entries"].map(|name| collected.value(name, &[]))
    };
    assert_eq!(served(), [None, None]);
    host.write("/proc/loadavg", "1 2 3\n");
    host.write("/proc/sys/net/netfilter/nf_conntrack_count", "7\n");
    assert_eq!(served(), [Some(1.0), None]);
    host.advance(Duration::from_mins(1));
    assert_eq!(served(), [Some(1.0), Some(7.0)]);
}

#[test]
fn a_change_to_the_mounts_shows_at_the_next_call() {
    let host = fake_host();
    let mut node = start(&host);
    let mut read_only = |path, table: &str| {
        host.write(path, table);
        let collected = node.collect().unwrap();
        ["/", "/new"]
            .map(|point| collected.value("node_filesystem_readonly", &[("mountpoint", point)]))
    };
    let root = "1 0 8:1 / / ro - ext4 /dev/sda1 rw\n";
    assert_eq!(read_only("/proc/self/mountinfo", root), [None, None]);
    assert_eq!(read_only("/proc/1/mountinfo", root), [Some(1.0), None]);
    let both = format!("{root}2 1 8:2 / /new rw - xfs /dev/sda2 rw\n");
    assert_eq!(read_only("/proc/1/mountinfo", &both), [Some(1.0), Some(0.0)]);
}

#[test]
fn a_refused_file_is_a_warning() {
    let host = fake_host();
    host.fail("/proc/vmstat", ErrorKind::Denied);
    assert_eq!(collect(&host).warnings(), ["cannot read /proc/vmstat: permission denied"]);
}

#[test]
fn a_clock_whose_status_is_refused_is_a_warning_and_has_no_series() {
    let collected = collect(&FakeHost::new());
    assert_eq!(collected.value("node_timex_sync_status", &[]), None);
    assert!(collected.warnings()[0].starts_with("cannot read the kernel's clock"));
}

#[test]
fn diskstats_rows_of_14_18_and_20_columns_all_parse() {
    let host = fake_host();
    let old = "1 2 3 4 5 6 7 8 9 10 11";
    host.write(
        "/proc/diskstats",
        format!("8 0 sda {old}\n8 16 sdb {old} 12 13 14 15\n8 32 sdc {old} 12 13 14 15 16 17\n"),
    );
    let collected = collect(&host);
    assert_eq!(collected.count("node_disk_written_bytes_total", &[]), 3);
    assert_eq!(collected.count("node_disk_discards_completed_total", &[]), 2);
    assert_eq!(collected.count("node_disk_flush_requests_total", &[]), 1);
    let sdc = |name| collected.value(name, &[("device", "sdc")]);
    assert_eq!(sdc("node_disk_written_bytes_total"), Some(7.0 * 512.0));
    assert_eq!(sdc("node_disk_flush_requests_time_seconds_total"), Some(0.017));
}

#[test]
fn udev_describes_disks() {
    let host = fake_host();
    host.write("/proc/diskstats", "8 0 sda 1 2 3 4 5 6 7 8 9 10 11\n");
    host.write(
        "/run/udev/data/b8:0",
        "S:disk/by-id/x\nE:ID_MODEL=Spinner\nE:ID_SERIAL=long\nE:ID_SERIAL_SHORT=S1\nE:ID_ATA=1\n\
         E:ID_ATA_ROTATION_RATE_RPM=7200\nE:ID_FS_TYPE=xfs\n",
    );
    host.write("/sys/block/sda/queue/rotational", "1\n");
    let collected = collect(&host);
    assert_eq!(collected.count("node_disk_info", &[("rotational", "1")]), 1);
    assert_eq!(collected.count("node_disk_info", &[("model", "Spinner"), ("serial", "S1")]), 1);
    assert_eq!(collected.count("node_disk_filesystem_info", &[("type", "xfs")]), 1);
    assert_eq!(collected.count("node_disk_device_mapper_info", &[]), 0);
    assert_eq!(collected.value("node_disk_ata_rotation_rate_rpm", &[]), Some(7200.0));
}

#[test]
fn process_ones_network_is_preferred_to_the_readers_own() {
    let host = fake_host();
    let row = |name| format!("{name}: {}\n", ["1"; 16].join(" "));
    host.write("/proc/1/net/dev", row("host0"));
    host.write("/proc/net/dev", row("own0"));
    let has =
        |device| collect(&host).count("node_network_receive_bytes_total", &[("device", device)]);
    assert_eq!((has("host0"), has("own0")), (1, 0));
    host.fail("/proc/1/net/dev", ErrorKind::Denied);
    assert_eq!((has("host0"), has("own0")), (0, 1));
    assert_eq!(collect(&host).warnings(), [""; 0]);
}

#[test]
fn mounts_are_unescaped_and_a_hung_one_costs_only_its_own_series() {
    let host = fake_host();
    host.write(
        "/proc/1/mountinfo",
        "1 0 8:1 / / rw shared:1 - rootfs rootfs rw\n\
         2 1 8:1 / / rw shared:1 - ext4 /dev/sda1 ro,errors=remount-ro\n\
         3 1 8:2 / /my\\040disk rw - xfs /dev/sda2 rw\n\
         4 1 0:9 / /hung rw - nfs filer:/x rw\n\
         5 1 0:4 / /dev/shm rw - tmpfs tmpfs rw\n\
         6 1 0:5 / /development rw - overlay overlay rw\n",
    );
    host.mount("/", DISK);
    host.mount("/my disk", DISK);
    host.fail("/hung", ErrorKind::TimedOut);
    let collected = collect(&host);
    let at = |name, point| collected.value(name, &[("mountpoint", point)]);
    assert_eq!(collected.count("node_filesystem_device_error", &[]), 3);
    assert_eq!(at("node_filesystem_readonly", "/"), Some(1.0));
    assert_eq!(at("node_filesystem_readonly", "/my disk"), Some(0.0));
    assert_eq!(at("node_filesystem_avail_bytes", "/my disk"), Some(50.0));
    assert_eq!(at("node_filesystem_device_error", "/hung"), Some(1.0));
    let timed_out = [("mountpoint", "/hung"), ("device_error", "mountpoint timeout")];
    assert_eq!(collected.value("node_filesystem_readonly", &timed_out), Some(0.0));
    assert_eq!(at("node_filesystem_size_bytes", "/hung"), None);
    let numbers = [("mountpoint", "/my disk"), ("major", "8"), ("minor", "2")];
    assert_eq!(collected.value("node_filesystem_mount_info", &numbers), Some(1.0));
    assert_eq!(collected.warnings(), ["cannot read /hung: no answer in time"]);
}

#[test]
fn in_the_readers_own_view_only_a_superblock_says_what_is_read_only() {
    let host = fake_host();
    let mounts = "1 0 8:1 / / ro - ext4 /dev/sda1 rw\n2 1 8:2 / /bad ro - xfs /dev/sda2 ro\n\
                  3 1 8:3 / /good rw - xfs /dev/sda3 rw\n";
    let read_only = || {
        let collected = collect(&host);
        ["/", "/bad", "/good"]
            .map(|point| collected.value("node_filesystem_readonly", &[("mountpoint", point)]))
    };
    host.write("/proc/self/mountinfo", mounts);
    assert_eq!(read_only(), [None, Some(1.0), Some(0.0)]);
    host.write("/proc/1/mountinfo", mounts);
    assert_eq!(read_only(), [Some(1.0), Some(1.0), Some(0.0)]);
}

#[test]
fn a_file_system_that_an_error_has_stopped_is_read_only() {
    let host = fake_host();
    for (more, read_only) in [("", 0.0), (",emergency_ro", 1.0), (",shutdown", 1.0)] {
        let mount = format!("1 0 8:1 / / rw - ext4 /dev/sdb1 rw,errors=remount-ro{more}\n");
        host.write("/proc/1/mountinfo", mount);
        assert_eq!(collect(&host).value("node_filesystem_readonly", &[]), Some(read_only));
    }
}

#[test]
fn excluded_mounts_and_interfaces_are_not_even_read() {
    let host = fake_host();
    host.write("/proc/1/mountinfo", "1 0 0:1 / /pods/a/b rw - tmpfs tmpfs rw\n");
    host.fail("/pods/a/b", ErrorKind::Denied);
    let rows = ["eth0", "veth1"].map(|name| {
        host.write(&format!("/sys/class/net/{name}/operstate"), "up\n");
        format!("{name}: {}\n", ["1"; 16].join(" "))
    });
    host.write("/proc/1/net/dev", rows.concat());
    host.fail("/sys/class/net/veth1/operstate", ErrorKind::Denied);
    assert_eq!(collect(&host).warnings().len(), 2);

    let config = r#"{"exclude-mount-points": ["/pods/*"], "exclude-interfaces": ["veth*"]}"#;
    let collected = host.start::<NodeUtilization>(config).unwrap().collect().unwrap();
    assert_eq!(collected.warnings(), [""; 0]);
    let names = ["node_filesystem_readonly", "node_network_up", "node_network_receive_bytes_total"];
    assert_eq!(names.map(|name| collected.count(name, &[])), [0, 1, 1]);

    let error = host.start::<NodeUtilization>(r#"{"exclude-interfaces": ["["]}"#).err().unwrap();
    assert!(error.to_string().contains("`[` is not a glob"));
}

#[test]
fn an_old_kernel_gives_its_machine_in_the_release() {
    let host = fake_host();
    host.write("/proc/sys/kernel/osrelease", "4.18.0-553.el8.x86_64\n");
    assert_eq!(collect(&host).count("node_uname_info", &[("machine", "x86_64")]), 1);
}

#[test]
fn memory_utilization_follows_yarns_formula() {
    let host = fake_host();
    host.write(
        "/proc/meminfo",
        "MemTotal: 1000 kB\nMemFree: 100 kB\nMemAvailable: 900 kB\nInactive: 300 kB\n\
         Inactive(file): 200 kB\nSwapTotal: 80 kB\nSwapFree: 30 kB\nHardwareCorrupted: 4 kB\n\
         HugePages_Total: 3\nHugepagesize: 32 kB\n",
    );
    let collected = collect(&host);
    assert_eq!(collected.value("node_utilization_pmem_bytes", &[]), Some(600.0 * 1024.0));
    assert_eq!(collected.value("node_utilization_vmem_bytes", &[]), Some(650.0 * 1024.0));
}

#[test]
fn cpu_utilization_is_measured_between_scheduled_calls() {
    let host = fake_host();
    let mut node = start(&host);
    let mut cores = |ticks: &str, scheduled| {
        host.advance(Duration::from_secs(1));
        host.write("/proc/stat", format!("cpu  {ticks} 9000 9000\n"));
        let collected = if scheduled { node.collect() } else { node.collect_unscheduled() };
        collected.unwrap().value("node_utilization_cpu_cores", &[])
    };
    assert_eq!(cores("100 100 100", true), None);
    assert_eq!(cores("110 100 100", false), None);
    assert_eq!(cores("300 150 150", true), Some(1.5));
    assert_eq!(cores("900 150 150", false), Some(1.5));
}

#[test]
fn collectors_can_be_chosen_and_a_wrong_name_lists_the_right_ones() {
    let host = fake_host();
    host.write("/proc/loadavg", "0.5 0.25 0.125 1/2 3\n");
    let mut node = host.start::<NodeUtilization>(r#"{"collectors": ["loadavg"]}"#).unwrap();
    let collected = node.collect().unwrap();
    assert_eq!(collected.value("node_load15", &[]), Some(0.125));
    assert_eq!(collected.value("node_time_seconds", &[]), None);

    let error = |config| host.start::<NodeUtilization>(config).err().unwrap().to_string();
    assert!(
        error(r#"{"collectors": ["mem"]}"#).contains("no collector `mem`; there are cpu, stat")
    );
    assert!(error(r#"{"more-collectors": ["tcp"]}"#).contains("more-collectors: no collector"));
    assert!(error(r#"{"colectors": []}"#).contains("unknown field `colectors`"));
}

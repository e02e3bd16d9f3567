use super::*;
use crate::collectors::{BY_DEFAULT, ON_REQUEST};

#[test]
fn an_odd_array_costs_only_what_it_does_not_say() {
    let host = fake_host();
    host.write(
        "/proc/mdstat",
        "  stray\nPersonalities : \nmd0 : inactive\nmd1 : active raid1 a[0]\n  é [/] [2/\n\
         md2 : active raid1 a[0] b[1]\n  8 blocks [2/2] [UU]\n  \tresync=REMOTE\n\
         md3 : active raid1 a[0]\n  9 blocks [2/1] [U_]\n  bitmap: 0/1 pages, file: /check\nmd4 : ",
    );
    let collected = collect(&host);
    let of = |name, device| collected.value(name, &[("device", device)]);
    let is = |device, state| {
        collected.value("node_md_state", &[("device", device), ("state", state)]) == Some(1.0)
    };
    assert_eq!(collected.count("node_md_state", &[("state", "active")]), 5);
    assert!(is("md0", "inactive") && is("md1", "active") && is("md2", "resync"));
    assert!(is("md3", "active"));
    assert_eq!((of("node_md_blocks", "md1"), of("node_md_disks_required", "md1")), (None, None));
    assert_eq!(of("node_md_blocks_synced", "md2"), None);
    assert_eq!(of("node_md_blocks_synced", "md3"), Some(9.0));
}

#[test]
fn dead_and_privileged_sensors_cost_only_themselves_and_a_hung_one_is_a_warning() {
    let host = fake_host();
    let path = |name| format!("/sys/class/hwmon/hwmon0/{name}");
    let failing = [
        ("temp2_input", ErrorKind::Other),
        ("temp3_input", ErrorKind::Denied),
        ("temp4_input", ErrorKind::TimedOut),
    ];
    for (name, kind) in failing {
        host.write(&path(name), "1\n");
        host.fail(&path(name), kind);
    }
    for name in ["temp1_input", "temp1x", "temp99999999999999999999_input", "é1_input", "1"] {
        host.write(&path(name), "2000\n");
    }
    host.write(&path("temp1_label"), b"Caf\xe9 1\n");
    let collected = collect(&host);
    assert_eq!(collected.value("node_hwmon_temp_celsius", &[]), Some(2.0));
    assert_eq!(collected.count("node_hwmon_sensor_label", &[("label", "Caf\u{fffd} 1")]), 1);
    let warning = format!("cannot read {}: no answer in time", path("temp4_input"));
    assert_eq!(collected.warnings(), [warning]);
}

#[test]
fn memory_errors_are_fresh_and_a_new_controller_is_found_within_a_minute() {
    let host = fake_host();
    let write = |name, text| host.write(&format!("/sys/devices/system/edac/mc/{name}"), text);
    write("mc0/ce_count", "1\n");
    let mut node = start(&host);
    let mut errors = |controller| {
        let labels = [("controller", controller)];
        node.collect().unwrap().value("node_edac_correctable_errors_total", &labels)
    };
    assert_eq!(errors("0"), Some(1.0));
    write("mc0/ce_count", "2\n");
    write("mc1/ce_count", "3\n");
    assert_eq!(errors("0"), Some(2.0));
    host.advance(Duration::from_mins(1));
    assert_eq!(errors("1"), Some(3.0));
}

#[test]
fn a_refused_count_of_memory_errors_is_a_warning() {
    let host = fake_host();
    let path = "/sys/devices/system/edac/mc/mc0/ue_count";
    host.write(path, "1\n");
    host.fail(path, ErrorKind::Denied);
    assert_eq!(collect(&host).warnings(), [format!("cannot read {path}: permission denied")]);
}

#[test]
fn a_file_that_is_cut_anywhere_or_belongs_elsewhere_is_read_without_a_panic() {
    let text =
        "cpu0 1 é\nTcp: InSegs mem\nTcp: 1 -\nmd0 : active é[0](F)\n 1 [1/1]\n check (é/1)\n6é";
    let host = fake_host();
    let rows = BY_DEFAULT.iter().chain(ON_REQUEST);
    let mut paths: Vec<&str> = rows.flat_map(|(_, _, start)| start().paths()).copied().collect();
    paths.extend([
        "/etc/os-release",
        "/proc/1/net/tcp",
        "/proc/1/net/udp",
        "/proc/1/stat",
        "/proc/net/rpc/nfs",
        "/proc/spl/kstat/zfs/arcstats",
        "/proc/spl/kstat/zfs/tank/io",
        "/proc/spl/kstat/zfs/tank/objset-0x1",
        "/sys/class/infiniband/mlx5_0/ports/1/rate",
        "/sys/class/nvme/nvme0/nvme0n1/size",
        "/sys/devices/system/cpu/isolated",
        "/sys/fs/xfs/sda1/stats/stats",
    ]);
    let config = r#"{"more-collectors": ["processes", "interrupts", "tcpstat"]}"#;
    let mut node = host.start::<NodeUtilization>(config).unwrap();
    for end in 0..=text.len() {
        paths.iter().for_each(|path| host.write(path, &text.as_bytes()[..end]));
        host.advance(Duration::from_mins(10));
        assert_eq!(node.collect().unwrap().warnings(), [""; 0]);
    }
}

#[test]
fn no_sync_passes_for_a_finished_one() {
    let host = fake_host();
    for (progress, synced) in [
        ("[=>..]  reshape = 25.0% (2/8) finish=0.4min", Some(2.0)),
        ("reshape=REMOTE", None),
        ("recover=REMOTE", None),
    ] {
        let array = format!("md0 : active raid5 a[0] b[1]\n  8 blocks [2/2] [UU]\n  {progress}\n");
        host.write("/proc/mdstat", array);
        assert_eq!(collect(&host).value("node_md_blocks_synced", &[]), synced, "{progress}");
    }
}

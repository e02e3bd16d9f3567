use super::*;

const CPUS: &str = "/sys/devices/system/cpu";

#[test]
fn hardware_that_is_absent_is_looked_for_once_a_minute() {
    let host = fake_host();
    let mut node = start(&host);
    let mut served = || {
        let collected = node.collect().unwrap();
        ["node_thermal_zone_temp", "node_nfs_rpcs_total"].map(|name| collected.value(name, &[]))
    };
    assert_eq!(served(), [None; 2]);
    host.write("/sys/class/thermal/thermal_zone0/temp", "-1500\n");
    for directory in ["/proc/net", "/proc/1/net"] {
        host.write(&format!("{directory}/rpc/nfs"), "rpc 7 0 0\n");
    }
    assert_eq!(served(), [None; 2]);
    host.advance(Duration::from_mins(1));
    assert_eq!(served(), [Some(-1.5), Some(7.0)]);
    host.remove("/sys/class/thermal");
    assert_eq!(served(), [None, Some(7.0)]);
}

#[test]
fn what_is_for_root_alone_is_left_out_without_a_warning() {
    let host = fake_host();
    host.write("/proc/stat", "cpu0 1 2 3 4\n");
    host.write("/sys/class/dmi/id/sys_vendor", "Acme \n");
    host.write(&format!("{CPUS}/cpu0/cpufreq/scaling_cur_freq"), "800000\n");
    for path in ["/sys/class/dmi/id/product_uuid", &format!("{CPUS}/cpu0/cpufreq/cpuinfo_cur_freq")]
    {
        host.write(path, "1\n");
        host.fail(path, ErrorKind::Denied);
    }
    let collected = collect(&host);
    assert_eq!(collected.value("node_dmi_info", &[("system_vendor", "Acme")]), Some(1.0));
    assert_eq!(collected.count("node_dmi_info", &[("product_uuid", "1")]), 0);
    assert_eq!(collected.value("node_cpu_scaling_frequency_hertz", &[]), Some(8e8));
    assert_eq!(collected.value("node_cpu_frequency_hertz", &[]), None);
    assert_eq!(collected.warnings(), [""; 0]);
}

#[test]
fn a_frequency_is_fresh_and_its_limit_and_a_first_throttle_are_up_to_a_minute_late() {
    let host = fake_host();
    host.write("/proc/stat", "cpu0 1 2 3 4\n");
    let write = |file, text| host.write(&format!("{CPUS}/cpu0/{file}"), text);
    write("topology/core_id", "0\n");
    write("topology/physical_package_id", "0\n");
    let mut node = start(&host);
    let mut served_after = |text, seconds| {
        write("cpufreq/scaling_cur_freq", text);
        write("cpufreq/scaling_max_freq", text);
        write("thermal_throttle/core_throttle_count", text);
        host.advance(Duration::from_secs(seconds));
        let collected = node.collect().unwrap();
        ["scaling_frequency_hertz", "scaling_frequency_max_hertz", "core_throttles_total"]
            .map(|name| collected.value(&format!("node_cpu_{name}"), &[]).unwrap())
    };
    assert_eq!(served_after("0", 0), [0.0; 3]);
    assert_eq!(served_after("1", 1), [1e3, 0.0, 0.0]);
    assert_eq!(served_after("2", 60), [2e3, 2e3, 2.0]);
    assert_eq!(served_after("3", 1), [3e3, 2e3, 3.0]);
}

#[test]
fn a_namespaces_size_is_in_sectors_whatever_its_blocks_are() {
    let host = fake_host();
    for (file, text) in [("size", "80\n"), ("nuse", "3\n"), ("queue/logical_block_size", "4096\n")]
    {
        host.write(&format!("/sys/class/nvme/nvme1/nvme0c1n12/{file}"), text);
    }
    let collected = collect(&host);
    let value = |name| collected.value(name, &[("device", "nvme1"), ("nsid", "12")]);
    assert_eq!(value("node_nvme_namespace_size_bytes"), Some(10.0 * 4096.0));
    assert_eq!(value("node_nvme_namespace_used_bytes"), Some(3.0 * 4096.0));
}

#[test]
fn thousands_of_datasets_cost_neither_the_source_nor_a_pools_state() {
    let host = fake_host();
    for number in 0..1300 {
        let text = format!("1 1\nname type data\ndataset_name 7 tank/a b{number}\nreads 4 1\n");
        host.write(&format!("/proc/spl/kstat/zfs/tank/objset-{number:#x}"), text);
    }
    host.write("/proc/spl/kstat/zfs/tank/state", "SUSPENDED\n");
    let collected = collect(&host);
    let reads = "node_zfs_zpool_dataset_reads";
    assert_eq!(collected.count(reads, &[]), 1250);
    assert_eq!(collected.value(reads, &[("dataset", "tank/a b0")]), Some(1.0));
    assert_eq!(collected.value("node_zfs_zpool_state", &[("state", "suspended")]), Some(1.0));
    assert_eq!(collected.warnings(), ["only 1250 of 1300 ZFS datasets are served"]);
}

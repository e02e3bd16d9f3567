//! Kernel files on which node_exporter 1.5, the peer of the other tests, gives wrong values.

use rustix::process::Signal;

use support::*;

fn machine() -> Machine {
    Machine::new("root = 'root'\n[sources.node-utilization]\ninterval = '20ms'\ntimeout = '60s'")
}

fn collect(path: &str, text: &str) -> Exposition {
    let machine = machine();
    machine.write(format!("root{path}"), text);
    machine.once(&[])
}

#[test]
fn a_disk_that_an_error_has_made_read_only_says_so() {
    let mount = "2 1 8:17 / / rw,relatime - ext4 /dev/sdb1 rw,errors=remount-ro,emergency_ro\n";
    assert_eq!(collect("/proc/1/mountinfo", mount).get("node_filesystem_readonly", &[]), Some(1.0));
}

#[test]
fn an_array_that_is_being_reshaped_gives_its_progress() {
    let metrics = collect(
        "/proc/mdstat",
        "md8 : active raid5 sdc1[2] sdb1[1] sda1[0]\n      \
         2000000 blocks super 1.2 level 5, 512k chunk, algorithm 2 [3/3] [UUU]\n      \
         [=====>...............]  reshape = 25.0% (250000/1000000) finish=0.4min speed=3270K/sec\n",
    );
    assert_eq!(metrics.get("node_md_blocks_synced", &[]), Some(250_000.0));
    assert_eq!(metrics.get("node_md_state", &[("state", "active")]), Some(1.0));
}

#[test]
fn softnet_rows_keep_their_cpus_while_one_is_offline() {
    let row = |cpu: u32| format!("{:08x} {}{cpu:08x}\n", cpu + 100, "00000000 ".repeat(11));
    let metrics = collect("/proc/1/net/softnet_stat", &[0, 2, 10].map(row).concat());
    let processed = |cpu| metrics.get("node_softnet_processed_total", &[("cpu", cpu)]);
    assert_eq!(["0", "1", "2", "10"].map(processed), [Some(100.0), None, Some(102.0), Some(110.0)]);
}

#[test]
fn chips_on_one_device_are_told_apart_by_name_or_else_by_number() {
    let machine = machine();
    let chips = [
        ("wmi", "cpu", 41, "platform_wmi_cpu"),
        ("wmi", "gpu", 67, "platform_wmi_gpu"),
        ("wmi", "board", 95, "platform_wmi_board"),
        ("wifi", "phy", 50, "platform_wifi_hwmon3"),
        ("wifi", "phy", 51, "platform_wifi_hwmon4"),
        ("alone", "cpu", 30, "platform_alone"),
    ];
    for (number, (device, name, celsius, _)) in chips.into_iter().enumerate() {
        let chip = format!("devices/platform/{device}/hwmon/hwmon{number}");
        machine.write(format!("root/sys/{chip}/name"), format!("{name}\n"));
        machine.write(format!("root/sys/{chip}/temp1_input"), format!("{celsius}000\n"));
        machine.link(format!("../../../{device}"), &format!("root/sys/{chip}/device"));
        machine.link(format!("../../{chip}"), &format!("root/sys/class/hwmon/hwmon{number}"));
    }
    let metrics = machine.once(&[]);
    for (_, name, celsius, label) in chips {
        let chip = ("chip", label);
        assert_eq!(metrics.get("node_hwmon_temp_celsius", &[chip]), Some(celsius.into()));
        assert_eq!(metrics.get("node_hwmon_chip_names", &[chip, ("chip_name", name)]), Some(1.0));
    }
}

#[test]
fn steal_time_that_was_read_far_too_high_moves_again_after_a_restart() {
    let machine = machine();
    let set_steal = |ticks: u64| {
        machine.write("root/proc/stat", format!("cpu0 1 2 3 4 5 6 7 {ticks} 0 0\n"));
    };
    let steal = |daemon: &Daemon| {
        daemon.metrics().get("node_cpu_seconds_total", &[("mode", "steal")]).unwrap()
    };
    set_steal(1_844_674_407_300);
    let mut daemon = machine.start();
    assert_eq!(steal(&daemon), 18_446_744_073.0);
    daemon.stop(Signal::KILL);

    set_steal(1000);
    let daemon = machine.start();
    (0..2).for_each(|_| daemon.wait_for_a_call("node-utilization"));
    assert_eq!(steal(&daemon), 10.0);

    set_steal(999);
    (0..3).for_each(|_| daemon.wait_for_a_call("node-utilization"));
    assert_eq!(steal(&daemon), 10.0, "jitter is no reset");
}

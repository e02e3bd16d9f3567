use super::*;

/// Gives one CPU these ticks, and returns the seconds that are served for them.
fn idle_and_iowait(
    host: &FakeHost,
    node: &mut Running<NodeUtilization>,
    ticks: (u64, u64),
) -> (f64, f64) {
    host.write("/proc/stat", format!("cpu0 1 2 3 {} {} 6 7 8 9 10\n", ticks.0, ticks.1));
    let collected = node.collect().unwrap();
    let seconds = |mode| collected.value("node_cpu_seconds_total", &[("mode", mode)]).unwrap();
    (seconds("idle"), seconds("iowait"))
}

#[test]
fn falling_iowait_is_held_and_only_a_fall_of_three_idle_seconds_is_a_reset() {
    let host = fake_host();
    let node = &mut start(&host);
    assert_eq!(idle_and_iowait(&host, node, (1000, 9000)), (10.0, 90.0));
    assert_eq!(idle_and_iowait(&host, node, (1000, 8999)), (10.0, 90.0));
    assert_eq!(idle_and_iowait(&host, node, (1000, 9002)), (10.0, 90.02));
    assert_eq!(idle_and_iowait(&host, node, (701, 5)), (10.0, 90.02));
    assert_eq!(idle_and_iowait(&host, node, (700, 5)), (7.0, 0.05));
}

#[test]
fn held_counters_survive_a_restart_but_not_a_reboot() {
    let host = fake_host();
    host.write("/proc/sys/kernel/random/boot_id", "first\n");
    idle_and_iowait(&host, &mut start(&host), (1000, 9000));
    assert_eq!(idle_and_iowait(&host, &mut start(&host), (1000, 8999)), (10.0, 90.0));
    host.write("/proc/sys/kernel/random/boot_id", "second\n");
    assert_eq!(idle_and_iowait(&host, &mut start(&host), (2000, 50)), (20.0, 0.5));
}

#[test]
fn state_is_written_only_for_what_the_kernel_could_take_back() {
    let host = fake_host();
    let mut node = start(&host);
    let mut saves = |idle: u64, iowait: u64, waiting_tasks: u8| {
        let before = host.state();
        let stat = format!("cpu0 1 2 3 {idle} {iowait} 6 7 8\nprocs_blocked {waiting_tasks}\n");
        host.write("/proc/stat", stat);
        node.collect().unwrap();
        host.state() != before
    };
    assert!(saves(1000, 100, 0));
    assert!(!saves(1100, 200, 0), "both moved normally");
    assert!(saves(1200, 300, 1), "a task waits");
    assert!(!saves(1300, 300, 1), "iowait is as it was saved");
    assert!(!saves(1400, 250, 0), "it is held where it was saved");
    assert!(!saves(1500, 400, 0));
    assert!(saves(1600, 399, 0), "it is held above where it was saved");
    assert_eq!(idle_and_iowait(&host, &mut start(&host), (1700, 399)), (17.0, 4.0));
}

#[test]
fn a_reset_is_saved_at_once() {
    let host = fake_host();
    let mut node = start(&host);
    for ticks in ["9000 900", "10 5"] {
        host.write("/proc/stat", format!("cpu0 1 2 3 {ticks} 6 7 8 9 10\nprocs_blocked 0\n"));
        node.collect().unwrap();
    }
    assert_eq!(idle_and_iowait(&host, &mut start(&host), (8900, 6)), (89.0, 0.06));
}

#[test]
fn state_of_version_1_opens() {
    let host = fake_host();
    host.set_state(
        b"\x01\0\0\0\xa2\x67boot_id\xf6\x65ticks\xa1\x610\x85\x01\x02\x03\x04\x19\x23\x28",
    );
    assert_eq!(idle_and_iowait(&host, &mut start(&host), (1000, 8999)), (10.0, 90.0));
}

const MODES: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];
const FAR_TOO_HIGH: u64 = 1_844_674_407_370;

/// Reads these seconds for one mode, 15 seconds apart, and returns those that are served.
fn served<const N: usize>(mode: &str, restarts: bool, readings: [u64; N]) -> [u64; N] {
    let host = fake_host();
    let mut node = start(&host);
    readings.map(|seconds| {
        host.advance(Duration::from_secs(15));
        let ticks = MODES.map(|other| (if other == mode { seconds * 100 } else { 7 }).to_string());
        host.write("/proc/stat", format!("cpu0 {}\n", ticks.join(" ")));
        if restarts {
            node = start(&host);
        }
        node.collect().unwrap().value("node_cpu_seconds_total", &[("mode", mode)]).unwrap() as u64
    })
}

#[test]
fn one_reading_that_is_far_off_is_never_served() {
    for mode in MODES {
        assert_eq!(served(mode, false, [90, FAR_TOO_HIGH, 92, 93]), [90, 90, 92, 93], "{mode}");
    }
    assert_eq!(served("steal", false, [90, 0, 92, 0, 0, 95]), [90, 90, 92, 92, 92, 95]);
}

#[test]
fn a_counter_that_was_served_far_too_high_moves_again_by_the_third_call() {
    for mode in MODES {
        for restarts in [false, true] {
            let [.., third, fourth] = served(mode, restarts, [FAR_TOO_HIGH, 91, 92, 93, 94]);
            assert_eq!([third, fourth], [93, 94], "{mode}, restarts: {restarts}");
        }
    }
}

#[test]
fn a_leap_that_lasts_is_believed() {
    assert_eq!(served("steal", false, [9, 900, 901, 902, 903]), [9, 9, 9, 902, 903]);
}

#[test]
fn jitter_is_held_however_long_it_lasts() {
    for restarts in [false, true] {
        assert_eq!(served("steal", restarts, [90, 88, 88, 88, 89, 91]), [90, 90, 90, 90, 90, 91]);
        assert_eq!(served("iowait", restarts, [90, 60, 61, 62, 63, 91]), [90, 90, 90, 90, 90, 91]);
    }
}

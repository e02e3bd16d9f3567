//! A container's last record, from what the host read between calls and what its parent counted.

use std::time::Duration;

use gaugebox_sdk::host::{ErrorKind, unix_seconds};

use super::*;

const JOB: &str = "/jobs/container_1_0001_01_000001";
const EXACT: &str = "container_finished_exact";
const PEAK: &str = "container_memory_max_usage_bytes";
const KILLS: &str = "container_oom_events_total";
const CPU: &str = "container_cpu_usage_seconds_total";

/// A plugin that has made its first call, on a machine where `/jobs` holds one lasting container.
fn watching(host: &FakeHost) -> Running<ContainerUsage> {
    host.write("/proc/self/mountinfo", "");
    write(host, "", &[("cgroup.controllers", "memory\n")]);
    set_parent_kills(host, 5);
    set(host, "/jobs/lasting", true, 1, "oom_kill 0");
    let mut plugin = start(host);
    plugin.collect().unwrap();
    plugin.collect().unwrap();
    plugin
}

fn set_parent_kills(host: &FakeHost, kills: u32) {
    write(host, "/jobs", &[("memory.events", &format!("oom_kill {kills}\n"))]);
}

/// Its CPU time is as many seconds as its peak has bytes.
fn set(host: &FakeHost, id: &str, is_populated: bool, peak: u64, events: &str) {
    run(host, id, 0, peak);
    let populated = format!("populated {}\nfrozen 0\n", u8::from(is_populated));
    let peak = peak.to_string();
    write(host, id, &[("cgroup.events", &populated), ("memory.peak", &peak)]);
    write(host, id, &[("memory.events", events)]);
}

/// A second later, the host reads it.
fn signal(host: &FakeHost, id: &str) {
    host.advance(Duration::from_secs(1));
    host.signal(&format!("/sys/fs/cgroup{id}"));
}

fn remove(host: &FakeHost, id: &str) {
    host.remove(&format!("/sys/fs/cgroup{id}"));
}

/// It is read while it runs, and removed before the host can read it again.
fn lose(host: &FakeHost, id: &str, events: &str) {
    set(host, id, true, 10, events);
    signal(host, id);
    remove(host, id);
}

fn last(collected: &Collected, id: &str) -> [Option<f64>; 3] {
    assert_eq!(collected.warnings(), [""; 0]);
    [EXACT, PEAK, KILLS].map(|name| collected.finished_value(name, &[("id", id)]))
}

#[test]
fn a_container_that_is_read_once_it_is_empty_is_exact_whether_or_not_a_call_saw_it() {
    for is_seen in [true, false] {
        let host = FakeHost::new();
        let mut plugin = watching(&host);
        set(&host, JOB, true, 10, "oom_kill 0");
        let started = unix_seconds() + f64::from(!is_seen);
        signal(&host, JOB);
        if is_seen {
            plugin.collect().unwrap();
        }
        set(&host, JOB, false, 16, "high 0\noom_kill 1");
        signal(&host, JOB);
        remove(&host, JOB);
        let ended = unix_seconds();
        host.advance(Duration::from_secs(5));

        let collected = plugin.collect().unwrap();
        assert_eq!(last(&collected, JOB), [1.0, 16.0, 1.0].map(Some));
        let value = |name| collected.finished_value(name, &[("image", "unknown")]).unwrap();
        assert_eq!([CPU, "container_memory_events_high_total"].map(value), [16.0, 0.0]);
        let times = ["container_start_time_seconds", "container_finished_timestamp_seconds"];
        assert_eq!(times.map(value), [started, ended]);
        assert_eq!(plugin.collect().unwrap().finished_value(EXACT, &[]), None);
    }
}

#[test]
fn a_reading_that_the_removal_cut_short_keeps_what_it_got_and_is_not_exact() {
    let host = FakeHost::new();
    let mut plugin = watching(&host);
    set(&host, JOB, true, 10, "oom_kill 0");
    write(&host, JOB, &[("io.pressure", "some total=0\n")]);
    plugin.collect().unwrap();
    set(&host, JOB, false, 50, "oom_kill 0");
    host.remove(&format!("/sys/fs/cgroup{JOB}/cpu.stat"));
    host.remove(&format!("/sys/fs/cgroup{JOB}/io.pressure"));
    signal(&host, JOB);
    remove(&host, JOB);

    host.fail("/sys/fs/cgroup/jobs/memory.events", ErrorKind::NotFound);
    let collected = plugin.collect().unwrap();
    assert_eq!(last(&collected, JOB), [0.0, 50.0, 0.0].map(Some));
    assert_eq!(collected.finished_value(CPU, &[]), Some(10.0));
    assert_eq!(collected.finished_value("container_pressure_io_waiting_seconds_total", &[]), None);
}

#[test]
fn a_group_that_was_empty_only_before_its_first_process_is_not_exact() {
    for (peak, processes) in [(0, ""), (3, "77\n")] {
        let host = FakeHost::new();
        let mut plugin = watching(&host);
        set(&host, JOB, false, peak, "oom_kill 0");
        write(&host, JOB, &[("cgroup.procs", processes)]);
        signal(&host, JOB);
        remove(&host, JOB);
        assert_eq!(last(&plugin.collect().unwrap(), JOB)[0], Some(0.0));
    }
}

#[test]
fn the_last_traffic_is_read_with_the_rest_or_the_record_is_not_exact() {
    for (is_readable, expected) in [(true, [1.0, 700.0]), (false, [0.0, 1.0])] {
        let host = FakeHost::new();
        let mut plugin = watching(&host);
        let id = format!("/jobs/docker-{}.scope", hex('a'));
        set(&host, &id, true, 10, "");
        write(&host, &id, &[("cgroup.procs", "5\n")]);
        host.write("/proc/5/net/dev", NET_DEV);
        plugin.collect().unwrap();

        set(&host, &id, false, 10, "");
        write(&host, &id, &[("cgroup.procs", "")]);
        host.write("/proc/5/net/dev", NET_DEV.replace("eth0: 1", "eth0: 700"));
        host.fail("/proc/5/net/dev", (!is_readable).then_some(ErrorKind::NotFound));
        signal(&host, &id);
        remove(&host, &id);
        let collected = plugin.collect().unwrap();
        let names = [EXACT, "container_network_receive_bytes_total"];
        assert_eq!(names.map(|name| collected.finished_value(name, &[]).unwrap()), expected);
    }
}

#[test]
fn the_parent_settles_a_lost_count_only_where_one_answer_fits() {
    const CALM: &str = "oom_kill 0";
    for (events, more_kills, expected) in [
        (&[CALM, CALM][..], 0, &[Some(0.0), Some(0.0)][..]),
        (&[CALM], 2, &[Some(2.0)]),
        (&[CALM, CALM], 1, &[None, None]),
        (&[CALM, CALM], 2, &[None, None]),
        (&[CALM, "oom_kill 1"], 1, &[Some(0.0), Some(1.0)]),
    ] {
        let host = FakeHost::new();
        let mut plugin = watching(&host);
        let ids: Vec<_> = (0..events.len()).map(|index| format!("/jobs/{index}")).collect();
        ids.iter().zip(events).for_each(|(id, events)| lose(&host, id, events));
        // One more is accounted for by a container that goes on.
        set(&host, "/jobs/lasting", true, 1, "oom_kill 1");
        set_parent_kills(&host, 6 + more_kills);
        let collected = plugin.collect().unwrap();
        for (id, &kills) in ids.iter().zip(expected) {
            assert_eq!(last(&collected, id), [Some(0.0), Some(10.0), kills], "{events:?}");
        }
    }
}

#[test]
fn a_parent_that_cannot_know_vouches_for_nothing() {
    let doubts: [fn(&FakeHost, &mut Running<ContainerUsage>); 3] = [
        |host, _| host.write("/proc/self/mountinfo", "- cgroup2 cgroup2 rw,memory_localevents\n"),
        |host, plugin| *plugin = start(host),
        // The kill came between the reads of a container and of its parent.
        |host, plugin| {
            set_parent_kills(host, 6);
            plugin.collect().unwrap();
            set(host, "/jobs/lasting", true, 1, "oom_kill 1");
            set_parent_kills(host, 7);
        },
    ];
    for doubt in doubts {
        let host = FakeHost::new();
        let mut plugin = watching(&host);
        doubt(&host, &mut plugin);
        lose(&host, JOB, "oom_kill 0");
        assert_eq!(last(&plugin.collect().unwrap(), JOB), [Some(0.0), Some(10.0), None]);
    }
}

#[test]
fn of_a_restart_loop_the_first_and_the_last_life_are_reported_in_turn() {
    let host = FakeHost::new();
    let mut plugin = watching(&host);
    for peak in [1, 2, 3] {
        set(&host, JOB, false, peak, "");
        signal(&host, JOB);
        remove(&host, JOB);
    }
    set(&host, JOB, true, 4, "");
    assert_eq!(plugin.collect().unwrap().finished_value(PEAK, &[]), Some(1.0));
    let collected = collect(&host);
    assert_eq!(last(&collected, JOB)[..2], [Some(1.0), Some(3.0)]);
    assert_eq!(collected.value(PEAK, &[("id", JOB)]), Some(4.0));
}

#[test]
fn a_passing_service_gets_a_record_if_it_lived_a_second_or_was_killed_but_no_exact_one() {
    for (seconds, kills, exact) in [(0, 0, None), (1, 0, Some(0.0)), (0, 1, Some(0.0))] {
        let host = FakeHost::new();
        let mut plugin = watching(&host);
        set(&host, "/jobs/a.service", false, 10, &format!("oom_kill {kills}"));
        set_parent_kills(&host, 5 + kills);
        signal(&host, "/jobs/a.service");
        host.advance(Duration::from_secs(seconds));
        remove(&host, "/jobs/a.service");
        let expected = [exact, exact.and(Some(10.0)), exact.and(Some(kills.into()))];
        assert_eq!(last(&plugin.collect().unwrap(), "/jobs/a.service"), expected);
    }
}

#[test]
fn a_group_of_the_operators_may_be_filled_again_and_so_is_never_exact() {
    let host = FakeHost::new();
    let mut plugin = watching(&host);
    set(&host, "/jobs/steps", false, 10, "oom_kill 0");
    signal(&host, "/jobs/steps");
    remove(&host, "/jobs/steps");
    assert_eq!(last(&plugin.collect().unwrap(), "/jobs/steps"), [0.0, 10.0, 0.0].map(Some));
}

#[test]
fn what_came_and_went_inside_a_container_gets_no_record() {
    let host = FakeHost::new();
    let mut plugin = watching(&host);
    lose(&host, &format!("/jobs/new/docker/{}", hex('a')), "");
    assert_eq!(plugin.collect().unwrap().finished_value(EXACT, &[]), None);
}

#[test]
fn a_hybrid_tree_is_signalled_by_v2_and_read_in_v1() {
    for (hierarchy, exact) in [("unified", 1.0), ("pids", 0.0)] {
        let host = FakeHost::new();
        write(&host, "/memory/jobs", &[("memory.oom_control", "oom_kill 0\n")]);
        write(&host, &format!("/{hierarchy}/jobs"), &[("cgroup.procs", "")]);
        let mut plugin = start(&host);
        plugin.collect().unwrap();
        let memory = [("memory.max_usage_in_bytes", "16"), ("memory.oom_control", "oom_kill 1")];
        write(&host, &format!("/memory{JOB}"), &memory);
        write(&host, &format!("/{hierarchy}{JOB}"), &[("cgroup.events", "populated 0\n")]);
        signal(&host, &format!("/memory{JOB}"));
        remove(&host, &format!("/memory{JOB}"));
        remove(&host, &format!("/{hierarchy}{JOB}"));
        assert_eq!(last(&plugin.collect().unwrap(), JOB), [exact, 16.0, 1.0].map(Some));
    }
}

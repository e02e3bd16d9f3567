//! Processes that gaugebox cannot see.

use gaugebox_sdk::host::ErrorKind;

use super::*;

const RECEIVED: &str = "container_network_receive_bytes_total";

/// Mounts `/proc` with `hidepid`, where these processes are another user's.
pub fn hide(host: &FakeHost, level: u8, pids: &[u32]) {
    let mount = format!("2 1 0:4 / /proc rw - proc proc rw,gid=26,hidepid={level}\n");
    host.write("/proc/self/mountinfo", mount);
    for pid in pids {
        if level == 1 {
            host.fail(&format!("/proc/{pid}/stat"), ErrorKind::Denied);
            host.fail(&format!("/proc/{pid}/net/dev"), ErrorKind::Denied);
        } else {
            host.remove(&format!("/proc/{pid}"));
        }
    }
}

fn run_container(host: &FakeHost, digit: char, pid: &str) {
    write(host, &format!("/docker/{}", hex(digit)), &[("cgroup.procs", pid)]);
    host.write(&format!("/proc/{pid}/net/dev"), NET_DEV);
}

#[test]
fn a_network_that_hidepid_hides_is_one_warning() {
    for level in [1, 2] {
        let host = FakeHost::new();
        for (digit, pid) in [('a', "5"), ('b', "6"), ('c', "7")] {
            run_container(&host, digit, pid);
        }
        hide(&host, level, &[1, 5, 6]);
        let collected = collect(&host);
        assert_one_warning(&collected, "no network counters; run gaugebox in group 26");
        assert_eq!(collected.count(RECEIVED, &[]), 1);
    }
}

#[test]
fn to_one_who_is_exempt_from_hidepid_a_missing_process_has_ended() {
    let host = FakeHost::new();
    host.write("/proc/1/stat", "");
    run_container(&host, 'a', "5");
    hide(&host, 2, &[5]);
    assert_eq!(collect(&host).warnings(), [""; 0]);
}

#[test]
fn in_a_pid_namespace_of_its_own_it_takes_no_other_process_for_a_containers() {
    let host = FakeHost::new();
    run_container(&host, 'a', "1");
    write(&host, &format!("/docker/{}", hex('b')), &[("cgroup.procs", "0\n0\n")]);
    let collected = collect(&host);
    assert_one_warning(&collected, "`--pid host`");
    assert_eq!(collected.count(RECEIVED, &[]), 0);
}

#[test]
fn a_group_with_threads_is_never_said_to_have_no_process() {
    let host = FakeHost::new();
    for (threads, processes) in [("3\n", None), ("0\n", Some(0.0))] {
        write(&host, "/jobs/a", &[("cgroup.procs", ""), ("pids.current", threads)]);
        assert_eq!(collect(&host).value("container_processes", &[]), processes);
    }
}

use std::time::Duration;

use gaugebox_sdk::host::{ErrorKind, unix_seconds};

use super::*;

const ID: &str = "container_e3_15_0002_01_000004";
const PID_FILE: &str = "/yarn/nmPrivate/application_15_0002/container_e3_15_0002_01_000004/container_e3_15_0002_01_000004.pid";
const CPU: &str = "container_cpu_usage_seconds_total";
const MEMORY: &str = "container_memory_working_set_bytes";
const FINISHED: &str = "container_finished_timestamp_seconds";
const PAGE: f64 = 4096.0;

/// One that holds a page, in an address space of a million bytes.
#[derive(Clone, Copy)]
struct Process {
    pid: u32,
    parent: u32,
    session: u32,
    state: char,
    /// In user mode, and as many in the kernel.
    ticks: u32,
    /// Likewise, of the children that it has waited for.
    reaped: u32,
    started: u32,
}

const ROOT: Process =
    Process { pid: 100, parent: 50, session: 100, state: 'S', ticks: 50, reaped: 0, started: 500 };
const CHILD: Process = Process { pid: 101, parent: 100, ..ROOT };

impl Process {
    fn write(self, host: &FakeHost) {
        let Self { pid, parent, session, state, ticks, reaped, started } = self;
        let stat = format!(
            "{pid} (a) (b c) {state} {parent} 0 {session} 0 -1 0 0 0 0 0 {ticks} {ticks} \
             {reaped} {reaped} 20 0 1 0 {started} 1000000 1 0\n"
        );
        host.write(&format!("/proc/{pid}/stat"), stat);
    }
}

/// It booted 10 seconds ago, and has just started the container.
fn worker() -> FakeHost {
    let host = FakeHost::new();
    host.write("/proc/stat", format!("btime {}\n", unix_seconds() - 10.0));
    host.write("/unused/nmPrivate/.keep", "");
    host.write(PID_FILE, "100\n");
    Process { pid: 50, parent: 1, session: 50, ..ROOT }.write(&host);
    ROOT.write(&host);
    CHILD.write(&host);
    host
}

fn follow(host: &FakeHost) -> Running<ContainerUsage> {
    host.start(r#"{"yarn-local-dirs": ["/unused", "/yarn/"]}"#).unwrap()
}

/// With a new instance each time, so all that is remembered must have been saved.
fn look(host: &FakeHost) -> Collected {
    follow(host).collect().unwrap()
}

#[test]
fn a_tree_has_descendants_and_orphans_and_no_others() {
    let host = worker();
    Process { pid: 99, parent: 101, session: 99, ..ROOT }.write(&host);
    Process { pid: 103, parent: 1, ..ROOT }.write(&host);
    Process { pid: 104, parent: 50, session: 50, ..ROOT }.write(&host);
    let collected = look(&host);
    let labels = [
        ("id", ID),
        ("container_id", ID),
        ("runtime", "yarn"),
        ("application", "application_15_0002"),
    ];
    let names = ["container_processes", CPU, MEMORY, "container_memory_observed_max_bytes"];
    assert_eq!(
        names.map(|name| collected.value(name, &labels)),
        [4.0, 4.0, 4.0 * PAGE, 4.0 * PAGE].map(Some)
    );
    assert_eq!(collected.value("containers_utilization_vmem_bytes", &[]), Some(4e6));
    assert!(collected.warnings().is_empty());
}

#[test]
fn cpu_time_keeps_what_an_ended_process_used() {
    let host = worker();
    assert_eq!(look(&host).value(CPU, &[]), Some(2.0));
    host.remove("/proc/101");
    Process { ticks: 75, ..ROOT }.write(&host);
    assert_eq!(look(&host).value(CPU, &[]), Some(2.5));
    Process { ticks: 25, started: 900, ..CHILD }.write(&host);
    assert_eq!(look(&host).value(CPU, &[]), Some(3.0));
}

#[test]
fn cpu_time_has_the_processes_that_lived_between_two_calls_once() {
    let host = worker();
    assert_eq!(look(&host).value(CPU, &[]), Some(2.0));
    Process { reaped: 200, ..CHILD }.write(&host);
    assert_eq!(look(&host).value(CPU, &[]), Some(6.0));
    host.remove("/proc/101");
    Process { reaped: 275, ..ROOT }.write(&host);
    assert_eq!(look(&host).value(CPU, &[]), Some(6.5));
}

#[test]
fn a_directory_that_is_no_node_managers_is_a_warning_and_the_others_are_read() {
    let host = worker();
    host.remove("/unused");
    let collected = look(&host);
    assert_one_warning(&collected, "config.yarn-local-dirs: there is no /unused/nmPrivate");
    assert_eq!(collected.value(CPU, &[]), Some(2.0));
}

#[test]
fn a_container_that_seems_younger_than_its_pid_file_is_a_warning() {
    let host = worker();
    host.write("/proc/stat", format!("btime {}\n", unix_seconds() + 3600.0));
    let collected = look(&host);
    assert!(collected.is_empty());
    assert_one_warning(&collected, "the clock was set forward");
}

#[test]
fn hidepid_costs_nothing_while_the_containers_are_gaugeboxs_own_users() {
    for level in [1, 2] {
        let host = worker();
        hidden::hide(&host, level, &[1, 50]);
        let collected = look(&host);
        assert_eq!(collected.warnings(), [""; 0]);
        assert_eq!(collected.value("containers_utilization_pmem_bytes", &[]), Some(2.0 * PAGE));
        host.remove("/proc/100");
        host.remove(PID_FILE);
        assert_eq!(look(&host).finished_value(CPU, &[]), Some(2.0));
    }
}

#[test]
fn a_container_that_hidepid_hides_is_a_warning_and_neither_ends_nor_lowers_the_sums() {
    for (level, was_followed) in [(1, false), (1, true), (2, false), (2, true)] {
        let host = worker();
        run(&host, &format!("/docker/{}", hex('a')), 100, 1);
        if was_followed {
            look(&host);
        }
        hidden::hide(&host, level, &[1, 50, 100, 101]);
        let collected = look(&host);
        assert_one_warning(&collected, "YARN containers cannot be followed; run gaugebox in group");
        assert_eq!(collected.count(CPU, &[]), 1);
        assert_eq!(collected.finished_value(FINISHED, &[]), None);
        assert_eq!(collected.value("containers_utilization_pmem_bytes", &[]), None);
    }
}

#[test]
fn it_is_finished_once_however_its_first_process_ends() {
    let endings: [fn(&FakeHost); 3] = [
        |host| host.remove("/proc/100"),
        |host| Process { state: 'Z', ..ROOT }.write(host),
        |host| Process { started: 9000, ..ROOT }.write(host),
    ];
    for end in endings {
        let host = worker();
        look(&host);
        host.advance(Duration::from_secs(90));
        end(&host);
        let collected = look(&host);
        assert_eq!(collected.finished_value(CPU, &[("id", ID)]), Some(2.0));
        assert_eq!(collected.count(MEMORY, &[]), 0);
        assert!(look(&host).is_empty(), "its pid file is still there");
    }
}

#[test]
fn a_read_error_or_a_lost_pid_file_neither_ends_it_nor_gives_a_wrong_value() {
    for path in ["/proc", "/proc/100/stat", "/proc/101/stat"] {
        let host = worker();
        look(&host);
        host.remove(PID_FILE);
        host.fail(path, ErrorKind::Denied);
        let collected = look(&host);
        assert!(collected.is_empty() && collected.warnings()[0].contains(path), "{collected:?}");
        host.fail(path, None);
        assert_eq!(look(&host).value(CPU, &[]), Some(2.0));
    }
}

#[test]
fn a_pid_file_that_names_no_container_is_passed_over() {
    let host = worker();
    Process { pid: 1, parent: 0, session: 1, ..ROOT }.write(&host);
    Process { pid: 7, session: 50, ..ROOT }.write(&host);
    host.advance(Duration::from_hours(1));
    for text in ["", "0", "1", "7", "-100", "100 101", "4242", "99999999999"] {
        host.write(PID_FILE, text);
        let collected = look(&host);
        assert!(collected.is_empty() && collected.warnings().is_empty(), "{text}");
    }
}

#[test]
fn a_container_with_a_cgroup_for_cpu_alone_is_one_container() {
    let host = worker();
    let group = format!("/hadoop-yarn/{ID}");
    // It is first seen without its cgroup.
    look(&host);
    write(&host, "/cpuacct", &[("cpuacct.usage", "0\n")]);
    write(&host, &format!("/cpuacct{group}"), &[("cpuacct.usage", "7000000000\n")]);
    let collected = look(&host);
    assert_eq!(collected.count("container_last_seen", &[("runtime", "yarn")]), 1);
    let values = [CPU, MEMORY].map(|name| collected.value(name, &[("id", &group)]));
    assert_eq!(values, [Some(7.0), Some(2.0 * PAGE)]);

    // The cgroup goes between the reading of the processes and that of the groups.
    host.remove(&format!("/sys/fs/cgroup/cpuacct{group}"));
    let collected = look(&host);
    assert!(collected.finished_value(FINISHED, &[("id", &group)]).is_some());
    assert_eq!(collected.finished_value("container_memory_observed_bytes_count", &[]), Some(2.0));
    assert_eq!(collected.count("container_last_seen", &[("runtime", "yarn")]), 0);
    host.remove("/proc/100");
    assert_eq!(look(&host).finished_value(FINISHED, &[]), None);
}

#[test]
fn state_of_version_1_with_a_tree_opens_whole() {
    let host = worker();
    host.remove(PID_FILE);
    host.remove("/proc/101");
    host.set_state(include_bytes!("state-v1-tree.bin"));
    let collected = look(&host);
    assert_eq!(collected.value(CPU, &[("id", ID)]), Some(2.0));
    assert_eq!(collected.value("container_memory_observed_bytes_count", &[]), Some(3.0));
}

#[test]
fn a_container_in_state_of_version_1_was_last_seen_at_the_call_that_saved_it() {
    let host = FakeHost::new();
    host.write("/proc/stat", "");
    host.set_state(include_bytes!("state-v1-tree.bin"));
    let saved_about = unix_seconds();
    host.advance(Duration::from_hours(1));
    let last_seen = collect(&host).finished_value("container_last_seen", &[("id", ID)]).unwrap();
    assert!((saved_about..saved_about + 60.0).contains(&last_seen), "{last_seen}");
}

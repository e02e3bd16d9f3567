//! `container-usage` on real cgroups.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use crate::cgroups::Containers;
use crate::cpu;
use crate::table::Table;
use crate::table::Target::AtMost;
use support::*;

const SOURCE: &str = "container-usage";
/// As docs/builtin-plugins.md has them.
const LIMITS_FOR_10_000: &str = "max-series = 1000000\nmemory = '512MiB'\ntimeout = '30s'";

pub fn machine(interval: Duration, limits: &str) -> Machine {
    let seconds = interval.as_secs();
    Machine::new(&format!("[sources.{SOURCE}]\ninterval = '{seconds}s'\nrefresh = false\n{limits}"))
}

pub fn assert_all_are_served(daemon: &Daemon, containers: &Containers) {
    let served = daemon.get("/metrics?metric=container_memory_usage_bytes&label=runtime=docker");
    assert_eq!(Exposition::parse(served.text()).series.len(), containers.groups.len());
}

pub fn beside_pread(table: &mut Table) -> Option<()> {
    let containers = Containers::start(1000)?;
    let interval = Duration::from_secs(2);
    let machine = machine(interval, "");
    let daemon = containers.watch(&machine, "true");
    assert_all_are_served(&daemon, &containers);

    // The first call also reads when each container started.
    daemon.wait_for_a_call(SOURCE);
    let files = open_the_same_files(&daemon, &containers);
    let mut theirs = Vec::new();
    let ours = cpu::of_collections(&daemon, SOURCE, interval, 9, || theirs.push(pread(&files)));
    let [ours, theirs] = [&ours[..], &theirs[1..]]
        .map(|all| all.iter().map(|seconds| seconds * 1e3).collect::<Vec<_>>());
    let what = format!("CPU for 1,000 cgroups, and for `pread` of their {} files", files.len());
    table.compare(&what, " ms", [&ours, &theirs], AtMost(2.0));
    Some(())
}

/// All that one collection reads. What the daemon keeps open of any group it reads of each, and their
/// lists of processes too.
fn open_the_same_files(daemon: &Daemon, containers: &Containers) -> Vec<File> {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let mut of_each = BTreeSet::from([containers.place_of_processes()]);
    let mut paths = Vec::new();
    let mut seen = BTreeSet::new();
    for link in fs::read_dir(daemon.proc("fd")).unwrap().map(|entry| entry.unwrap().path()) {
        let Ok(file) = fs::read_link(&link) else { continue };
        let is_only_waited_on = file.ends_with("cgroup.events") || file.ends_with("mountinfo");
        if is_only_waited_on || !(file.starts_with("/sys") || file.starts_with("/proc")) {
            continue;
        }
        match containers.place_of(&file) {
            Some(place) => of_each.extend([place]),
            None => paths.extend(seen.insert(file).then_some(link)),
        }
    }
    for group in &containers.groups {
        paths.extend(of_each.iter().map(|(folder, name)| folder.join(group).join(name)));
    }
    let open = |path| File::open(path).expect("`ulimit -Hn` must be 20,000 or more");
    paths.into_iter().map(open).collect()
}

/// The seconds of CPU for one read of each.
fn pread(files: &[File]) -> f64 {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let mut buffer = [0; 16_384];
    let started = now();
    for file in files {
        file.read_at(&mut buffer, 0).unwrap();
    }
    (now() - started).as_secs_f64()
}

pub fn tenfold(table: &mut Table) -> Option<()> {
    let micros_each = |count: usize, seconds| {
        let containers = Containers::start(count)?;
        let interval = Duration::from_secs(seconds);
        let machine = machine(interval, LIMITS_FOR_10_000);
        // So that both are past the descriptor budget.
        let daemon = containers.watch(&machine, "ulimit -n 1024");
        assert_all_are_served(&daemon, &containers);
        let rounds = cpu::of_collections(&daemon, SOURCE, interval, 5, || {});
        Some(rounds.iter().map(|seconds| seconds * 1e6 / count as f64).collect::<Vec<_>>())
    };
    let few = micros_each(1000, 2)?;
    let many = micros_each(10_000, 15)?;
    let what = "CPU for each of 10,000 cgroups, and of 1,000, with files opened each time";
    table.compare(what, " µs", [&many, &few], AtMost(1.2));
    Some(())
}

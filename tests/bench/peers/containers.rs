//! `container-usage` on real cgroups.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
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

fn machine(interval: Duration, limits: &str) -> Machine {
    let seconds = interval.as_secs();
    Machine::new(&format!("[sources.{SOURCE}]\ninterval = '{seconds}s'\nrefresh = false\n{limits}"))
}

fn assert_all_are_served(daemon: &Daemon, containers: &Containers) {
    let served = daemon.get("/metrics?metric=container_memory_usage_bytes&label=runtime=docker");
    assert_eq!(Exposition::parse(served.text()).series.len(), containers.groups.len());
}

pub fn beside_pread(table: &mut Table) -> Option<()> {
    let containers = Containers::start(1000)?;
    let interval = Duration::from_secs(2);
    let machine = machine(interval, "");
    let daemon = containers.watch(&machine, "true");
    assert_all_are_served(&daemon, &containers);

    let files = open_the_same_files(&daemon, &containers);
    let mut theirs = Vec::new();
    let ours = cpu::of_collections(&daemon, SOURCE, interval, 9, || theirs.push(pread(&files)));
    let [ours, theirs] = [&ours[..], &theirs[1..]]
        .map(|all| all.iter().map(|seconds| seconds * 1e3).collect::<Vec<_>>());
    let what = format!("CPU for 1,000 cgroups, and for `pread` of their {} files", files.len());
    table.compare(&what, " ms", [&ours, &theirs], AtMost(2.5));
    Some(())
}

/// Those that the daemon keeps open, and the lists of processes, which it opens each time.
fn open_the_same_files(daemon: &Daemon, containers: &Containers) -> Vec<File> {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }).unwrap();
    let descriptors = fs::read_dir(daemon.proc("fd")).unwrap().map(|entry| entry.unwrap().path());
    // Those that it only waits on are no part of a collection, unless they are open twice.
    let mut seen = HashSet::new();
    let mut is_read = |file: PathBuf| {
        (file.starts_with("/sys") || file.starts_with("/proc"))
            && !file.ends_with("cgroup.events")
            && seen.insert(file)
    };
    let mut kept: Vec<(u32, _)> = descriptors
        .filter(|link| fs::read_link(link).is_ok_and(&mut is_read))
        .map(|link| (link.file_name().unwrap().to_str().unwrap().parse().unwrap(), link))
        .collect();
    kept.sort();
    let paths = kept.into_iter().map(|(_, path)| path).chain(containers.process_files());
    paths.map(|path| File::open(path).expect("`ulimit -Hn` must be 20,000 or more")).collect()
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

//! Has the host read each group at the moment that it empties or suffers an OOM kill, and makes
//! sense of what it read of those that have been removed since.

use gaugebox_sdk::host::ErrorKind;
use gaugebox_sdk::watch::{self, LastReading, RemovedDirectory, Watch, WatchedDirectory};
use kernel_files::{Problems, pick};

use super::files::{self, File};
use super::find::{Found, Inodes};
use super::layout::{Hierarchy, Layout};
use super::read::{self, Reading};
use crate::network::{self, Networks};
use crate::usage::{Metric, Usage};

const EVENTS: &str = "cgroup.events";
const MEMORY_EVENTS: &str = "memory.events";
const PROCESSES: &str = "cgroup.procs";

/// The files with totals, and those that say how to read them. The most wanted come first, as the
/// group can be removed between any two.
const MOST_WANTED: &[&str] = &[
    "memory.peak",
    "memory.max_usage_in_bytes",
    "memory.oom_control",
    "cpuacct.usage",
    "cpuacct.stat",
    "cpu.stat",
    "cpu.max",
    "cpu.cfs_quota_us",
    "io.stat",
    "memory.failcnt",
    "memory.stat",
    "memory.use_hierarchy",
    "cpu.pressure",
    "memory.pressure",
    "io.pressure",
];

/// What the host last read of a group that has been removed.
pub struct Removed {
    pub id: String,
    /// It is empty if the group was gone before the host could look.
    pub inodes: Inodes,
    pub appeared_at: Option<f64>,
    pub last_read_at: Option<f64>,
    pub removed_at: f64,
    pub usage: Usage,
    /// The part of that which was read after its last process had ended.
    pub when_empty: Usage,
    /// Whether that part has every file that was ever read.
    pub is_whole: bool,
}

/// `calls_early` asks for a call soon after a group appears. Gives `None` if the watch has failed.
pub fn watch(
    found: &Found,
    networks: &Networks,
    calls_early: bool,
    problems: &mut Problems,
) -> Option<Vec<Removed>> {
    let layout = &found.layout;
    let Some((hierarchy, root)) = layout.watched() else { return Some(Vec::new()) };
    let groups = found.groups.iter().filter(|group| group.inodes.is_in(hierarchy));
    let groups: Vec<_> = groups.map(|group| (&group.id, networks.file_of(&group.id))).collect();
    let directories = groups
        .iter()
        .map(|(path, network)| WatchedDirectory { path, more_files: network.as_slice() });
    let (signals, files) = (signals(layout), last_files(layout));
    let removed = watch::set(Watch {
        root,
        parents: &borrowed(&found.parents),
        directories: &directories.collect::<Vec<_>>(),
        signals: &borrowed(&signals),
        files: &borrowed(&files),
        calls_early,
    });
    let removed = match removed {
        Ok(removed) => removed,
        Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
        Err(error) => {
            // With no group found, the walk has told already of a root that is unreadable.
            if !found.groups.is_empty() {
                problems
                    .add(format!("containers are read only at each call: cannot watch {error}"));
            }
            return None;
        }
    };
    Some(removed.into_iter().map(|gone| interpret(gone, hierarchy, layout, problems)).collect())
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

/// Only the hierarchy of v2 tells of changes without being written to.
fn signals(layout: &Layout) -> Vec<String> {
    let names = if layout.has_v2_memory() { &[EVENTS, MEMORY_EVENTS][..] } else { &[EVENTS] };
    names.iter().filter_map(|name| layout.pattern(Hierarchy::Unified, name)).collect()
}

fn last_files(layout: &Layout) -> Vec<String> {
    let is_mounted = |hierarchy| layout.mount(hierarchy).is_some();
    // In a hybrid tree, v2 counts the CPU time of a group that is not in v1's controller.
    let all = files::of(layout, is_mounted).chain(files::V2_CPU_USAGE.iter().map(in_unified));
    let all = all.chain(files::V1_BLKIO_COUNTS.iter().map(|file| (Hierarchy::Blkio, file)));
    let rank = |name: &str| match MOST_WANTED.iter().position(|wanted| *wanted == name) {
        None if name.starts_with("blkio.") => Some(MOST_WANTED.len()),
        rank => rank,
    };
    let ranked = all.filter_map(|(hierarchy, file)| {
        Some((rank(file.name)?, layout.pattern(hierarchy, file.name)?))
    });
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort();
    ranked.dedup();
    let processes = layout.pattern(Hierarchy::Unified, PROCESSES);
    ranked.into_iter().map(|(_, pattern)| pattern).chain(processes).collect()
}

fn in_unified(file: &'static File) -> (Hierarchy, &'static File) {
    (Hierarchy::Unified, file)
}

fn interpret(
    directory: RemovedDirectory,
    hierarchy: Hierarchy,
    layout: &Layout,
    problems: &mut Problems,
) -> Removed {
    let (processes, readings): (Vec<_>, Vec<_>) =
        directory.readings.iter().partition(|reading| reading.file.ends_with(PROCESSES));
    let says_empty = |reading: &&&LastReading| {
        let [populated] = pick(&String::from_utf8_lossy(&reading.bytes), ["populated"]);
        reading.file.ends_with(EVENTS) && populated == Some(0.0)
    };
    // A new group is empty too, and may have got its first process while it was being read.
    let was_filled_meanwhile =
        |at: &f64| processes.iter().any(|list| list.read_at == *at && !list.bytes.is_empty());
    let empty_at = readings.iter().find(says_empty).map(|events| events.read_at);
    let empty_at = empty_at.filter(|at| !was_filled_meanwhile(at));
    let is_late = |reading: &&LastReading| Some(reading.read_at) == empty_at;
    let late: Vec<_> = readings.iter().copied().filter(is_late).collect();

    let mut both = [&readings, &late].map(|part| parse(part, &readings, layout));
    read::name_devices(&mut both, problems);
    let [usage, when_empty] = both.map(|reading| reading.usage);
    let has_run = [Metric::CpuSeconds, Metric::MemoryPeak]
        .iter()
        .any(|&metric| when_empty.get(metric) > Some(0.0));
    Removed {
        inodes: Inodes::only(hierarchy, Some(directory.inode).filter(|&inode| inode != 0)),
        appeared_at: directory.appeared_at,
        last_read_at: readings.iter().map(|reading| reading.read_at).reduce(f64::max),
        removed_at: directory.removed_at,
        usage,
        when_empty: if has_run { when_empty } else { Usage::default() },
        is_whole: has_run && late.len() == readings.len(),
        id: directory.path,
    }
}

/// `all` of a group's readings tell which hierarchies it was in.
fn parse(part: &[&LastReading], all: &[&LastReading], layout: &Layout) -> Reading {
    let is_in = |hierarchy| {
        let start = layout.pattern(hierarchy, "");
        start.is_some_and(|start| all.iter().any(|reading| reading.file.starts_with(&start)))
    };
    let mut reading = Reading::default();
    let take = |(hierarchy, file): (Hierarchy, &File), to: &mut Reading| {
        let wanted = layout.pattern(hierarchy, file.name).unwrap_or_default();
        if let Some(last) = part.iter().find(|last| last.file == wanted) {
            (file.parse)(&String::from_utf8_lossy(&last.bytes), to);
        }
    };
    files::of(layout, is_in).for_each(|file| take(file, &mut reading));
    if let Some(file) = reading.follow_up {
        take((Hierarchy::Blkio, file), &mut reading);
    }
    for last in part.iter().filter(|last| last.file.starts_with("/proc/")) {
        network::add_interfaces(&String::from_utf8_lossy(&last.bytes), &[], &mut reading.usage);
    }
    reading
}

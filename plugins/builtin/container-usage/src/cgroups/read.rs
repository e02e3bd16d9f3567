//! Reads the files of many groups, in batches.

use foldhash::HashMap;
use gaugebox_sdk::host;
use kernel_files::Problems;

use super::files::{self, File};
use super::find::Group;
use super::layout::{Hierarchy, Layout};
use crate::identity::Runtime;
use crate::usage::{Metric, Usage};

pub(super) const DISKSTATS: &str = "/proc/diskstats";
/// Enough that a call to the host costs little, and few enough that the texts fit in little memory.
const GROUPS_PER_BATCH: usize = 128;

/// What a group's files say. Later files may depend on earlier ones.
#[derive(Default)]
pub struct Reading {
    pub usage: Usage,
    /// Any one of the group's processes.
    pub pid: Option<u32>,
    /// It has processes that are outside gaugebox's PID namespace.
    pub has_foreign_pids: bool,
    /// Whether `memory.use_hierarchy` is 0.
    pub(super) is_flat: bool,
    /// The file of operation counts that goes with the file of byte counts that had data.
    pub(super) follow_up: Option<&'static File>,
}

/// Gives one reading for each group.
pub fn read(layout: &Layout, groups: &[Group], problems: &mut Problems) -> Vec<Reading> {
    let mut readings: Vec<Reading> = groups.iter().map(|_| Reading::default()).collect();
    for (groups, readings) in
        groups.chunks(GROUPS_PER_BATCH).zip(readings.chunks_mut(GROUPS_PER_BATCH))
    {
        let mut batch = Batch::new(layout);
        for (index, group) in groups.iter().enumerate() {
            for (hierarchy, file) in files::of(layout, |hierarchy| group.inodes.is_in(hierarchy)) {
                batch.add(index, &group.id, hierarchy, file);
            }
        }
        batch.read(readings, problems);

        for (index, (group, reading)) in groups.iter().zip(readings.iter()).enumerate() {
            if let Some(file) = reading.follow_up {
                batch.add(index, &group.id, Hierarchy::Blkio, file);
            }
            if reading.pid.is_none()
                && group.identity.runtime.isolates()
                && let Some(hierarchy) = group.inodes.first()
            {
                for file in files::PROCESSES_BELOW {
                    batch.add(index, &group.id, hierarchy, file);
                }
            }
        }
        batch.read(readings, problems);
    }
    for (group, reading) in groups.iter().zip(&mut readings) {
        if lists_too_few_processes(group, &reading.usage) {
            reading.usage.unset(Metric::Processes);
        }
    }
    name_devices(&mut readings, problems);
    readings
}

/// A group lists none of the processes in the groups below it, where a guest has nearly all of its
/// own. On v1 it lists none from another PID namespace either. Its count of threads has them all.
fn lists_too_few_processes(group: &Group, usage: &Usage) -> bool {
    group.identity.runtime == Runtime::Lxc
        || (usage.get(Metric::Processes) == Some(0.0) && usage.get(Metric::Threads) > Some(0.0))
}

struct Batch<'a> {
    layout: &'a Layout,
    /// The group and the file of each path.
    wanted: Vec<(usize, &'static File)>,
    paths: Vec<String>,
}

impl<'a> Batch<'a> {
    fn new(layout: &'a Layout) -> Self {
        Self { layout, wanted: Vec::new(), paths: Vec::new() }
    }

    fn add(&mut self, index: usize, id: &str, hierarchy: Hierarchy, file: &'static File) {
        if let Some(mount) = self.layout.mount(hierarchy) {
            self.wanted.push((index, file));
            self.paths.push([mount, id, "/", file.name].concat());
        }
    }

    fn read(&mut self, readings: &mut [Reading], problems: &mut Problems) {
        for ((index, file), text) in self.wanted.drain(..).zip(host::read_many(&self.paths)) {
            if let Some(text) = problems.note(text) {
                (file.parse)(&text, &mut readings[index]);
            }
        }
        self.paths.clear();
    }
}

pub(super) fn name_devices(readings: &mut [Reading], problems: &mut Problems) {
    if readings.iter().any(|reading| !reading.usage.devices.is_empty()) {
        name_devices_by(&problems.note(host::read(DISKSTATS)).unwrap_or_default(), readings);
    }
}

pub(super) fn name_devices_by(diskstats: &str, readings: &mut [Reading]) {
    let names: HashMap<_, _> =
        kernel_files::disks(diskstats).map(|disk| ((disk.major, disk.minor), disk.name)).collect();
    for device in readings.iter_mut().flat_map(|reading| &mut reading.usage.devices) {
        let name = device.number.split_once(':').and_then(|number| names.get(&number));
        device.path = name.map(|name| ["/dev/", name].concat()).unwrap_or_default();
    }
}

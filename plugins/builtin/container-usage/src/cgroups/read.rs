//! Reads the files of many groups, in batches.

use std::collections::BTreeMap;

use foldhash::HashMap;
use gaugebox_sdk::{directories, host};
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
    // Groups that are in the same hierarchies have the same files.
    let mut kinds = BTreeMap::<_, Vec<usize>>::new();
    for (index, group) in groups.iter().enumerate() {
        kinds.entry(group.inodes.hierarchies()).or_default().push(index);
    }
    let mut reader = Reader { layout, groups, readings: &mut readings, problems };
    for members in kinds.values() {
        let inodes = groups[members[0]].inodes;
        reader.read(members, files::of(layout, |hierarchy| inodes.is_in(hierarchy)));

        for counts in files::V1_BLKIO_COUNTS {
            let needing = reader.select(members, |_, reading| {
                reading.follow_up.is_some_and(|file| file.name == counts.name)
            });
            reader.read(&needing, [(Hierarchy::Blkio, counts)]);
        }
        let without_pid = reader.select(members, |group, reading| {
            reading.pid.is_none() && group.identity.runtime.isolates()
        });
        let below = |file| Some((inodes.first()?, file));
        reader.read(&without_pid, files::PROCESSES_BELOW.iter().filter_map(below));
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

/// Its methods name groups by their indexes.
struct Reader<'a> {
    layout: &'a Layout,
    groups: &'a [Group],
    readings: &'a mut [Reading],
    problems: &'a mut Problems,
}

impl Reader<'_> {
    fn select(&self, members: &[usize], holds: impl Fn(&Group, &Reading) -> bool) -> Vec<usize> {
        let holds = |&index: &usize| holds(&self.groups[index], &self.readings[index]);
        members.iter().copied().filter(holds).collect()
    }

    fn read(
        &mut self,
        members: &[usize],
        files: impl IntoIterator<Item = (Hierarchy, &'static File)>,
    ) {
        if members.is_empty() {
            return;
        }
        let with_pattern = |(hierarchy, file): (_, &'static File)| {
            Some((file, self.layout.pattern(hierarchy, file.name)?))
        };
        let (files, patterns): (Vec<_>, Vec<_>) =
            files.into_iter().filter_map(with_pattern).unzip();
        for members in members.chunks(GROUPS_PER_BATCH) {
            let ids: Vec<&str> = members.iter().map(|&index| &*self.groups[index].id).collect();
            let read = directories::read_in(&ids, &patterns, |member, file, text| {
                if let Some(text) = self.problems.note(text) {
                    (files[file].parse)(text, &mut self.readings[members[member]]);
                }
            });
            self.problems.note(read);
        }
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

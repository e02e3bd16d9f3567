//! YARN's containers as trees of processes. By default YARN makes no cgroups.

mod pid_files;
mod processes;

use std::collections::BTreeMap;

use gaugebox_sdk::host;
use kernel_files::Problems;
pub use pid_files::LocalDirs;
use processes::Processes;
pub use processes::{Process, TICKS_PER_SECOND};
use serde::{Deserialize, Serialize};

use crate::cgroups::{Group, Inodes};
use crate::identity;
use crate::usage::{Metric, Usage};

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Trees {
    /// The key is the container's id.
    followed: BTreeMap<String, Tree>,
    /// Whether `hidepid` kept the last reading from some container.
    #[serde(skip)]
    are_some_hidden: bool,
}

/// A pid and a start time. Pids alone are used again.
type ProcessId = (u32, u64);
/// CPU time in user mode, and in the kernel.
type Ticks = [u64; 2];

#[derive(Serialize, Deserialize)]
struct Tree {
    root: ProcessId,
    /// What each process had used when it was last seen, in order.
    members: Vec<(ProcessId, Ticks)>,
    /// It includes what the processes that have ended used.
    total: Ticks,
}

impl Trees {
    pub fn is_following(&self, container_id: &str) -> bool {
        self.followed.contains_key(container_id)
    }

    /// A tree has no cgroup path, so its `id` is its container's.
    pub fn group(&self, container_id: &str) -> Option<Group> {
        let identity = identity::yarn_container(container_id)?;
        let pid = self.followed.get(container_id).map(|tree| tree.root.0);
        Some(Group { id: container_id.into(), identity, inodes: Inodes::default(), pid })
    }

    pub fn are_some_hidden(&self) -> bool {
        self.are_some_hidden
    }

    /// Follows the containers of new pid files, and drops those whose first process has ended.
    /// Gives the usage of those that could be read, by container id.
    pub fn read(&mut self, dirs: &LocalDirs, problems: &mut Problems) -> BTreeMap<String, Usage> {
        self.are_some_hidden = false;
        let pid_files = dirs.pid_files(|id| !self.is_following(id), problems);
        let mut usages = BTreeMap::new();
        if self.followed.is_empty() && pid_files.is_empty() {
            return usages;
        }
        let Some(processes) = Processes::read(problems) else { return usages };

        let mut has_missed_one = false;
        for file in pid_files {
            match processes.get(file.pid) {
                Some(root) if file.is_of(root, problems) => {
                    let tree = Tree { root: root.id(), members: Vec::new(), total: [0; 2] };
                    self.followed.insert(file.container_id, tree);
                }
                Some(_) => {}
                None => {
                    has_missed_one |= processes.is_unreadable(file.pid) || processes.lacks_some()
                }
            }
        }
        self.followed.retain(|id, tree| {
            let (pid, _) = tree.root;
            let Some(root) = processes.get(pid) else {
                // Where a hidden process looks like one that has ended, the pid file tells which.
                let may_live = processes.is_unreadable(pid)
                    || (processes.lacks_some() && dirs.has_pid_file(id));
                has_missed_one |= may_live;
                return may_live;
            };
            let lives = root.id() == tree.root && !root.is_zombie;
            // A part of a tree would be a wrong sample of its memory.
            let is_whole = !tree.members.iter().any(|&((pid, _), _)| processes.is_unreadable(pid));
            if lives && is_whole {
                usages.insert(id.clone(), tree.measure(&processes.family_of(root)));
            }
            has_missed_one |= lives && !is_whole;
            lives
        });
        if let Some(hidepid) = processes.hidepid().filter(|_| has_missed_one) {
            problems.add(hidepid.warning("other users' YARN containers cannot be followed"));
            self.are_some_hidden = true;
        }
        usages
    }
}

impl Tree {
    fn measure(&mut self, family: &[&Process]) -> Usage {
        for process in family {
            let seen = self.members.binary_search_by_key(&process.id(), |&(id, _)| id);
            let before = seen.map_or([0; 2], |at| self.members[at].1);
            for ((total, now), before) in self.total.iter_mut().zip(process.ticks).zip(before) {
                *total = total.saturating_add(now.saturating_sub(before));
            }
        }
        // A process that lived between two calls shows only in the one that waited for it. That sum
        // in turn lacks the orphans that have ended, so the larger of the two is nearer the truth.
        for (mode, total) in self.total.iter_mut().enumerate() {
            let ticks = family.iter().flat_map(|process| [process.ticks, process.reaped_ticks]);
            *total = ticks.map(|ticks| ticks[mode]).fold(0, u64::saturating_add).max(*total);
        }
        self.members = family.iter().map(|process| (process.id(), process.ticks)).collect();

        let sum =
            |of: fn(&Process) -> u64| family.iter().map(|&process| of(process) as f64).sum::<f64>();
        let resident = sum(|process| process.resident_pages) * f64::from(host::page_size());
        let [user, system] = self.total.map(|ticks| ticks as f64);
        let mut usage = Usage::default();
        for (metric, value) in [
            (Metric::CpuSeconds, (user + system) / TICKS_PER_SECOND),
            (Metric::CpuUser, user / TICKS_PER_SECOND),
            (Metric::CpuSystem, system / TICKS_PER_SECOND),
            (Metric::WorkingSet, resident),
            (Metric::Rss, resident),
            (Metric::Virtual, sum(|process| process.virtual_bytes)),
            (Metric::Processes, family.len() as f64),
            (Metric::Threads, sum(|process| process.threads)),
        ] {
            usage.set(metric, Some(value));
        }
        usage
    }
}

pub fn is_tree(id: &str) -> bool {
    !id.starts_with('/')
}

//! YARN's containers as trees of processes. By default YARN makes no cgroups.

mod pid_files;
mod processes;

use std::collections::BTreeMap;

use gaugebox_sdk::host;
use kernel_files::Problems;
pub use pid_files::LocalDirs;
use processes::{Process, Processes, TICKS_PER_SECOND};
use serde::{Deserialize, Serialize};

use crate::cgroups::{Group, Inodes};
use crate::identity;
use crate::usage::{Metric, Usage};

/// The trees that are followed, by container id.
#[derive(Default, Serialize, Deserialize)]
pub struct Trees(BTreeMap<String, Tree>);

/// A pid and a start time. Pids alone are used again.
type ProcessId = (u32, u64);
/// In user mode, and in the kernel.
type Ticks = [u64; 2];

#[derive(Serialize, Deserialize)]
struct Tree {
    root: ProcessId,
    /// What each process had used when it was last seen, in order.
    members: Vec<(ProcessId, Ticks)>,
    /// It keeps what those that have ended were seen to use, as YARN's own total does.
    total: Ticks,
}

impl Trees {
    pub fn is_following(&self, container_id: &str) -> bool {
        self.0.contains_key(container_id)
    }

    /// Follows the containers of new pid files, and drops those whose first process has ended.
    /// Gives the usage of those that could be read, by container id.
    pub fn read(&mut self, dirs: &LocalDirs, problems: &mut Problems) -> BTreeMap<String, Usage> {
        let pid_files = dirs.pid_files(|id| !self.is_following(id), problems);
        let mut usages = BTreeMap::new();
        if self.0.is_empty() && pid_files.is_empty() {
            return usages;
        }
        let Some(processes) = Processes::read(problems) else { return usages };
        for file in pid_files {
            if let Some(root) = processes.get(file.pid).filter(|root| file.is_of(root)) {
                let tree = Tree { root: root.id(), members: Vec::new(), total: [0; 2] };
                self.0.insert(file.container_id, tree);
            }
        }
        self.0.retain(|id, tree| {
            let (pid, _) = tree.root;
            let Some(root) = processes.get(pid) else { return processes.is_unreadable(pid) };
            let lives = root.id() == tree.root && !root.is_zombie;
            // A part of a tree would be a wrong sample of its memory.
            if lives && !tree.members.iter().any(|&((pid, _), _)| processes.is_unreadable(pid)) {
                usages.insert(id.clone(), tree.measure(&processes.family_of(root)));
            }
            lives
        });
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
        self.members = family.iter().map(|process| (process.id(), process.ticks)).collect();

        let sum = |of: fn(&Process) -> u64| family.iter().map(|&it| of(it) as f64).sum::<f64>();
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

/// A tree has no cgroup path, so its `id` is its container's.
pub fn group(container_id: &str) -> Option<Group> {
    let identity = identity::yarn_container(container_id)?;
    Some(Group { id: container_id.into(), identity, inodes: Inodes::default() })
}

pub fn is_tree(id: &str) -> bool {
    !id.starts_with('/')
}

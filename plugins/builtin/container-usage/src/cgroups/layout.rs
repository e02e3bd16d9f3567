//! Which hierarchies this machine has, told by the files that are present.

use gaugebox_sdk::host::{self, ErrorKind};
use kernel_files::Problems;

pub const ROOT: &str = "/sys/fs/cgroup";

/// A cgroup v1 controller, or the one hierarchy of v2. Saved state holds inodes in this order.
#[derive(Clone, Copy, PartialEq)]
pub enum Hierarchy {
    Memory,
    Cpuacct,
    Cpu,
    Pids,
    Blkio,
    Unified,
}

use Hierarchy::{Blkio, Cpu, Cpuacct, Memory, Pids, Unified};

impl Hierarchy {
    pub const ALL: [Self; 6] = [Memory, Cpuacct, Cpu, Pids, Blkio, Unified];

    fn directory(self) -> &'static str {
        ["memory", "cpuacct", "cpu", "pids", "blkio", "unified"][self as usize]
    }
}

#[derive(Default)]
pub struct Layout {
    mounts: [Option<String>; Hierarchy::ALL.len()],
    is_known: bool,
}

impl Layout {
    pub fn detect(problems: &mut Problems) -> Self {
        let listing = host::list_dir(ROOT);
        let is_known =
            listing.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::NotFound);
        let mut layout = Self { is_known, ..Self::default() };
        let Some(entries) = problems.note(listing) else { return layout };

        // On v2 a group may be called `memory` too.
        if !entries.iter().any(|entry| entry.name == "cgroup.controllers") {
            layout.mounts = Hierarchy::ALL.map(|hierarchy| {
                let holds = |name: &&str| name.split(',').any(|part| part == hierarchy.directory());
                let directories =
                    entries.iter().filter(|entry| entry.is_dir).map(|entry| &*entry.name);
                // `cpu,cpuacct` is the mount, and `cpu` only a link to it.
                let name = directories.filter(holds).max_by_key(|name| name.len())?;
                Some(format!("{ROOT}/{name}"))
            });
        }
        if layout.mounts.iter().all(Option::is_none) {
            layout.mounts[Unified as usize] = Some(ROOT.into());
        }
        layout
    }

    /// False if the root could not be listed, so that nothing can be said to be gone.
    pub fn is_known(&self) -> bool {
        self.is_known
    }

    pub fn mount(&self, hierarchy: Hierarchy) -> Option<&str> {
        self.mounts[hierarchy as usize].as_deref()
    }

    /// The path of a file in any group, with `{}` for the group's `id`.
    pub fn pattern(&self, hierarchy: Hierarchy, name: &str) -> Option<String> {
        Some([self.mount(hierarchy)?, "{}/", name].concat())
    }

    pub fn has_v2_memory(&self) -> bool {
        self.mount(Memory).is_none() && self.mount(Unified).is_some()
    }

    /// The hierarchy in which groups are seen to come and go, with its mount. In a hybrid tree only
    /// some runtimes use v2, and all use v1's memory controller.
    pub fn watched(&self) -> Option<(Hierarchy, &str)> {
        let mut hierarchies = [Memory, Unified].into_iter().chain(Hierarchy::ALL);
        hierarchies.find_map(|hierarchy| Some((hierarchy, self.mount(hierarchy)?)))
    }

    /// Gives each mount once, though two controllers may share it.
    pub fn distinct_mounts(&self) -> Vec<&str> {
        let mut mounts: Vec<&str> = self.mounts.iter().flatten().map(String::as_str).collect();
        mounts.sort_unstable();
        mounts.dedup();
        mounts
    }

    /// The file with a group's `oom_kill` line.
    pub fn oom_file(&self, id: &str) -> Option<String> {
        match self.mount(Memory) {
            Some(mount) => Some(format!("{mount}{id}/memory.oom_control")),
            None => Some(format!("{}{id}/memory.events", self.mount(Unified)?)),
        }
    }
}

//! The machine's processes, from `/proc/PID/stat`.

use std::collections::{BTreeMap, BTreeSet};

use gaugebox_sdk::host;
use kernel_files::{Hidepid, Problems, is_missing};

use super::{ProcessId, Ticks};
use crate::hidden;

/// `USER_HZ`, which is the same on every architecture that gaugebox runs on.
pub const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug, PartialEq)]
pub struct Process {
    pid: u32,
    parent: u32,
    session: u32,
    pub is_zombie: bool,
    pub ticks: Ticks,
    /// What was used by the children that it has waited for, and by theirs.
    pub reaped_ticks: Ticks,
    pub threads: u64,
    /// When it started, in ticks since the boot.
    pub started: u64,
    pub virtual_bytes: u64,
    pub resident_pages: u64,
}

impl Process {
    pub fn id(&self) -> ProcessId {
        (self.pid, self.started)
    }

    pub fn leads_session(&self) -> bool {
        self.session == self.pid
    }

    pub fn parse(stat: &str) -> Option<Self> {
        // The name between the brackets can hold anything, brackets too.
        let (pid, _) = stat.split_once(" (")?;
        let (_, rest) = stat.rsplit_once(") ")?;
        let fields: Vec<&str> = rest.split_ascii_whitespace().take(22).collect();
        // As proc(5) numbers them.
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        let threads = field(20)?;
        Some(Self {
            pid: pid.parse().ok()?,
            parent: field(4)? as u32,
            // It is -1 for a moment as a process ends.
            session: field(6).unwrap_or(0) as u32,
            // A process also shows as one when only its first thread has ended.
            is_zombie: matches!(fields[0], "Z" | "X") && threads <= 1,
            ticks: [field(14)?, field(15)?],
            reaped_ticks: [field(16)?, field(17)?],
            threads,
            started: field(22)?,
            virtual_bytes: field(23)?,
            resident_pages: field(24)?,
        })
    }
}

#[derive(Default)]
pub struct Processes {
    by_pid: BTreeMap<u32, Process>,
    /// Each process under its parent, and under its session's leader: an orphan keeps only that.
    links: BTreeSet<(u32, u32)>,
    unreadable: BTreeSet<u32>,
    hidepid: Option<Hidepid>,
}

impl Processes {
    /// Gives `None` if the processes cannot be listed.
    pub fn read(problems: &mut Problems) -> Option<Self> {
        let entries = problems.note(host::list_dir("/proc"))?;
        // With a parent read before its children, one that ends meanwhile is not counted in both.
        let pids: BTreeSet<u32> =
            entries.iter().filter_map(|entry| entry.name.parse().ok()).collect();
        let paths: Vec<String> = pids.iter().map(|pid| format!("/proc/{pid}/stat")).collect();

        let mut processes = Self { hidepid: hidden::hidepid(), ..Self::default() };
        for (pid, file) in pids.into_iter().zip(host::read_many(&paths)) {
            if is_missing(&file) {
                continue;
            }
            // Most of what `hidepid` refuses is no container's, and so deserves no warning.
            let stat = if processes.hidepid.is_some() { file.ok() } else { problems.note(file) };
            match stat.and_then(|stat| Process::parse(&stat)) {
                Some(process) => {
                    processes.links.extend([(process.parent, pid), (process.session, pid)]);
                    processes.by_pid.insert(pid, process);
                }
                None => drop(processes.unreadable.insert(pid)),
            }
        }
        Some(processes)
    }

    pub fn get(&self, pid: u32) -> Option<&Process> {
        self.by_pid.get(&pid)
    }

    /// Whether it is there, or may be, though nothing is known of it.
    pub fn is_unreadable(&self, pid: u32) -> bool {
        self.unreadable.contains(&pid)
    }

    pub fn hidepid(&self) -> Option<&Hidepid> {
        self.hidepid.as_ref()
    }

    /// Whether there are processes that are not even listed.
    pub fn lacks_some(&self) -> bool {
        self.hidepid().is_some_and(Hidepid::hides_pids)
    }

    /// A process and all that descend from it, in order of pid.
    pub fn family_of(&self, root: &Process) -> Vec<&Process> {
        let mut family = BTreeSet::from([root.pid]);
        let mut unvisited = vec![root.pid];
        while let Some(pid) = unvisited.pop() {
            let below = self.links.range((pid, 0)..=(pid, u32::MAX)).map(|&(_, below)| below);
            unvisited.extend(below.filter(|&below| family.insert(below)));
        }
        family.into_iter().filter_map(|pid| self.get(pid)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_runs_from_the_first_bracket_to_the_last() {
        let stat =
            "42 (a) (b c\n) 7) S 5 42 41 0 -1 0 0 0 0 0 30 20 900 800 20 0 3 0 777 8192 2 0\n";
        let expected = Process {
            pid: 42,
            parent: 5,
            session: 41,
            is_zombie: false,
            ticks: [30, 20],
            reaped_ticks: [900, 800],
            threads: 3,
            started: 777,
            virtual_bytes: 8192,
            resident_pages: 2,
        };
        assert_eq!(Process::parse(stat), Some(expected));
        for cut in ["", "42 (a) ", &stat[..50]] {
            assert_eq!(Process::parse(cut), None);
        }
    }
}

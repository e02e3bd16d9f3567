//! The machine's processes, from `/proc/PID/stat`.

use std::collections::{BTreeMap, BTreeSet};

use gaugebox_sdk::host::{self, ErrorKind};
use kernel_files::Problems;

use super::{ProcessId, Ticks};

/// `USER_HZ`, which is the same on every architecture that gaugebox runs on.
pub const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug, PartialEq)]
pub struct Process {
    pid: u32,
    parent: u32,
    session: u32,
    pub is_zombie: bool,
    pub ticks: Ticks,
    pub threads: u64,
    /// In ticks since the boot.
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

    fn parse(stat: &str) -> Option<Self> {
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
}

impl Processes {
    /// `None` if they cannot be listed.
    pub fn read(problems: &mut Problems) -> Option<Self> {
        let entries = problems.note(host::list_dir("/proc"))?;
        let pids: Vec<u32> = entries.iter().filter_map(|entry| entry.name.parse().ok()).collect();
        let paths: Vec<String> = pids.iter().map(|pid| format!("/proc/{pid}/stat")).collect();

        let mut processes = Self::default();
        for (pid, file) in pids.into_iter().zip(host::read_many(&paths)) {
            if file.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
                continue;
            }
            match problems.note(file).and_then(|stat| Process::parse(&stat)) {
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

    /// A process and all that descend from it, in order of pid.
    pub fn family_of(&self, root: &Process) -> Vec<&Process> {
        let (mut family, mut unvisited) = (BTreeSet::from([root.pid]), vec![root.pid]);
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
            "42 (a) (b c\n) 7) S 5 42 41 0 -1 0 0 0 0 0 30 20 900 900 20 0 3 0 777 8192 2 0\n";
        let expected = Process {
            pid: 42,
            parent: 5,
            session: 41,
            is_zombie: false,
            ticks: [30, 20],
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

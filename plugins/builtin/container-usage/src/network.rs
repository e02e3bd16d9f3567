//! A container's network counters, as seen by one of its processes. Each network namespace is
//! counted once: the machine's on the root group, and any other on its oldest container.

use foldhash::{HashMap, HashSet};
use gaugebox_sdk::host;
use kernel_files::Problems;

use crate::cgroups::{Group, Reading};
use crate::usage::Usage;
use crate::{hidden, identity};

pub const MACHINES_FILE: &str = "/proc/1/net/dev";

/// What cAdvisor leaves out: loopback, and the host's ends of other containers' links.
const SKIPPED_PREFIXES: [&str; 3] = ["veth", "docker", "nerdctl"];

/// A process in the machine's namespace is looked at again when it has been known this many times as
/// long as at the last look.
const LOOK_BACKOFF: f64 = 4.0;

/// The kernel gives each namespace's `net/dev` an inode of its own. Unlike the link
/// `/proc/PID/ns/net`, any user may see that.
type Namespace = u64;

fn namespace_of(file: &str) -> Option<Namespace> {
    host::read_part(file, 0, 0).ok().map(|part| part.inode)
}

#[derive(Default)]
pub struct Networks {
    machine: Option<Namespace>,
    /// The key is a container's `id`.
    members: HashMap<String, Member>,
}

struct Member {
    pid: u32,
    file: String,
    namespace: Option<Namespace>,
    is_counted: bool,
    /// When its process was first looked at, and last. Both are on the clock that cannot be set.
    first_look: f64,
    last_look: f64,
}

impl Member {
    fn new(pid: u32, now: f64) -> Self {
        let file = format!("/proc/{pid}/net/dev");
        Self { pid, file, namespace: None, is_counted: false, first_look: now, last_look: now }
    }

    /// A runtime's process joins the group a moment before it leaves the machine's namespace. One
    /// that has stayed for long is on the host's network.
    fn needs_a_look(&self, machine: Option<Namespace>, now: f64) -> bool {
        let is_due = now - self.first_look >= (self.last_look - self.first_look) * LOOK_BACKOFF;
        self.namespace.is_none() || (self.namespace == machine && is_due)
    }
}

impl Networks {
    /// The file that a container's counters come from. It can still be read for a moment after the
    /// container's last process has ended, as the host has it open.
    pub fn file_of(&self, id: &str) -> Option<&str> {
        self.members.get(id).filter(|member| member.is_counted).map(|member| &*member.file)
    }

    pub fn is_counted_elsewhere(&self, id: &str) -> bool {
        self.members.get(id).is_some_and(|member| !member.is_counted)
    }

    pub fn read(&mut self, groups: &[Group], readings: &mut [Reading], problems: &mut Problems) {
        let mut readers: Vec<(&Group, &mut Reading)> = groups.iter().zip(readings).collect();
        // The other kinds use the machine's network, which is not theirs to count. So do some of the
        // processes that run a Kata sandbox.
        readers.retain(|(group, _)| {
            group.identity.runtime.isolates() && !identity::is_kata(&group.id)
        });
        if readers.is_empty() {
            return self.members.clear();
        }
        // The pids that it does see would then name other processes in the machine's `/proc`.
        if readers.iter().any(|(_, reading)| reading.has_foreign_pids) {
            self.members.clear();
            return problems.add(
                "containers have no network counters, as their processes are outside gaugebox's \
                 PID namespace; run it in the host's, with Docker's `--pid host` or a pod's \
                 `hostPID`"
                    .into(),
            );
        }
        readers.sort_by_key(|(group, _)| group.inodes.age_rank());
        self.find_members(&readers);
        readers.retain(|(group, reading)| reading.pid.and(self.file_of(&group.id)).is_some());

        let paths = readers.iter().filter_map(|(group, _)| self.file_of(&group.id));
        let files = host::read_many(&paths.collect::<Vec<_>>());
        let hidepid = if files.iter().any(Result::is_err) { hidden::hidepid() } else { None };
        if let Some(hidepid) = &hidepid {
            problems.add(hidepid.warning("other users' containers have no network counters"));
        }
        for ((_, reading), file) in readers.into_iter().zip(files) {
            let text = if hidepid.is_some() { file.ok() } else { problems.note(file) };
            add_interfaces(&text.unwrap_or_default(), &[], &mut reading.usage);
        }
    }

    fn find_members(&mut self, oldest_first: &[(&Group, &mut Reading)]) {
        if self.machine.is_none() {
            self.machine = namespace_of(MACHINES_FILE);
        }
        let now = host::monotonic_seconds();
        let mut earlier = std::mem::take(&mut self.members);
        self.members.reserve(oldest_first.len());
        let mut counted: HashSet<Namespace> = self.machine.into_iter().collect();
        for (group, reading) in oldest_first {
            let known = earlier.remove_entry(&group.id);
            let Some(pid) = reading.pid else {
                self.members.extend(known);
                continue;
            };
            let same = known.filter(|(_, member)| member.pid == pid);
            let (id, mut member) =
                same.unwrap_or_else(|| (group.id.clone(), Member::new(pid, now)));
            if member.needs_a_look(self.machine, now) {
                member.namespace = namespace_of(&member.file);
                member.last_look = now;
            }
            member.is_counted = member.namespace.is_none_or(|namespace| counted.insert(namespace));
            self.members.insert(id, member);
        }
    }
}

/// Reads a `net/dev`, but for interfaces whose names start as `more_skipped` do.
pub fn add_interfaces(text: &str, more_skipped: &[&str], usage: &mut Usage) {
    for (name, columns) in kernel_files::interfaces(text) {
        let mut skipped = SKIPPED_PREFIXES.iter().chain(more_skipped);
        if name != "lo" && !skipped.any(|prefix| name.starts_with(prefix)) {
            usage.add_interface(name, columns);
        }
    }
}

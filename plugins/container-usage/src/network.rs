//! A container's network counters, as seen by one of its processes.

use std::collections::HashSet;

use gaugebox_sdk::host;
use kernel_files::Problems;

use crate::cgroups::{Group, Reading};
use crate::identity::Runtime;

/// What cAdvisor leaves out: loopback, and the host's ends of other containers' links.
const SKIPPED_PREFIXES: [&str; 3] = ["veth", "docker", "nerdctl"];

pub fn read(groups: &[Group], readings: &mut [Reading], problems: &mut Problems) {
    // Services and YARN containers use the machine's network, which is not theirs to count.
    let has_network =
        |group: &Group| !matches!(group.identity.runtime, Runtime::Systemd | Runtime::Yarn);
    let mut readers: Vec<(&Group, &mut Reading)> = groups.iter().zip(readings).collect();
    readers.retain(|(group, reading)| has_network(group) && reading.pid.is_some());

    // A pod's containers share one network. It is counted once, on the oldest: the sandbox.
    readers.sort_by_key(|(group, _)| group.inodes.age_rank());
    let mut pods = HashSet::new();
    readers.retain(|(group, _)| {
        group.identity.pod_uid.is_empty() || pods.insert(&group.identity.pod_uid)
    });

    let pids = readers.iter().filter_map(|(_, reading)| reading.pid);
    let paths: Vec<String> = pids.map(|pid| format!("/proc/{pid}/net/dev")).collect();
    for ((_, reading), file) in readers.into_iter().zip(host::read_many(&paths)) {
        for (name, columns) in kernel_files::interfaces(&problems.note(file).unwrap_or_default()) {
            if name != "lo" && !SKIPPED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                reading.usage.add_interface(name, columns);
            }
        }
    }
}

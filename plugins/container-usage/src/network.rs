//! A container's network counters, as seen by one of its processes.

use std::collections::HashSet;

use gaugebox_sdk::host;
use kernel_files::Problems;

use crate::cgroups::{Group, Reading};

/// What cAdvisor leaves out: loopback, and the host's ends of other containers' links.
const SKIPPED_PREFIXES: [&str; 3] = ["veth", "docker", "nerdctl"];

pub fn read(groups: &[Group], readings: &mut [Reading], problems: &mut Problems) {
    let mut readers: Vec<(&Group, &mut Reading)> = groups.iter().zip(readings).collect();
    // The other kinds use the machine's network, which is not theirs to count.
    readers.retain(|(group, reading)| group.identity.runtime.is_oci() && reading.pid.is_some());

    // A pod's containers share one network. It is counted once, on the oldest: the sandbox.
    readers.sort_by_key(|(group, _)| group.inodes.age_rank());
    let mut pods = HashSet::new();
    readers.retain(|(group, _)| pod_of(group).is_none_or(|pod| pods.insert(pod)));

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

fn pod_of(group: &Group) -> Option<&str> {
    let (parent, _) = group.id.rsplit_once('/')?;
    let is_podman_pod = parent.contains("libpod_pod_") || parent.contains("/libpod_parent/");
    let uid = Some(&*group.identity.pod_uid).filter(|uid| !uid.is_empty());
    uid.or(is_podman_pod.then_some(parent))
}

//! A container's network counters, as seen by one of its processes.

use std::collections::HashSet;

use gaugebox_sdk::host;
use kernel_files::Problems;

use crate::cgroups::{Group, Reading};
use crate::{hidden, identity};

/// What cAdvisor leaves out: loopback, and the host's ends of other containers' links.
const SKIPPED_PREFIXES: [&str; 3] = ["veth", "docker", "nerdctl"];

pub fn read(groups: &[Group], readings: &mut [Reading], problems: &mut Problems) {
    let mut readers: Vec<(&Group, &mut Reading)> = groups.iter().zip(readings).collect();
    // The other kinds use the machine's network, which is not theirs to count. So do some of the
    // processes that run a Kata sandbox.
    readers.retain(|(group, _)| group.identity.runtime.isolates() && !identity::is_kata(&group.id));
    // The pids that it does see would then name other processes in the machine's `/proc`.
    if readers.iter().any(|(_, reading)| reading.has_foreign_pids) {
        return problems.add(
            "containers have no network counters, as their processes are outside gaugebox's PID \
             namespace; run it in the host's, with Docker's `--pid host` or a pod's `hostPID`"
                .into(),
        );
    }
    readers.retain(|(_, reading)| reading.pid.is_some());

    // A pod's containers share one network. It is counted once, on the oldest: the sandbox.
    readers.sort_by_key(|(group, _)| group.inodes.age_rank());
    let mut pods = HashSet::new();
    readers.retain(|(group, _)| pod_of(group).is_none_or(|pod| pods.insert(pod)));

    let pids = readers.iter().filter_map(|(_, reading)| reading.pid);
    let paths: Vec<String> = pids.map(|pid| format!("/proc/{pid}/net/dev")).collect();
    let files = host::read_many(&paths);
    let hidepid = if files.iter().any(Result::is_err) { hidden::hidepid() } else { None };
    if let Some(hidepid) = &hidepid {
        problems.add(hidepid.warning("other users' containers have no network counters"));
    }
    for ((_, reading), file) in readers.into_iter().zip(files) {
        let text = if hidepid.is_some() { file.ok() } else { problems.note(file) };
        for (name, columns) in kernel_files::interfaces(&text.unwrap_or_default()) {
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

//! The names of pods and of their containers, from the names of the kubelet's logs.

use std::collections::HashMap;

use gaugebox_sdk::host;
use kernel_files::Problems;

use crate::identity::Identity;

const CONTAINER_LOGS: &str = "/var/log/containers";
const POD_LOGS: &str = "/var/log/pods";

/// The kubelet cuts a log's name to 255 bytes, which takes the end off the container's id. Fewer
/// digits than this could as well be another container's.
const SHORTEST_ID: usize = 6;
const WHOLE_ID: usize = 64;

#[derive(Clone, Copy)]
struct Pod<'a> {
    name: &'a str,
    namespace: &'a str,
}

struct Log<'a> {
    pod: Pod<'a>,
    container: &'a str,
    /// The container's id, or its start.
    id: &'a str,
}

/// `has_kata` says that some pod runs in a virtual machine, where its containers cannot be seen.
pub fn fill_in(mut members: Vec<&mut Identity>, has_kata: bool, problems: &mut Problems) {
    members.retain(|identity| !identity.pod_uid.is_empty());
    if members.iter().any(|member| member.container.is_empty()) {
        name_by_container_id(&mut members, problems);
    }
    if members.iter().any(|member| member.pod.is_empty()) {
        let listing = host::list_dir(POD_LOGS);
        // Often only root may list it. That costs any other pod its name only until one of its
        // containers has started.
        let listing = if has_kata { problems.note(listing) } else { listing.ok() };
        let pods = listing.iter().flatten().filter_map(|entry| parse_pod_directory(&entry.name));
        name_pods(&mut members, &pods.collect());
    }
}

fn name_by_container_id(members: &mut [&mut Identity], problems: &mut Problems) {
    let listing = problems.note(host::list_dir(CONTAINER_LOGS)).unwrap_or_default();
    let logs: Vec<Log> = listing.iter().filter_map(|entry| parse_log_name(&entry.name)).collect();
    let whole: HashMap<&str, &Log> = logs.iter().map(|log| (log.id, log)).collect();
    let is_cut = |log: &&Log| (SHORTEST_ID..WHOLE_ID).contains(&log.id.len());
    let cut: Vec<&Log> = logs.iter().filter(is_cut).collect();

    let mut pods = HashMap::new();
    for member in members.iter_mut() {
        let id = member.container_id.as_str();
        if let Some(log) = whole.get(id).or_else(|| cut.iter().find(|log| id.starts_with(log.id))) {
            member.container = log.container.into();
            pods.insert(member.pod_uid.clone(), log.pod);
        }
    }
    // A pod's sandbox has no log of its own, and takes its siblings' pod.
    name_pods(members, &pods);
}

/// `pods` are by UID.
fn name_pods(members: &mut [&mut Identity], pods: &HashMap<String, Pod>) {
    for member in members {
        if let Some(pod) = pods.get(&member.pod_uid) {
            member.pod = pod.name.into();
            member.namespace = pod.namespace.into();
        }
    }
}

/// Reads `POD_NAMESPACE_CONTAINER-ID.log`. None of the three names may hold an underscore.
fn parse_log_name(file: &str) -> Option<Log<'_>> {
    let (names, id) = file.strip_suffix(".log")?.rsplit_once('-')?;
    let mut names = names.splitn(3, '_');
    let pod = Pod { name: names.next()?, namespace: names.next()? };
    Some(Log { pod, container: names.next()?, id })
}

/// Reads `NAMESPACE_POD_UID`.
fn parse_pod_directory(directory: &str) -> Option<(String, Pod<'_>)> {
    let mut names = directory.splitn(3, '_');
    let pod = Pod { namespace: names.next()?, name: names.next()? };
    Some((names.next()?.into(), pod))
}

//! OOM kills counted by the cgroups above containers. The kill that ends a container can go with
//! its cgroup before any call sees it.

use std::collections::BTreeSet;

use gaugebox_sdk::Report;
use gaugebox_sdk::host::{self, ErrorKind};
use kernel_files::Problems;

use crate::cgroups::{Group, Layout};
use crate::usage::Usage;

/// Reports each cgroup that has held a container, for as long as it lasts.
pub fn report(
    parents: &mut BTreeSet<String>,
    live: &[(Group, Usage)],
    layout: &Layout,
    report: &mut Report,
    problems: &mut Problems,
) {
    for (parent, _) in live.iter().filter_map(|(group, _)| group.id.rsplit_once('/')) {
        if !parents.contains(parent) {
            parents.insert(parent.into());
        }
    }
    let paths: Vec<String> = parents.iter().filter_map(|id| layout.oom_file(id)).collect();
    let mut files = host::read_many(&paths).into_iter();
    parents.retain(|id| {
        let Some(file) = files.next() else { return !layout.is_known() };
        let is_gone = file.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        let [kills] = kernel_files::pick(&problems.note(file).unwrap_or_default(), ["oom_kill"]);
        report.record(&[("id", if id.is_empty() { "/" } else { id })]).counter(
            "container_parent_oom_events_total",
            "Processes killed for lack of memory, as counted by a cgroup that holds containers.",
            kills,
        );
        !is_gone
    });
}

//! When a container started.

use gaugebox_sdk::host;

use crate::cgroups::{Group, Layout};
use crate::trees::{Process, TICKS_PER_SECOND};

pub fn boot_time() -> Option<f64> {
    boot_time_in(&host::read("/proc/stat").ok()?)
}

pub fn boot_time_in(stat: &str) -> Option<f64> {
    let [boot_time] = kernel_files::pick(stat, ["btime"]);
    boot_time
}

/// Gives a Unix time for each group. A group's own time is only that at which the kernel last had to
/// look it up, and its first process may have ended. Neither can be too early, so the earlier counts.
pub fn of(groups: &[&Group], layout: &Layout) -> Vec<Option<f64>> {
    if groups.is_empty() {
        return Vec::new();
    }
    let boot_time = boot_time();
    let directories: Vec<_> = groups.iter().map(|group| group.directory(layout)).collect();
    let mut infos = host::stat_many(&directories.iter().flatten().collect::<Vec<_>>()).into_iter();
    let stats = groups.iter().filter_map(|group| Some(format!("/proc/{}/stat", group.pid?)));
    let mut stats = host::read_many(&stats.collect::<Vec<_>>()).into_iter();

    let start = |(group, directory): (&&Group, Option<String>)| {
        let made = directory.and_then(|_| infos.next()?.ok()).map(|info| info.modified);
        let process = group.pid.and_then(|_| Process::parse(&stats.next()?.ok()?));
        let started = process
            .zip(boot_time)
            .map(|(process, boot_time)| boot_time + process.started as f64 / TICKS_PER_SECOND);
        made.into_iter().chain(started).reduce(f64::min)
    };
    groups.iter().zip(directories).map(start).collect()
}

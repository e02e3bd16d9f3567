//! What `memory.stat` tells, in either version.

use kernel_files::{lines, number};

use super::files::set;
use super::read::Reading;
use crate::usage::Metric::{self, *};

pub fn parse_v1(text: &str, to: &mut Reading) {
    let is_flat = to.is_flat;
    take(text, |key| v1_metric(key, is_flat), to);
    set_working_set(to);
}

pub fn parse_v2(text: &str, to: &mut Reading) {
    take(text, v2_metric, to);
    // v2 has no count for the group alone, and cAdvisor gives the whole for both.
    let faults = [FaultsBelow, MajorFaultsBelow].map(|metric| to.usage.get(metric));
    set(to, [Faults, MajorFaults], faults, 1.0);
    set_working_set(to);
}

/// Keys are matched as bytes, which compiles to a tree of tests and not to a comparison with each.
fn take(text: &str, metric_of: impl Fn(&[u8]) -> Option<Metric>, to: &mut Reading) {
    for line in lines(text) {
        if let Some(space) = line.bytes().rposition(|byte| byte == b' ')
            && let Some(metric) = metric_of(&line.as_bytes()[..space])
        {
            to.usage.set(metric, number(&line[space..]));
        }
    }
}

/// Each key is there for the group alone, and with `total_` for the groups below too.
fn v1_metric(key: &[u8], is_flat: bool) -> Option<Metric> {
    let (key, is_total) = match key {
        [b't', b'o', b't', b'a', b'l', b'_', rest @ ..] => (rest, true),
        _ => (key, false),
    };
    Some(match (key, is_total) {
        (b"pgfault", false) => Faults,
        (b"pgfault", true) => FaultsBelow,
        (b"pgmajfault", false) => MajorFaults,
        (b"pgmajfault", true) => MajorFaultsBelow,
        (b"inactive_file", true) => InactiveFile,
        (b"active_file", true) => ActiveFile,
        _ if is_total == is_flat => return None,
        (b"rss", _) => Rss,
        (b"cache", _) => Cache,
        (b"mapped_file", _) => MappedFile,
        (b"swap", _) => Swap,
        (b"dirty", _) => DirtyFile,
        (b"writeback", _) => WritebackFile,
        (b"rss_huge", _) => HugePages,
        (b"workingset_refault_anon", _) => AnonymousRefaults,
        (b"workingset_refault_file", _) => FileRefaults,
        _ => return None,
    })
}

fn v2_metric(key: &[u8]) -> Option<Metric> {
    Some(match key {
        b"anon" => Rss,
        b"file" => Cache,
        b"kernel" => KernelMemory,
        b"file_mapped" => MappedFile,
        b"file_dirty" => DirtyFile,
        b"file_writeback" => WritebackFile,
        b"anon_thp" => HugePages,
        b"inactive_file" => InactiveFile,
        b"active_file" => ActiveFile,
        b"workingset_refault_anon" => AnonymousRefaults,
        b"workingset_refault_file" => FileRefaults,
        b"pgscan" => ScannedPages,
        b"pgsteal" => ReclaimedPages,
        b"pgfault" => FaultsBelow,
        b"pgmajfault" => MajorFaultsBelow,
        _ => return None,
    })
}

pub fn set_working_set(to: &mut Reading) {
    let inactive = to.usage.get(InactiveFile).unwrap_or(0.0);
    to.usage.set(WorkingSet, to.usage.get(Memory).map(|usage| (usage - inactive).max(0.0)));
}

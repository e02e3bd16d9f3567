//! What `memory.stat` tells, in either version.

use kernel_files::pick;

use super::files::set;
use super::read::Reading;
use crate::usage::Metric::{self, *};

const V2: [(&str, Metric); 15] = [
    ("anon", Rss),
    ("file", Cache),
    ("kernel", KernelMemory),
    ("file_mapped", MappedFile),
    ("file_dirty", DirtyFile),
    ("file_writeback", WritebackFile),
    ("anon_thp", HugePages),
    ("inactive_file", InactiveFile),
    ("active_file", ActiveFile),
    ("workingset_refault_anon", AnonymousRefaults),
    ("workingset_refault_file", FileRefaults),
    ("pgscan", ScannedPages),
    ("pgsteal", ReclaimedPages),
    ("pgfault", FaultsBelow),
    ("pgmajfault", MajorFaultsBelow),
];

/// Each has a key for the group alone, and one that counts the groups below too.
const V1_PARTS: [(&str, &str, Metric); 9] = [
    ("rss", "total_rss", Rss),
    ("cache", "total_cache", Cache),
    ("mapped_file", "total_mapped_file", MappedFile),
    ("swap", "total_swap", Swap),
    ("dirty", "total_dirty", DirtyFile),
    ("writeback", "total_writeback", WritebackFile),
    ("rss_huge", "total_rss_huge", HugePages),
    ("workingset_refault_anon", "total_workingset_refault_anon", AnonymousRefaults),
    ("workingset_refault_file", "total_workingset_refault_file", FileRefaults),
];

const V1: [(&str, Metric); 6] = [
    ("total_inactive_file", InactiveFile),
    ("total_active_file", ActiveFile),
    ("pgfault", Faults),
    ("pgmajfault", MajorFaults),
    ("total_pgfault", FaultsBelow),
    ("total_pgmajfault", MajorFaultsBelow),
];

pub fn parse_v1(text: &str, to: &mut Reading) {
    let is_flat = to.is_flat;
    take(text, V1_PARTS.map(|(own, all, metric)| (if is_flat { own } else { all }, metric)), to);
    take(text, V1, to);
    set_working_set(to);
}

pub fn parse_v2(text: &str, to: &mut Reading) {
    take(text, V2, to);
    // v2 has no count for the group alone, and cAdvisor gives the whole for both.
    let faults = [FaultsBelow, MajorFaultsBelow].map(|metric| to.usage.get(metric));
    set(to, [Faults, MajorFaults], faults, 1.0);
    set_working_set(to);
}

fn take<const N: usize>(text: &str, keys: [(&str, Metric); N], to: &mut Reading) {
    set(to, keys.map(|(_, metric)| metric), pick(text, keys.map(|(key, _)| key)), 1.0);
}

pub fn set_working_set(to: &mut Reading) {
    let inactive = to.usage.get(InactiveFile).unwrap_or(0.0);
    to.usage.set(WorkingSet, to.usage.get(Memory).map(|usage| (usage - inactive).max(0.0)));
}

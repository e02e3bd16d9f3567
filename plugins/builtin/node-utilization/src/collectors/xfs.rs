//! What each XFS file system has done.

use gaugebox_sdk::host;

use super::{Collector, Scrape, columns};
use crate::files::Lease;
use crate::sysfs;

pub const DIRECTORY: &str = "/sys/fs/xfs";

const OF_A_TREE: &str = "lookups compares records_inserted records_deleted";

/// A line's key, how the names of its metrics start and end, and their help.
#[rustfmt::skip]
const LINES: [(&str, &str, &str, &str); 8] = [
    ("extent_alloc", "extent_allocation_", "extents_allocated blocks_allocated extents_freed blocks_freed",
        "Extents or blocks that were allocated or freed."),
    ("abt", "allocation_btree_", OF_A_TREE, "Operations of one kind on the trees of free space."),
    ("blk_map", "block_mapping_",
        "reads writes unmaps extent_list_insertions extent_list_deletions extent_list_lookups extent_list_compares",
        "Operations of one kind on files' maps of blocks."),
    ("bmbt", "block_map_btree_", OF_A_TREE, "Operations of one kind on files' trees of extents."),
    ("dir", "directory_operation_", "lookup create remove getdents", "Operations of one kind on directories."),
    ("ig", "inode_operation_", "attempts found recycled missed duplicates reclaims attribute_changes",
        "Events of one kind in the cache of inodes."),
    ("rw", "", "write_calls read_calls", "System calls that read or wrote a file."),
    ("vnodes", "vnode_", "active allocate get hold release reclaim remove",
        "Inodes that are in use, or operations of one kind on them."),
];

#[derive(Default)]
pub struct Xfs {
    devices: Vec<String>,
    lease: Lease,
}

impl Collector for Xfs {
    fn collect(&mut self, scrape: &mut Scrape) {
        if self.lease.is_over() {
            self.lease = Lease::start();
            let entries = sysfs::list(DIRECTORY, &mut self.lease, scrape.problems).into_iter();
            // Those two are the module's own.
            let is_device = |name: &String| name != "stats" && name != "debug";
            self.devices = entries.map(|entry| entry.name).filter(is_device).collect();
        }
        if self.devices.is_empty() {
            return;
        }
        let path = |device: &String| [DIRECTORY, device, "stats/stats"].join("/");
        let paths: Vec<String> = self.devices.iter().map(path).collect();
        let mut name = String::new();
        for (device, read) in self.devices.iter().zip(host::read_many(&paths)) {
            let Some(text) = scrape.problems.note(read) else { continue };
            let mut record = scrape.report.record(&[("device", device)]);
            for (key, start, ends, help) in LINES {
                for (end, count) in columns::named(&text, key, ends) {
                    name.clear();
                    name.extend(["node_xfs_", start, end, "_total"]);
                    record.counter(&name, help, count);
                }
            }
        }
    }
}

//! NVMe controllers and their namespaces. Reading `nuse` sends the drive a command, so nothing is
//! read at each call.

use kernel_files::number;

use super::devices::Survey;
use crate::sysfs::{self, Series};

pub const DIRECTORY: &str = "/sys/class/nvme";

const FILES: [&str; 5] = ["firmware_rev", "model", "serial", "state", "cntlid"];
const LABELS: [&str; 5] = ["firmware_revision", "model", "serial", "state", "cntlid"];

/// The unit of a block device's `size`, whatever its own blocks are.
const SECTOR_BYTES: f64 = 512.0;

pub fn find(survey: &mut Survey) {
    let devices = survey.list(DIRECTORY);
    let directories: Vec<_> = devices.iter().map(|device| sysfs::join(DIRECTORY, device)).collect();
    let identities = survey.read(&directories, FILES);
    for ((device, directory), texts) in devices.iter().zip(&directories).zip(&identities) {
        let mut labels = vec![("device", &**device)];
        labels.extend(LABELS.into_iter().zip(texts.iter().map(|text| text.trim_ascii())));
        survey.add(Series::info(&labels, "node_nvme_info", "An NVMe controller, in labels."));
        add_namespaces(survey, device, directory);
    }
}

fn add_namespaces(survey: &mut Survey, device: &str, directory: &str) {
    let entries = survey.list(directory);
    let namespace = |entry| Some((namespace_number(entry)?, sysfs::join(directory, entry)));
    let (ids, directories): (Vec<_>, Vec<_>) =
        entries.iter().map(String::as_str).filter_map(namespace).unzip();
    let all = survey.read(&directories, ["size", "nuse", "queue/logical_block_size", "ana_state"]);
    for (id, [sectors, used_blocks, block_size, state]) in ids.into_iter().zip(&all) {
        let state = if state.is_empty() { "unknown" } else { state };
        let labels = [("device", device), ("nsid", id), ("ana_state", state)];
        survey.add(Series::info(&labels, "node_nvme_namespace_info", "A namespace, in labels."));

        let labels = sysfs::labels(&labels[..2]);
        let size = number(sectors).map(|sectors| sectors * SECTOR_BYTES);
        let block_size = number(block_size);
        let used = number(used_blocks).zip(block_size).map(|(blocks, bytes)| blocks * bytes);
        for (value, name, help) in [
            (size, "node_nvme_namespace_size_bytes", "A namespace's size."),
            (size, "node_nvme_namespace_capacity_bytes", "What a namespace can hold."),
            (used, "node_nvme_namespace_used_bytes", "What the drive has allocated to it."),
            (block_size, "node_nvme_namespace_logical_block_size_bytes", "The size of its blocks."),
        ] {
            survey.add(Series::known(value, &labels, name, help));
        }
    }
}

/// The last number of `nvme0n1`, or of `nvme0c2n1`, which is one of several paths to a namespace.
fn namespace_number(entry: &str) -> Option<&str> {
    let (_, last) = entry.strip_prefix("nvme")?.split_once('n')?;
    number(last).map(|_| last)
}

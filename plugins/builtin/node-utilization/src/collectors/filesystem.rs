use std::collections::BTreeMap;

use gaugebox_sdk::host::{self, Error, ErrorKind};

use super::{Collector, Scrape};

const PATH: &str = "/proc/1/mountinfo";

// What node_exporter leaves out by default.
const SKIPPED_TREES: [&str; 3] = ["/dev", "/proc", "/sys"];
const SKIPPED_BELOW: [&str; 3] =
    ["/run/credentials/", "/var/lib/docker/", "/var/lib/containers/storage/"];
#[rustfmt::skip]
const SKIPPED_TYPES: [&str; 25] = [
    "autofs", "binfmt_misc", "bpf", "cgroup", "cgroup2", "configfs", "debugfs", "devpts",
    "devtmpfs", "erofs", "fusectl", "hugetlbfs", "iso9660", "mqueue", "nsfs", "overlay", "proc",
    "procfs", "pstore", "rpc_pipefs", "securityfs", "selinuxfs", "squashfs", "sysfs", "tracefs",
];

/// The superblock's options that stop writes. Since Linux 6.15 ext4 shows one of the last two after
/// an error, and stays `rw`.
const UNWRITABLE: [&str; 3] = ["ro", "emergency_ro", "shutdown"];

struct Mount {
    point: String,
    device: String,
    /// `MAJOR:MINOR`.
    numbers: String,
    fstype: String,
    /// It is `None` if the mount table does not tell.
    read_only: Option<bool>,
}

#[derive(Default)]
pub struct Filesystem {
    /// The table that the mounts are from, and whether it was the reader's own view.
    table: (String, bool),
    mounts: Vec<Mount>,
}

impl Filesystem {
    /// A node can have thousands of mounts, which seldom change.
    fn follow_table(&mut self, scrape: &Scrape) {
        let text = scrape.files.text(PATH);
        let is_own_view = scrape.files.is_own_view(PATH);
        if self.table.0 == text && self.table.1 == is_own_view {
            return;
        }
        self.table = (text.into(), is_own_view);
        // Of the mounts on one point only the last can be measured, as it covers the others.
        let lines = kernel_files::lines(text);
        let mounts: BTreeMap<&str, Mount> =
            lines.filter_map(|line| parse(line, is_own_view)).collect();
        let is_served = |mount: &Mount| {
            !is_skipped(&mount.point, &mount.fstype)
                && !scrape.config.exclude_mount_points.matches(&mount.point)
        };
        self.mounts = mounts.into_values().filter(is_served).collect();
    }
}

impl Collector for Filesystem {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        self.follow_table(scrape);
        let points: Vec<&str> = self.mounts.iter().map(|mount| &*mount.point).collect();
        for (mount, usage) in self.mounts.iter().zip(host::disk_usages(&points)) {
            let cause = usage.as_ref().err().map(cause_of);
            let usage = scrape.problems.note(usage);
            let place = [("device", &*mount.device), ("mountpoint", &mount.point)];
            let mut labels = [&place[..], &[("fstype", &mount.fstype)]].concat();
            labels.extend(cause.as_deref().map(|cause| ("device_error", cause)));
            let mut record = scrape.report.record(&labels);
            record
                .gauge(
                    "node_filesystem_readonly",
                    "1 if it is read-only.",
                    mount.read_only.map(f64::from),
                )
                .gauge(
                    "node_filesystem_device_error",
                    "1 if it cannot be measured.",
                    f64::from(usage.is_none()),
                );
            let Some(usage) = usage else { continue };
            record
                .gauge("node_filesystem_size_bytes", "Size.", usage.size_bytes)
                .gauge(
                    "node_filesystem_free_bytes",
                    "Free space, with root's reserve.",
                    usage.free_bytes,
                )
                .gauge(
                    "node_filesystem_avail_bytes",
                    "Space that any user can fill.",
                    usage.available_bytes,
                )
                .gauge("node_filesystem_files", "Inodes.", usage.inodes)
                .gauge("node_filesystem_files_free", "Free inodes.", usage.free_inodes);
            if let Some((major, minor)) = mount.numbers.split_once(':') {
                let labels = [place, [("major", major), ("minor", minor)]];
                let help = "A mount's device numbers, in labels.";
                let mut record = scrape.report.record(labels.as_flattened());
                record.gauge("node_filesystem_mount_info", help, 1.0);
            }
        }
    }
}

/// Why a mount cannot be measured, in node_exporter's words, which for most errors are the C
/// library's in lower case.
fn cause_of(error: &Error) -> String {
    match error.kind() {
        ErrorKind::TimedOut => "mountpoint timeout".into(),
        ErrorKind::NotFound => "no such file or directory".into(),
        ErrorKind::Denied => "permission denied".into(),
        _ => {
            let text = error.to_string();
            let cause = text.rsplit(": ").next().unwrap_or_default();
            cause.split(" (os error").next().unwrap_or_default().to_ascii_lowercase()
        }
    }
}

/// Reads `id parent NUMBERS root POINT OPTIONS [tags...] - TYPE DEVICE SUPERBLOCK-OPTIONS`.
fn parse(line: &str, is_own_view: bool) -> Option<(&str, Mount)> {
    let (mount, superblock) = line.split_once(" - ")?;
    let mut mount = mount.split(' ');
    let mut superblock = superblock.split(' ');
    let numbers = mount.nth(2)?;
    let point = mount.nth(1)?;
    let options = mount.next()?;
    let fstype = superblock.next()?;
    let device = superblock.next()?;
    // A disk error makes the superblock read-only, and leaves the mount's own options as they were.
    let mut superblock_options = superblock.flat_map(|options| options.split(','));
    let read_only = if superblock_options.any(|option| UNWRITABLE.contains(&option)) {
        Some(true)
    } else if options.split(',').any(|option| option == "ro") {
        // A hardened service sees every mount as read-only, which says nothing of the host's.
        (!is_own_view).then_some(true)
    } else {
        Some(false)
    };
    let mount = Mount {
        point: unescape(point),
        device: unescape(device),
        numbers: numbers.into(),
        fstype: fstype.into(),
        read_only,
    };
    Some((point, mount))
}

fn is_skipped(point: &str, fstype: &str) -> bool {
    let is_within = |tree| {
        point.strip_prefix(tree).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    SKIPPED_TYPES.contains(&fstype)
        || SKIPPED_TREES.into_iter().any(is_within)
        || SKIPPED_BELOW.into_iter().any(|tree| point.starts_with(tree))
}

fn unescape(field: &str) -> String {
    kernel_files::unescape(field, "\\", 3, 8)
}

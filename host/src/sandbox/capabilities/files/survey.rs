//! Describes files, directories and file systems, without reading any.

use std::time::{Duration, Instant};

use rustix::fs::{Dir, FileType};

use super::access::{Access, Purpose};
use super::root::kernel_tree;
use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
use crate::sandbox::error::AccessError;

pub const MAX_ENTRIES: usize = 250_000;
/// Hundreds of mounts that each take this long to measure would use up a guest's time.
const SLOW_DISK_USAGE: Duration = Duration::from_millis(2);

pub fn describe(access: &Access, path: &str) -> Result<FileInfo, AccessError> {
    let allowed = access.check(path, Purpose::Stat)?;
    let stat = &allowed.stat;
    Ok(FileInfo {
        is_dir: allowed.file_type().is_dir(),
        size_bytes: stat.st_size as f64,
        modified: stat.st_mtime as f64 + stat.st_mtime_nsec as f64 / 1e9,
        links: u32::try_from(stat.st_nlink).unwrap_or(u32::MAX),
    })
}

pub struct Listing {
    /// The directory's path, with a slash at its end.
    pub directory: String,
    pub entries: Vec<(DirEntry, FileType)>,
}

impl Listing {
    /// Whether an entry is yet to be passed to [`judge_entry`]. A link can lead to a hung mount,
    /// which must not cost the whole listing. Those within `/proc` and `/sys` cannot.
    pub fn is_unjudged(&self, kind: FileType) -> bool {
        may_be_link(kind) && kernel_tree(&self.directory).is_none()
    }
}

fn may_be_link(kind: FileType) -> bool {
    matches!(kind, FileType::Symlink | FileType::Unknown)
}

/// Whether an entry is or leads to a directory, provided that it is granted or leads to granted
/// files.
pub fn judge_entry(access: &Access, path: &str, kind: FileType) -> Option<bool> {
    let is_dir = match may_be_link(kind) {
        true => access.check_quietly(path).is_some_and(|found| found.file_type().is_dir()),
        false => kind.is_dir(),
    };
    access.allows(path, Purpose::Stat, is_dir).then_some(is_dir)
}

pub fn list(access: &Access, path: &str) -> Result<Listing, AccessError> {
    let allowed = access.check(path, Purpose::List)?;
    if !allowed.file_type().is_dir() {
        return Err(AccessError::Other("not a directory".into()));
    }
    let directory = format!("{}/", allowed.path.trim_end_matches('/'));
    let mut child = directory.clone();
    let mut listing = Listing { directory, entries: Vec::new() };
    for entry in Dir::new(allowed.found.open_directory()?)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        child.replace_range(listing.directory.len().., &name);
        if matches!(&*name, "." | "..") {
            continue;
        }
        let kind = entry.file_type();
        let is_dir = match listing.is_unjudged(kind) {
            true => access.allows(&child, Purpose::Stat, true).then_some(false),
            false => judge_entry(access, &child, kind),
        };
        if let Some(is_dir) = is_dir {
            let listed = DirEntry { name: name.into_owned(), is_dir, inode: entry.ino() };
            listing.entries.push((listed, kind));
        }
        if listing.entries.len() > MAX_ENTRIES {
            let why = format!("it has more entries than the {MAX_ENTRIES} that can be listed");
            return Err(access.scope.refuse_as_too_large(&allowed.path, why));
        }
    }
    let entries = &mut listing.entries;
    entries.sort_unstable_by(|(a, _), (b, _)| (&a.name, a.inode).cmp(&(&b.name, b.inode)));
    // Two names that are not UTF-8 can read alike, and a path reaches only one of them.
    entries.dedup_by(|(a, _), (b, _)| a.name == b.name);
    Ok(listing)
}

pub fn disk_usage(access: &Access, path: &str) -> Result<DiskUsage, AccessError> {
    let Access { root, scope, .. } = access;
    let asked_at = Instant::now();
    let usage = measure(access, path);
    if asked_at.elapsed() > SLOW_DISK_USAGE && scope.time_left() < scope.limits.timeout * 3 / 4 {
        root.mounts.probe_all(scope);
    }
    usage
}

fn measure(access: &Access, path: &str) -> Result<DiskUsage, AccessError> {
    if let Some(usage) = probed_usage(access, path) {
        return usage;
    }
    Ok(rustix::fs::fstatvfs(access.check(path, Purpose::DiskUsage)?.found.fd)?.into())
}

/// A mount point's path has no link in it, so its grant can be checked without touching it.
fn probed_usage(access: &Access, path: &str) -> Option<Result<DiskUsage, AccessError>> {
    if !access.root.mounts.has_probes() {
        return None;
    }
    let path = crate::config::grants::normalize(path).ok()?;
    let is_granted = access.allows(&path, Purpose::DiskUsage, true);
    is_granted.then(|| access.root.mounts.probed_usage(&path, &access.scope, access.patience()))?
}

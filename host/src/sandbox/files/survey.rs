//! Describes files, directories and file systems, without reading any.

use rustix::fs::{Dir, FileType};

use super::access::{Access, Purpose};
use super::{DirEntry, DiskUsage, FileInfo, IoError};

const MAX_ENTRIES: usize = 250_000;

pub fn describe(access: &Access, path: &str) -> Result<FileInfo, IoError> {
    let allowed = access.check(path, Purpose::Stat)?;
    let stat = &allowed.stat;
    Ok(FileInfo {
        is_dir: allowed.file_type().is_dir(),
        size_bytes: stat.st_size as f64,
        modified: stat.st_mtime as f64 + stat.st_mtime_nsec as f64 / 1e9,
        links: u32::try_from(stat.st_nlink).unwrap_or(u32::MAX),
    })
}

/// The entries that are granted or lead to granted files, in name order.
pub fn list(access: &Access, path: &str) -> Result<Vec<DirEntry>, IoError> {
    let allowed = access.check(path, Purpose::List)?;
    if !allowed.file_type().is_dir() {
        return Err(IoError::Other("not a directory".into()));
    }
    let mut child = format!("{}/", allowed.path.trim_end_matches('/'));
    let name_start = child.len();
    let mut entries = Vec::new();
    for entry in Dir::new(allowed.found.open_directory()?)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy();
        child.replace_range(name_start.., &name);
        if matches!(&*name, "." | "..") {
            continue;
        }
        let is_dir = match entry.file_type() {
            FileType::Symlink | FileType::Unknown => {
                access.allows(&child, Purpose::Stat, true) && leads_to_directory(access, &child)
            }
            kind => kind.is_dir(),
        };
        if access.allows(&child, Purpose::Stat, is_dir) {
            entries.push(DirEntry { name: name.into_owned(), is_dir, inode: entry.ino() });
        }
        if entries.len() > MAX_ENTRIES {
            return Err(IoError::TooLarge);
        }
    }
    entries.sort_unstable_by(|a, b| (&a.name, a.inode).cmp(&(&b.name, b.inode)));
    // Two names that are not UTF-8 can read alike, and a path reaches only one of them.
    entries.dedup_by(|a, b| a.name == b.name);
    Ok(entries)
}

fn leads_to_directory(access: &Access, path: &str) -> bool {
    let stat = access.root.find(path).and_then(|found| rustix::fs::fstat(found.fd));
    stat.is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_dir())
}

pub fn disk_usage(access: &Access, path: &str) -> Result<DiskUsage, IoError> {
    let usage = rustix::fs::fstatvfs(access.check(path, Purpose::DiskUsage)?.found.fd)?;
    let bytes = |blocks: u64| blocks as f64 * usage.f_frsize as f64;
    Ok(DiskUsage {
        size_bytes: bytes(usage.f_blocks),
        free_bytes: bytes(usage.f_bfree),
        available_bytes: bytes(usage.f_bavail),
        inodes: usage.f_files as f64,
        free_inodes: usage.f_ffree as f64,
    })
}

//! Describes files, directories and file systems, without reading any.

use rustix::fs::{AtFlags, Dir, FileType, Stat};

use super::access::{Access, Allowed, Purpose};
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

/// The entries that are granted or lead to granted files, in name order. Beside each is its own
/// type, which for a link is not that of what it leads to.
pub fn list(access: &Access, path: &str) -> Result<Vec<(DirEntry, FileType)>, IoError> {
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
                access.check_quietly(&child).is_some_and(|it| it.file_type().is_dir())
            }
            kind => kind.is_dir(),
        };
        if access.allows(&child, Purpose::Stat, is_dir) {
            let listed = DirEntry { name: name.into_owned(), is_dir, inode: entry.ino() };
            entries.push((listed, entry.file_type()));
        }
        if entries.len() > MAX_ENTRIES {
            return Err(IoError::TooLarge);
        }
    }
    entries.sort_unstable_by(|(a, _), (b, _)| (&a.name, a.inode).cmp(&(&b.name, b.inode)));
    // Two names that are not UTF-8 can read alike, and a path reaches only one of them.
    entries.dedup_by(|(a, _), (b, _)| a.name == b.name);
    Ok(entries)
}

/// Describes a link itself, if the path is one that a listing would show.
pub fn stat_link(access: &Access, path: &str) -> Option<Stat> {
    let (directory, name) = parent(access, path)?;
    let stat = rustix::fs::statat(&directory.found.fd, &name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
    let is_listed = || {
        let path = format!("{}/{name}", directory.path.trim_end_matches('/'));
        access.allows(&path, Purpose::Stat, false) || access.check_quietly(&path).is_some()
    };
    Some(stat).filter(|stat| FileType::from_raw_mode(stat.st_mode).is_symlink() && is_listed())
}

/// What a link says, provided that it may be followed. `None` for what is no link.
pub fn read_link(access: &Access, path: &str) -> Result<Option<String>, IoError> {
    access.check(path, Purpose::Stat)?;
    let read =
        |(directory, name): (Allowed, _)| rustix::fs::readlinkat(directory.found.fd, name, []).ok();
    Ok(parent(access, path).and_then(read).map(|text| text.to_string_lossy().into()))
}

fn parent(access: &Access, path: &str) -> Option<(Allowed, String)> {
    let path = crate::grants::normalize(path).ok()?;
    let (directory, name) = path.split_at(path.rfind('/')? + 1);
    Some((access.check_quietly(directory)?, name.into()))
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

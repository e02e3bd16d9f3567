//! Looks in a log's directory for what a rotation has made of it.

use std::cmp::Reverse;
use std::sync::Arc;

use rustix::fs::Dir;

use super::log_file::{LogFile, modified};
use super::mark::Mark;
use crate::sandbox::capabilities::files::access::{Access, Purpose};
use crate::sandbox::capabilities::files::survey::MAX_ENTRIES;

/// This is more than a few years of daily files.
const MAX_CANDIDATES: usize = 2000;

/// The granted file that the mark was made in, or else the newest copy of that.
pub fn find(
    access: &Access,
    path: &str,
    live: Option<&LogFile>,
    offset: u64,
    mark: &Mark,
) -> Option<LogFile> {
    let (directory, name) = live.map_or(path, |live| live.allowed.resolved()).rsplit_once('/')?;
    // Of `app.log` come `app.log.1`, `app.log-20260101` and `app.1.log`.
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let check = |(other, inode): (String, u64)| {
        let path = format!("{directory}/{other}");
        match (inode == mark.inode, other.starts_with(stem)) {
            // The operator is told of the grant that would have let the log be finished.
            (true, true) => access.check(&path, Purpose::Read).ok(),
            // With nothing read there is no checksum, and the inode may be another file's by now.
            (true, false) | (false, true) if offset > 0 => access.check_quietly(&path),
            _ => None,
        }
    };
    let others = entries(access, directory).filter(|(other, _)| other != name);
    let mut candidates: Vec<_> = others
        .filter_map(check)
        .take(MAX_CANDIDATES)
        .filter(|file| file.stat.st_ino == mark.inode || modified(&file.stat) >= mark.modified)
        .filter(|file| live.is_none_or(|live| live.inode != file.stat.st_ino))
        .collect();
    candidates.sort_by_key(|file| Reverse((file.stat.st_ino == mark.inode, modified(&file.stat))));
    let mut opened = candidates.into_iter().filter_map(|file| LogFile::open(Arc::new(file)).ok());
    opened.find(|file| file.has_read_part(offset, mark) == Ok(true))
}

/// Whether the file that the mark was made in has no name any longer, as far as can be told.
pub fn is_deleted(access: &Access, live: &LogFile, held: Option<&LogFile>, mark: &Mark) -> bool {
    let directory = live.allowed.resolved().rsplit_once('/').unwrap_or_default().0;
    match held {
        Some(held) => held.is_deleted,
        None => entries(access, directory).all(|(_, inode)| inode != mark.inode),
    }
}

/// Each name with its inode. The guest learns none of them.
fn entries(access: &Access, directory: &str) -> impl Iterator<Item = (String, u64)> {
    let found = access.root.find(&format!("{directory}/"));
    let listing = found.and_then(|found| Dir::new(found.open_directory()?));
    let entries = listing.into_iter().flatten().map_while(Result::ok).take(MAX_ENTRIES);
    entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.ino()))
}

//! Finds the files that rotations have made of a log.

use std::cmp::Reverse;
use std::sync::Arc;

use rustix::fs::Dir;

use super::log_file::{LogFile, modified};
use super::mark::{Mark, Previous};
use super::unzipped::Unzipped;
use crate::sandbox::capabilities::files::access::{Access, Purpose};
use crate::sandbox::capabilities::files::root::Allowed;
use crate::sandbox::capabilities::files::survey::MAX_ENTRIES;

/// Only files that have changed since the mark count, so a real log has a handful.
const MAX_CANDIDATES: usize = 32;
/// The marked file is the oldest that is no older than the mark, but for a tie.
const MAX_ZIPPED_CANDIDATES: usize = 2;

pub struct Rotations<'a> {
    pub access: &'a Access,
    pub path: &'a str,
    /// The file that is at the path now.
    pub live: Option<&'a LogFile>,
    /// Files that have been there. They may be read under any name, or none.
    pub held: Vec<Arc<Allowed>>,
}

impl Rotations<'_> {
    /// The file that the mark was made in, or else the newest copy of that.
    pub fn find_marked(&self, offset: u64, mark: &Mark) -> Option<LogFile> {
        let fits = |file: &LogFile| file.has_read_part(offset, mark) == Ok(true);
        if let Some(held) = self.open_held().find(|held| held.inode == mark.inode && fits(held)) {
            return Some(held);
        }
        let (directory, name) = self.place();
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let check = |(other, inode): (String, u64)| {
            let path = format!("{directory}/{other}");
            let is_marked = inode == mark.inode;
            let is_named_so =
                if is_marked { other.starts_with(stem) } else { may_name_a_copy(name, &other) };
            match (is_marked, is_named_so) {
                // The operator is told of the grant that would have let the log be finished.
                (true, true) => self.access.check(&path, Purpose::Read).ok(),
                // With nothing read there is no checksum, and the inode may be another file's now.
                (true, false) | (false, true) if offset > 0 => self.access.check_quietly(&path),
                _ => None,
            }
        };
        let candidates = self.open_changed(self.neighbours().filter_map(check), mark).filter(fits);
        candidates.min_by_key(|file| Reverse((file.inode == mark.inode, file.modified)))
    }

    /// The same, where that has been compressed.
    pub fn find_zipped(&self, offset: u64, mark: &Mark, unzipped: &Unzipped) -> Option<LogFile> {
        let (_, name) = self.place();
        let granted = self.granted(|other| {
            other
                .strip_suffix(".gz")
                .is_some_and(|plain| plain == name || may_name_a_copy(name, plain))
        });
        // Compressors give it the log's own time, which some cut to the second.
        let is_recent =
            |file: &Allowed| modified(&file.stat).saturating_add(1_000_000_000) > mark.modified;
        let mut recent: Vec<_> = granted.filter(is_recent).collect();
        recent.sort_by_key(|file| (file.stat.st_ino != mark.inode, modified(&file.stat)));
        let logs = recent.into_iter().take(MAX_ZIPPED_CANDIDATES);
        // The mark keeps its time, as the next file may have been made before this one's last line.
        logs.filter_map(|file| unzipped.open(Arc::new(file), offset, mark.modified))
            .find(|file| file.has_read_part(offset, mark) == Ok(true))
    }

    /// The same, where nothing had been read, so that only its name and its times vouch for it.
    pub fn find_zipped_unread(
        &self,
        mark: &Mark,
        previous: Option<Previous>,
        unzipped: &Unzipped,
    ) -> Option<LogFile> {
        let (_, name) = self.place();
        let granted = self.granted(|other| {
            other.strip_suffix(".gz").is_some_and(|plain| names_a_rotation(name, plain))
        });
        // Only a time from before the file was made is the log's own, and tells when that was written.
        let is_written_since =
            |file: &LogFile| file.modified > mark.modified && Some(file.modified) < file.born();
        // A late writer may have added to the file before, which has been read.
        let is_previous = |file: &LogFile| {
            previous.filter(|left| left.offset > 0).is_some_and(|Previous { offset, mark }| {
                let text = unzipped.open(file.allowed.clone(), offset, mark.modified);
                text.is_some_and(|text| text.has_read_part(offset, &mark) == Ok(true))
            })
        };
        let mut recent: Vec<_> =
            self.open_changed(granted, mark).filter(is_written_since).collect();
        recent.sort_by_key(|file| file.modified);
        let first =
            recent.into_iter().take(MAX_ZIPPED_CANDIDATES).find(|file| !is_previous(file))?;
        unzipped.open(first.allowed, 0, mark.modified).filter(|file| file.size > 0)
    }

    /// That very file, for as long as it has a name. Nobody writes on in a copy.
    pub fn find_previous(&self, Previous { offset, mark }: &Previous) -> Option<LogFile> {
        // One that was made since then has only been given its inode.
        let is_the_same =
            |file: &LogFile| file.inode == mark.inode && file.born() <= Some(mark.modified);
        self.find_marked(*offset, mark).filter(|file| is_the_same(file) && !file.is_deleted)
    }

    /// The first of any files that came between the marked one, `old`, and the live one. A quiet log
    /// has one when its only lines came just before a rotation.
    pub fn find_next(&self, old: Option<&LogFile>, mark: &Mark) -> Option<LogFile> {
        let (_, name) = self.place();
        let granted = self.granted(|other| names_a_rotation(name, other));
        let born_after = old.map_or(Some(mark.modified), LogFile::born)?;
        let is_a_copy =
            |file: &LogFile| old.into_iter().chain(self.live).any(|other| file.starts_as(other));
        let is_between = |file: &LogFile| {
            file.size > 0
                && file.modified >= mark.modified
                && file.born() > Some(born_after)
                && !is_a_copy(file)
        };
        self.open_held()
            .chain(self.open_changed(granted, mark))
            .filter(is_between)
            .min_by_key(LogFile::born)
    }

    /// Whether the file that the mark was made in has no name any longer, as far as can be told.
    pub fn is_deleted(&self, mark: &Mark) -> bool {
        match self.open_held().find(|held| held.inode == mark.inode) {
            Some(held) => held.is_deleted,
            None => self.neighbours().all(|(_, inode)| inode != mark.inode),
        }
    }

    fn open_held(&self) -> impl Iterator<Item = LogFile> {
        self.open(self.held.iter().cloned())
    }

    fn open_changed(
        &self,
        files: impl Iterator<Item = Allowed>,
        mark: &Mark,
    ) -> impl Iterator<Item = LogFile> {
        let may_matter = |file: &Allowed| {
            file.stat.st_ino == mark.inode || modified(&file.stat) >= mark.modified
        };
        self.open(files.filter(may_matter).take(MAX_CANDIDATES).map(Arc::new))
    }

    /// It passes over the live file, under whatever name.
    fn open(&self, files: impl Iterator<Item = Arc<Allowed>>) -> impl Iterator<Item = LogFile> {
        let others =
            files.filter(|file| self.live.is_none_or(|live| live.inode != file.stat.st_ino));
        others.filter_map(|file| LogFile::open(file).ok())
    }

    /// The log's directory and its name, after any link.
    fn place(&self) -> (&str, &str) {
        let path = self.live.map_or(self.path, |live| live.allowed.resolved());
        path.rsplit_once('/').unwrap_or_default()
    }

    /// The other files in its directory that have such a name, and may be read.
    fn granted(&self, is_named_so: impl Fn(&str) -> bool) -> impl Iterator<Item = Allowed> {
        let (directory, _) = self.place();
        let named = self.neighbours().filter(move |(other, _)| is_named_so(other));
        named.filter_map(move |(other, _)| {
            self.access.check_quietly(&format!("{directory}/{other}"))
        })
    }

    /// Each other name in its directory, with the inode. The guest learns none of them.
    fn neighbours(&self) -> impl Iterator<Item = (String, u64)> {
        let (directory, name) = self.place();
        let found = self.access.root.find(&format!("{directory}/"));
        let listing = found.and_then(|found| Dir::new(found.open_directory()?));
        let entries = listing.into_iter().flatten().map_while(Result::ok).take(MAX_ENTRIES);
        let entries =
            entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.ino()));
        entries.filter(move |(other, _)| other != name)
    }
}

/// Of `app.log` come `app.log.1`, `app.log.old`, `app.1.log` and `app-20260101.log`. But `app2.log`
/// and `app-errors.log` are other logs, though they may well start with the same lines.
fn may_name_a_copy(log: &str, other: &str) -> bool {
    let after = |start| other.strip_prefix(start)?.strip_prefix(['.', '-', '_']);
    let stem = log.rsplit_once('.').map_or(log, |(stem, _)| stem);
    after(log).is_some() || after(stem).is_some_and(|rest| rest.starts_with(char::is_numeric))
}

/// Where no checksum vouches for a file, its name must be the log's with a number or a date.
fn names_a_rotation(log: &str, other: &str) -> bool {
    let ending = other.strip_prefix(log).and_then(|rest| rest.strip_prefix(['.', '-', '_']));
    ending.is_some_and(|ending| ending.bytes().all(|byte| b"0123456789.-_".contains(&byte)))
}

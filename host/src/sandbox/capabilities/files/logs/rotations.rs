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
        let fits = |file: &LogFile| match offset {
            0 => file.is_marked_by(mark),
            _ => file.has_read_part(offset, mark) == Ok(true),
        };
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
        let is_named_so = |plain: &str| plain == name || may_name_a_copy(name, plain);
        // With nothing read there is no checksum to know it by.
        let granted =
            self.granted(|other| offset > 0 && other.strip_suffix(".gz").is_some_and(is_named_so));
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

    /// That very file, for as long as it has a name. Nobody writes on in a copy.
    pub fn find_previous(&self, Previous { offset, mark }: &Previous) -> Option<LogFile> {
        self.find_marked(*offset, mark).filter(|file| file.is_marked_by(mark) && !file.is_deleted)
    }

    /// The first of any files that came between the marked one, `old`, and the live one. A quiet log
    /// has one when its only lines came just before a rotation.
    pub fn find_next(&self, old: Option<&LogFile>, mark: &Mark) -> Option<LogFile> {
        let (_, name) = self.place();
        let granted = self.granted(|other| names_a_rotation(name, other));
        let born_after = old.map_or(Some(mark.modified), LogFile::born)?;
        let is_between = |file: &LogFile| {
            file.size > 0
                && file.modified >= mark.modified
                && file.born() > Some(born_after)
                && !self.is_a_copy(file, old)
        };
        self.open_held()
            .chain(self.open_changed(granted, mark))
            .filter(is_between)
            .min_by_key(LogFile::born)
    }

    /// The same among compressed files: the first whose last line was written `after` that time.
    pub fn find_next_zipped(
        &self,
        old: Option<&LogFile>,
        after: u64,
        previous: Option<Previous>,
        unzipped: &Unzipped,
    ) -> Option<LogFile> {
        let (_, name) = self.place();
        let granted = self.granted(|other| {
            other.strip_suffix(".gz").is_some_and(|plain| names_a_rotation(name, plain))
        });
        let mut later: Vec<_> = granted.filter(|file| modified(&file.stat) > after).collect();
        later.sort_by_key(|file| modified(&file.stat));
        // gzip and logrotate give the file the time of the log's last line. Other compressors leave
        // the time at which they ran, which does not tell whether its lines have been read.
        let has_the_logs_time = |file: &LogFile| Some(file.modified) < file.born();
        // A late writer gives the previous file a later time too, though that has been read.
        let is_previous = |file: &LogFile| {
            previous.filter(|left| left.offset > 0).is_some_and(|Previous { offset, mark }| {
                let text = unzipped.open(file.allowed.clone(), offset, mark.modified);
                text.is_some_and(|text| text.has_read_part(offset, &mark) == Ok(true))
            })
        };
        self.open(later.into_iter().take(MAX_CANDIDATES).map(Arc::new))
            .filter(|file| has_the_logs_time(file) && !is_previous(file))
            .filter_map(|file| unzipped.open(file.allowed, 0, after))
            .find(|text| text.size > 0 && !self.is_a_copy(text, old))
    }

    /// Whether the file that the mark was made in has no name any longer, as far as can be told.
    pub fn is_deleted(&self, mark: &Mark) -> bool {
        match self.open_held().find(|held| held.inode == mark.inode) {
            Some(held) => held.is_deleted,
            None => self.neighbours().all(|(_, inode)| inode != mark.inode),
        }
    }

    fn is_a_copy(&self, file: &LogFile, old: Option<&LogFile>) -> bool {
        old.into_iter().chain(self.live).any(|other| file.starts_as(other))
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

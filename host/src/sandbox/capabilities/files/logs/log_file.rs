//! Reads the lines of one file.

use std::fs::File;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use memchr::{memchr, memrchr};
use rustix::fs::{SeekFrom, Stat};

use super::mark::Mark;
use crate::sandbox::capabilities::files::part::{open_regular, read_at};
use crate::sandbox::capabilities::files::root::Allowed;
use crate::sandbox::error::AccessError;

/// A guest's memory grows by a few times this, and never shrinks.
const BATCH_BYTES: usize = 256 << 10;
/// The checksum covers this much at each end of what was read. Saved marks depend on it.
pub const CHECKED_BYTES: u64 = 1024;

pub struct LogFile {
    pub allowed: Arc<Allowed>,
    pub file: File,
    pub inode: u64,
    pub size: u64,
    pub modified: u64,
    pub is_deleted: bool,
}

/// Where to read on. The default is the start of a file.
#[derive(Clone, Copy, Default)]
pub struct Start {
    pub offset: u64,
    /// That of what comes before.
    pub checksum: u32,
    pub is_within_line: bool,
}

impl Start {
    pub fn at(offset: u64, mark: &Mark) -> Self {
        Self { offset, checksum: mark.checksum, is_within_line: mark.is_within_line }
    }
}

pub struct Batch {
    pub lines: Vec<u8>,
    /// The offset after them.
    pub end: u64,
    pub mark: Mark,
    pub unread: u64,
    pub has_cut_a_line: bool,
}

pub fn modified(stat: &Stat) -> u64 {
    let seconds = stat.st_mtime.max(0).cast_unsigned();
    seconds.saturating_mul(1_000_000_000).saturating_add(stat.st_mtime_nsec)
}

impl LogFile {
    pub fn open(allowed: Arc<Allowed>) -> Result<Self, AccessError> {
        let file = open_regular(&allowed)?;
        let stat = rustix::fs::fstat(&file)?;
        Ok(Self {
            allowed,
            file,
            inode: stat.st_ino,
            size: stat.st_size as u64,
            modified: modified(&stat),
            is_deleted: stat.st_nlink == 0,
        })
    }

    /// Whether it starts with what was read up to `offset`.
    pub fn has_read_part(&self, offset: u64, mark: &Mark) -> Result<bool, AccessError> {
        Ok(self.size >= offset && self.checksum(offset)? == mark.checksum)
    }

    /// A file that was made after the mark is another one, which has been given the freed inode.
    pub fn is_marked_by(&self, mark: &Mark) -> bool {
        self.inode == mark.inode && self.born() <= Some(mark.modified)
    }

    /// When it was made, in nanoseconds since 1970, if its file system keeps that.
    pub fn born(&self) -> Option<u64> {
        let born = self.file.metadata().ok()?.created().ok()?;
        born.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
    }

    /// Whether one of the two may be a copy of the other.
    pub fn starts_as(&self, other: &Self) -> bool {
        let length = self.size.min(other.size).min(CHECKED_BYTES) as usize;
        length > 0 && read_at(&self.file, 0, length) == read_at(&other.file, 0, length)
    }

    pub fn checksum(&self, offset: u64) -> Result<u32, AccessError> {
        let length = offset.min(CHECKED_BYTES);
        let mut checksum = crc32fast::Hasher::new();
        for start in [0, offset - length] {
            checksum.update(&read_at(&self.file, start, length as usize)?);
        }
        Ok(checksum.finalize())
    }

    /// Gives the next whole lines, and cuts one that is over `most` bytes. In a file that
    /// `is_closed`, the last line counts without its line feed.
    pub fn read(&self, start: Start, is_closed: bool, most: usize) -> Result<Batch, AccessError> {
        let Start { offset, checksum: checksum_before, is_within_line } = start;
        // After a truncation, a writer that does not append leaves a hole before its next line.
        let start = rustix::fs::seek(&self.file, SeekFrom::Data(offset)).unwrap_or(offset);
        let mut asked = BATCH_BYTES.min(most);
        let mut bytes = read_at(&self.file, start, asked)?;
        if bytes.len() == asked && memchr(b'\n', &bytes).is_none() {
            asked = most;
            bytes = read_at(&self.file, start, asked)?;
        }
        let is_at_end = bytes.len() < asked;
        let whole = memrchr(b'\n', &bytes).map(|last| last + 1);
        let ends_within_line = whole.is_none() && !is_at_end;
        if !(ends_within_line || (is_at_end && is_closed)) {
            bytes.truncate(whole.unwrap_or(0));
        }

        let end = if bytes.is_empty() { offset } else { start + bytes.len() as u64 };
        let checksum = self.checksum(end)?;
        let mark = |checksum, is_within_line| Mark {
            inode: self.inode,
            checksum,
            modified: self.modified,
            is_within_line,
        };
        if self.checksum(offset)? != checksum_before {
            // It was truncated meanwhile, which the next read will find.
            let mark = mark(checksum_before, is_within_line);
            return Ok(Batch {
                lines: Vec::new(),
                end: offset,
                mark,
                unread: 1,
                has_cut_a_line: false,
            });
        }

        let lines = without_leftovers(bytes, start, is_within_line);
        let has_cut_a_line = ends_within_line && !lines.is_empty();
        let stays_within_line = is_within_line && whole.is_none();
        Ok(Batch {
            lines,
            end,
            mark: mark(checksum, has_cut_a_line || stays_within_line),
            unread: if is_at_end { 0 } else { self.size.saturating_sub(end) },
            has_cut_a_line,
        })
    }
}

/// Drops what comes before the first line, and ends the last.
fn without_leftovers(mut bytes: Vec<u8>, start: u64, is_within_line: bool) -> Vec<u8> {
    let leftovers = if is_within_line {
        memchr(b'\n', &bytes).map_or(bytes.len(), |end| end + 1)
    } else if start == 0 && bytes.starts_with("\u{feff}".as_bytes()) {
        '\u{feff}'.len_utf8()
    } else {
        bytes.iter().take_while(|&&byte| byte == 0).count()
    };
    bytes.drain(..leftovers);
    if bytes.last().is_some_and(|&last| last != b'\n') {
        bytes.push(b'\n');
    }
    bytes
}

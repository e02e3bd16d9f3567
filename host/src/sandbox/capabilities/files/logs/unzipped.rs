//! Finishes a log that was compressed before its last lines were read, as logrotate does at once
//! unless it is given `delaycompress`.
//!
//! gzip can only be read from its start. So the part that is wanted is copied to a file in memory,
//! at the place that it has in the log, and the rest of that file is a hole.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use flate2::bufread::MultiGzDecoder;
use memchr::memrchr;
use parking_lot::Mutex;
use rustix::fs::{MemfdFlags, memfd_create};

use super::log_file::{CHECKED_BYTES, LogFile};
use crate::sandbox::capabilities::files::part::open_regular;
use crate::sandbox::capabilities::files::root::Allowed;

const MAX_PARTS: usize = 4;
/// With more lines than this left, the file is unzipped again for the next of them.
const MAX_PART_BYTES: u64 = 8 << 20;

/// The parts that one instance has unzipped. They are kept, since a large log takes longer than a
/// call waits, and the call after that must find the work done.
#[derive(Default)]
pub struct Unzipped(Mutex<VecDeque<Part>>);

struct Part {
    /// The inode and the size of the compressed file.
    of: (u64, i64),
    from: u64,
    /// `None` if it is not whole gzip.
    text: Option<Text>,
    was_used: bool,
}

struct Text {
    file: File,
    end: u64,
    is_last: bool,
}

impl Unzipped {
    /// The log that `zipped` holds, as far as it takes to know it again at `offset` and read on.
    pub fn open(&self, zipped: Arc<Allowed>, offset: u64, modified: u64) -> Option<LogFile> {
        let of = (zipped.stat.st_ino, zipped.stat.st_size);
        let serves = |part: &Part| {
            let reaches = |text: &Text| text.is_last || offset < text.end;
            part.of == of && part.from <= offset && part.text.as_ref().is_none_or(reaches)
        };
        if !self.0.lock().iter().any(serves) {
            let text = unzip(open_regular(&zipped).ok()?, offset).ok();
            let mut parts = self.0.lock();
            parts.retain(|part| part.of != of);
            parts.truncate(MAX_PARTS - 1);
            parts.push_front(Part { of, from: offset, text, was_used: true });
        }
        let mut parts = self.0.lock();
        let part = parts.iter_mut().find(|part| serves(part))?;
        part.was_used = true;
        let Text { file, end, .. } = part.text.as_ref()?;
        Some(LogFile {
            file: file.try_clone().ok()?,
            inode: zipped.stat.st_ino,
            size: *end,
            modified,
            // Nobody writes on in it.
            is_deleted: true,
            allowed: zipped,
        })
    }

    pub fn forget_unused(&self) {
        self.0.lock().retain_mut(|part| std::mem::take(&mut part.was_used));
    }
}

fn unzip(zipped: File, offset: u64) -> io::Result<Text> {
    let mut log = MultiGzDecoder::new(BufReader::new(zipped));
    let file = File::from(memfd_create("unzipped log", MemfdFlags::CLOEXEC)?);
    let read = |log: &mut MultiGzDecoder<_>, most| {
        let mut bytes = Vec::new();
        log.take(most).read_to_end(&mut bytes).map(|_| bytes)
    };
    // A checksum covers the log's start, and what comes just before the offset.
    let start = offset.saturating_sub(CHECKED_BYTES);
    let head = read(&mut log, start.min(CHECKED_BYTES))?;
    file.write_all_at(&head, 0)?;
    let gap = start - head.len() as u64;
    if io::copy(&mut log.by_ref().take(gap), &mut io::sink())? < gap {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }

    let mut bytes = read(&mut log, MAX_PART_BYTES)?;
    let is_last = (bytes.len() as u64) < MAX_PART_BYTES;
    let last_line_feed = memrchr(b'\n', &bytes).filter(|&at| start + at as u64 >= offset);
    if let Some(at) = last_line_feed.filter(|_| !is_last) {
        bytes.truncate(at + 1);
    }
    file.write_all_at(&bytes, start)?;
    Ok(Text { file, end: start + bytes.len() as u64, is_last })
}

//! Follows a log through its rotations.
//!
//! The guest keeps the position, with its saved state, so a count and its place in the log survive
//! a crash together. The host keeps only a hold on each file, so that it can finish one that is
//! renamed or deleted between two calls.

mod log_file;
mod mark;
mod rotations;
#[cfg(test)]
mod tests;
mod unzipped;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytesize::ByteSize;
use log_file::{Batch, LogFile, Start, modified};
use mark::{Mark, Previous};
use parking_lot::Mutex;
use rotations::Rotations;
use unzipped::Unzipped;

use super::access::{Access, Purpose};
use super::root::Allowed;
use crate::config::grants::normalize;
use crate::sandbox::bindings::files::{Lines, Position};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Size, SizeLimit};
use crate::sys::descriptors;
use crate::sys::quota::Lease;

/// A report keeps fewer warnings than this anyway.
const MAX_WARNINGS: usize = 100;

/// The logs that one instance follows.
#[derive(Default)]
pub struct Logs {
    /// The key is the log's path, and the inode of a file that has been there.
    held: Mutex<BTreeMap<(String, u64), Held>>,
    /// How many bytes of each log were left when the call's time ran out.
    behind: Mutex<BTreeMap<String, f64>>,
    unzipped: Unzipped,
}

struct Held {
    file: Arc<Allowed>,
    was_used: bool,
    _place: Lease,
}

impl Logs {
    pub(super) fn read_lines(
        &self,
        access: &Access,
        path: &str,
        position: &Position,
    ) -> Result<Lines, AccessError> {
        let live = match access.check(path, Purpose::Read) {
            Err(AccessError::NotFound) => None,
            found => Some(LogFile::open(Arc::new(found?))?),
        };
        let path = normalize(path).unwrap_or_default();
        let limit = SizeLimit::of_one(&access.scope.limits);
        let held = self.held_files(access, &path);
        let rotations = Rotations { access, path: &path, live: live.as_ref(), held };
        let (next, batch) = self.advance(&rotations, position, limit.bytes())?;
        if batch.has_cut_a_line {
            let size = Size::AtLeast(limit.bytes() + 1);
            access.scope.refuse_size(&format!("the end of a line of {path}"), size, limit);
        }
        // The live file is held too, as it may be rotated before the old one is finished.
        if let Some(live) = &live {
            self.hold(access, &path, &live.allowed);
        }

        let scope = &access.scope;
        Ok(Lines {
            bytes: batch.lines,
            next,
            has_more: batch.unread > 0 && scope.time_left() > scope.limits.timeout / 2,
            size_bytes: live.map_or(0.0, |live| live.size as f64),
            unread_bytes: batch.unread as f64,
        })
    }

    /// Gives the next lines, with the position after them. Late ones in the previous file come first.
    fn advance(
        &self,
        rotations: &Rotations,
        position: &Position,
        most: usize,
    ) -> Result<(Position, Batch), AccessError> {
        let &Rotations { access, path, live, .. } = rotations;
        let offset = position.offset;
        let (mark, saved) = mark::parse(&position.mark);
        let previous = saved.and_then(|left| Some((left, rotations.find_previous(&left)?)));
        if let (Some(mark), Some((left, file))) = (&mark, &previous) {
            self.hold(access, path, &file.allowed);
            let late = file.read(Start::at(left.offset, &left.mark), false, most)?;
            if late.end > left.offset {
                let left = Previous { offset: late.end, mark: late.mark };
                let next = Position { offset, mark: mark::to_text(mark, Some(left)) };
                // The guest is to ask again, as the marked file has not been looked at.
                return Ok((next, Batch { unread: late.unread.max(1), ..late }));
            }
        }

        let (file, batch) = self.read_on(rotations, offset, mark, saved, most)?;
        self.hold(access, path, &file);
        let is_left = |mark: &Mark| {
            mark.inode != batch.mark.inode && live.is_none_or(|live| live.inode != mark.inode)
        };
        let just_left = mark.filter(is_left).map(|mark| Previous { offset, mark });
        // While the log is empty, the previous file is remembered even if it is gone, so that its
        // compressed copy is not taken for new lines.
        let previous = just_left.or(saved.filter(|_| previous.is_some() || batch.end == 0));
        Ok((Position { offset: batch.end, mark: mark::to_text(&batch.mark, previous) }, batch))
    }

    /// Finds the file that the mark was made in, or the one after it, and gives its next lines.
    fn read_on(
        &self,
        rotations: &Rotations,
        offset: u64,
        mark: Option<Mark>,
        previous: Option<Previous>,
        most: usize,
    ) -> Result<(Arc<Allowed>, Batch), AccessError> {
        let &Rotations { access, path, live, .. } = rotations;
        let read_live = |start| {
            let live = live.ok_or(AccessError::NotFound)?;
            Ok((live.allowed.clone(), live.read(start, false, most)?))
        };
        let live_size = live.map_or(0, |live| live.size);
        let read_rotated = |file: &LogFile, start: Start| {
            let batch = file.read(start, live_size > 0, most)?;
            // After any progress the guest is to ask again, as another rotated file may follow.
            let unread = (batch.unread + live_size).max((batch.end > start.offset).into());
            Ok((file.allowed.clone(), Batch { unread, ..batch }))
        };
        let Some(mark) = mark else {
            // An offset alone is taken at its word, unless the log is shorter.
            return read_live(match live.filter(|live| live.size >= offset) {
                Some(live) => {
                    Start { offset, checksum: live.checksum(offset)?, is_within_line: false }
                }
                None => Start::default(),
            });
        };
        let start = Start::at(offset, &mark);
        let next_zipped =
            |old, after| rotations.find_next_zipped(old, after, previous, &self.unzipped);

        if let Some(live) = live
            && live.has_read_part(offset, &mark)?
            // Tools such as rsync put a new file in the old one's place, with the same start.
            && (live.inode == mark.inode || (offset > 0 && rotations.is_deleted(&mark)))
        {
            // With nothing read, only a copy tells that it has been filled and truncated since.
            let may_be_truncated = offset == 0 && live.modified != mark.modified;
            let find_copy =
                || next_zipped(None, mark.modified).or_else(|| rotations.find_next(None, &mark));
            return match may_be_truncated.then(find_copy).flatten() {
                Some(copy) => read_rotated(&copy, Start::default()),
                None => read_live(start),
            };
        }

        let old = rotations.find_marked(offset, &mark);
        let zipped =
            old.is_none().then(|| rotations.find_zipped(offset, &mark, &self.unzipped)).flatten();
        let finished = old.as_ref().or(zipped.as_ref());
        let mut idle = None;
        if let Some(old) = finished {
            let (file, batch) = read_rotated(old, start)?;
            if batch.end > offset || batch.unread > live_size {
                return Ok((file, batch));
            }
            // Holding a deleted file would keep its space on the disk.
            if !old.is_deleted {
                self.hold(access, path, &file);
                // A writer goes on in the renamed file until it is told to open the new one.
                idle = Some((file, batch)).filter(|_| live.is_some() && live_size == 0);
            }
        }
        // When the last line that has been read was written, if that is known.
        let read_until = match finished {
            Some(old) => Some(old.modified.max(modified(&old.allowed.stat))),
            None => (offset == 0).then_some(mark.modified),
        };
        // Of several rotated files, it is the older that are compressed.
        let next = read_until.and_then(|after| next_zipped(finished, after));
        match (next.or_else(|| rotations.find_next(old.as_ref(), &mark)), idle) {
            (Some(next), _) => read_rotated(&next, Start::default()),
            (None, Some(idle)) => Ok(idle),
            (None, None) => read_live(Start::default()),
        }
    }

    /// Those that are still granted.
    fn held_files(&self, access: &Access, path: &str) -> Vec<Arc<Allowed>> {
        let of_path = (path.to_owned(), 0)..=(path.to_owned(), u64::MAX);
        let mut files: Vec<_> =
            self.held.lock().range(of_path).map(|(_, held)| held.file.clone()).collect();
        files.retain(|file| {
            access
                .avoid_hung_mounts(file.resolved())
                .and_then(|()| access.check_again(file))
                .is_ok()
        });
        files
    }

    /// Without a descriptor to spare, a renamed file is still found by its inode.
    fn hold(&self, access: &Access, path: &str, file: &Arc<Allowed>) {
        // Whatever is held is read as text.
        if file.resolved().ends_with(".gz") {
            return;
        }
        let key = (path.into(), file.stat.st_ino);
        let mut held = self.held.lock();
        if let Some(known) = held.get_mut(&key) {
            known.was_used = true;
        } else if held.len() < access.scope.limits.open_files
            && let Some(_place) = descriptors::BUDGET.kept.take(1)
        {
            held.insert(key, Held { file: file.clone(), was_used: true, _place });
        }
    }

    pub(super) fn note_progress(&self, path: &str, lines: &Lines) {
        let mut behind = self.behind.lock();
        if lines.has_more || lines.unread_bytes == 0.0 {
            behind.remove(path);
        } else if behind.len() < MAX_WARNINGS {
            behind.insert(path.into(), lines.unread_bytes);
        }
    }

    /// Returns a warning for each log that the guest is behind in, and lets go of the files that it
    /// is done with. Before a report, it could still go back to the position that it last saved.
    pub fn end_report(&self, scheduled: bool) -> Vec<String> {
        if scheduled {
            self.held.lock().retain(|_, held| std::mem::take(&mut held.was_used));
            self.unzipped.forget_unused();
        }
        let warn = |(path, bytes): (String, f64)| {
            let unread = ByteSize(bytes as u64);
            format!("{path}: {unread} are left for the next call; if that lasts, raise `timeout`")
        };
        std::mem::take(&mut *self.behind.lock()).into_iter().map(warn).collect()
    }
}

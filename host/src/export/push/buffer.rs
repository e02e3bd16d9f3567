//! The requests that a store has yet to take, oldest first.
//!
//! Each is a file, `NUMBER-SAMPLES.request`, which is there whole or not at all, and is removed
//! when the store has answered for good. So no position needs recording, and a killed process
//! leaves nothing to repair.

mod queue;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use bytes::Bytes;
use parking_lot::Mutex;
use queue::Queue;
pub use queue::{Entry, Load};
use rustix::io::Errno;

use super::protocol::Request;
use super::stored::Stored;
use crate::sys::disk;
use crate::sys::disk::checksummed::{self, Unusable};

const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct Buffer {
    directory: PathBuf,
    next_number: AtomicU64,
    queue: Mutex<Queue>,
    /// Taken to remove an entry or to write one again, so that no file outlives its entry. The
    /// queue's own lock is never held over a file call.
    changing: Mutex<()>,
}

pub struct Added {
    pub dropped_samples: u64,
    pub written: io::Result<()>,
}

pub enum Unread {
    ForNow(String),
    /// The request is no longer in the queue.
    ForGood(String),
}

fn entry_at(path: &Path) -> Option<Entry> {
    let (number, samples) = path.file_stem()?.to_str()?.split_once('-')?;
    let number = number.parse::<i64>().ok()?;
    let samples = samples.parse::<u32>().ok()?;
    Some(Entry::new(number as u64, samples.into(), fs::metadata(path).ok()?.len()))
}

pub fn has_requests(directory: &Path) -> bool {
    disk::list(directory, "request").is_ok_and(|files| !files.is_empty())
}

impl Buffer {
    pub fn open(directory: PathBuf) -> Self {
        let list = |extension| {
            disk::list(&directory, extension).unwrap_or_else(|error| {
                let directory = directory.display();
                tracing::warn!(
                    "cannot list {directory}: {error}; make it this user's, and restart"
                );
                Vec::new()
            })
        };
        for unfinished in list("tmp") {
            let _ = fs::remove_file(unfinished);
        }
        // From the clock, so that no file is overwritten even if it could not be listed.
        let mut next_number = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let mut queue = Queue::default();
        for entry in list("request").iter().filter_map(|path| entry_at(path)) {
            next_number = next_number.max(entry.number + 1);
            queue.push(entry);
        }
        Self {
            directory,
            next_number: next_number.into(),
            queue: queue.into(),
            changing: ().into(),
        }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn load(&self) -> Load {
        self.queue.lock().load()
    }

    /// Only one thread may call this at a time, or requests could be queued out of order.
    pub fn add(&self, request: Request, limit_bytes: u64) -> Added {
        let (entry, written) =
            self.write(self.next_number.fetch_add(1, Ordering::Relaxed), request);
        if written.is_ok() {
            self.write_held();
        }

        let _changing = self.changing.lock();
        let mut queue = self.queue.lock();
        queue.push(entry);
        let excess: Vec<_> = std::iter::from_fn(|| queue.remove_excess(limit_bytes)).collect();
        drop(queue);
        excess.iter().for_each(|entry| self.remove_file(entry));
        Added { dropped_samples: excess.iter().map(|entry| entry.samples).sum(), written }
    }

    /// The entry holds the request itself if the write fails.
    fn write(&self, number: u64, request: Request) -> (Entry, io::Result<()>) {
        let file_bytes = checksummed::HEADER_BYTES + request.body.len() as u64;
        let mut entry = Entry::new(number, request.samples, file_bytes);
        let written = self.write_file(&entry, &request);
        entry.held = written.is_err().then(|| request.into());
        (entry, written)
    }

    fn write_file(&self, entry: &Entry, request: &Request) -> io::Result<()> {
        Stored::Request.write(&self.path(entry), request.protocol, &request.body)
    }

    /// Tries again to write the requests that are only in memory. Returns how many samples still
    /// are.
    pub fn write_held(&self) -> u64 {
        let _changing = self.changing.lock();
        let held = self.queue.lock().held();
        let mut unwritten = 0;
        for (index, mut entry) in held {
            match entry.held.take().map(|request| self.write_file(&entry, &request)) {
                Some(Ok(())) => self.queue.lock().replace(index, entry),
                _ => unwritten += entry.samples,
            }
        }
        unwritten
    }

    /// The oldest request. [`Self::keep`], [`Self::keep_only`] or [`Self::settle`] must follow.
    pub fn lend(&self) -> Option<Entry> {
        let mut queue = self.queue.lock();
        let oldest = queue.oldest();
        queue.is_lent = oldest.is_some();
        oldest
    }

    /// The lent request is to be sent again.
    pub fn keep(&self) {
        self.queue.lock().is_lent = false;
    }

    /// Of the lent request, only these samples are to be sent again.
    pub fn keep_only(&self, rest: Request) {
        let _changing = self.changing.lock();
        let Some(whole) = self.queue.lock().oldest() else { return };
        let (entry, written) = self.write(whole.number, rest);
        // To send some samples twice is better than to have the others only in memory.
        if written.is_ok() || whole.held.is_some() {
            // A converted rest may count as many samples, and has then replaced the file.
            if entry.samples != whole.samples {
                self.remove_file(&whole);
            }
            self.queue.lock().replace(0, entry);
        }
        self.keep();
    }

    /// The lent request is done with.
    pub fn settle(&self) {
        if let Some(entry) = self.forget() {
            self.remove_file(&entry);
        }
    }

    fn forget(&self) -> Option<Entry> {
        let _changing = self.changing.lock();
        let mut queue = self.queue.lock();
        queue.is_lent = false;
        queue.remove(0)
    }

    pub fn read(&self, lent: &Entry) -> Result<Request, Unread> {
        if let Some(request) = &lent.held {
            return Ok(Request::clone(request));
        }
        let path = self.path(lent);
        let file = disk::read_regular(&path, MAX_FILE_BYTES).map(Bytes::from).map_err(|error| {
            let why = format!("cannot read {}: {error}", path.display());
            if let Some(Errno::MFILE | Errno::NFILE | Errno::NOMEM) = Errno::from_io_error(&error) {
                return Unread::ForNow(why);
            }
            // The file stays for the next start, when its mode or its disk may have been mended.
            self.forget();
            Unread::ForGood(why)
        })?;
        let (protocol, body) = Stored::Request.contents(&file).map_err(|why| {
            match why {
                Unusable::Damaged => self.settle(),
                Unusable::Newer => drop(self.forget()),
            }
            Unread::ForGood(format!("cannot use {}, which {why}", path.display()))
        })?;
        Ok(Request { protocol, samples: lent.samples, body: file.slice_ref(body) })
    }

    fn path(&self, entry: &Entry) -> PathBuf {
        self.directory.join(format!("{:020}-{}.request", entry.number, entry.samples))
    }

    fn remove_file(&self, entry: &Entry) {
        // At worst it is sent again after a restart.
        let _ = fs::remove_file(self.path(entry));
    }
}

#[cfg(test)]
mod tests;

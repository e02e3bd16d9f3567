//! The requests that a store has yet to take, oldest first.
//!
//! Each is a file, `NUMBER-SAMPLES.request`, which is there whole or not at all, and is removed
//! when the store has answered for good. So no position needs recording, and a killed process
//! leaves nothing to repair. Beside them, `series` lists the series last sampled.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use bytes::Bytes;
use parking_lot::Mutex;
use rustix::io::Errno;

use super::series::SeriesList;
use super::wire::Request;
use crate::disk;
use crate::disk::sealed::{self, Unusable};

/// It holds the request's body.
const REQUEST: sealed::Format = sealed::Format { magic: b"GBXWRITE", version: 1 };
/// It holds a [`SeriesList`], compressed with Snappy.
const SERIES: sealed::Format = sealed::Format { magic: b"GBXSERIE", version: 1 };
pub const SERIES_FILE: &str = "series";
const MAX_FILE_BYTES: u64 = 1 << 30;
/// A file takes whole blocks, and counting them bounds the number of files too.
const BLOCK_BYTES: u64 = 4096;
/// Of requests that could not be written.
const MAX_HELD_BYTES: u64 = 8 << 20;

pub struct Buffer {
    directory: PathBuf,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    entries: VecDeque<Entry>,
    /// Whether the first is being sent, and so may not be dropped.
    is_lent: bool,
    next_number: u64,
    load: Load,
}

#[derive(Clone, Copy, Default)]
pub struct Load {
    pub samples: u64,
    pub bytes: u64,
    held_bytes: u64,
}

#[derive(Clone)]
pub struct Entry {
    number: u64,
    pub samples: u64,
    bytes: u64,
    /// The body, if the disk would not take it. A full disk is just when metrics are wanted.
    held: Option<Bytes>,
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

impl Entry {
    fn new(number: u64, samples: u64, file_bytes: u64) -> Self {
        Self { number, samples, bytes: file_bytes.next_multiple_of(BLOCK_BYTES), held: None }
    }

    fn found_at(path: &Path) -> Option<Self> {
        let (number, samples) = path.file_stem()?.to_str()?.split_once('-')?;
        let (number, samples) = (number.parse::<i64>().ok()?, samples.parse::<u32>().ok()?);
        Some(Self::new(number as u64, samples.into(), fs::metadata(path).ok()?.len()))
    }

    fn held_bytes(&self) -> u64 {
        if self.held.is_some() { self.bytes } else { 0 }
    }
}

impl Queue {
    fn push(&mut self, entry: Entry) {
        self.load.samples += entry.samples;
        self.load.bytes += entry.bytes;
        self.load.held_bytes += entry.held_bytes();
        self.next_number = self.next_number.max(entry.number + 1);
        self.entries.push_back(entry);
    }

    fn remove(&mut self, index: usize) -> Option<Entry> {
        let entry = self.entries.remove(index)?;
        self.load.samples -= entry.samples;
        self.load.bytes -= entry.bytes;
        self.load.held_bytes -= entry.held_bytes();
        Some(entry)
    }

    /// The oldest of those that are over a limit. The newest always stays.
    fn remove_excess(&mut self, limit_bytes: u64) -> Option<Entry> {
        let mut droppable = usize::from(self.is_lent)..self.entries.len().saturating_sub(1);
        let index = if self.load.bytes > limit_bytes {
            droppable.next()
        } else if self.load.held_bytes > MAX_HELD_BYTES {
            droppable.find(|&index| self.entries[index].held.is_some())
        } else {
            None
        };
        self.remove(index?)
    }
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
        let next_number = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let mut queue = Queue { next_number, ..Queue::default() };
        list("request")
            .iter()
            .filter_map(|path| Entry::found_at(path))
            .for_each(|it| queue.push(it));
        Self { directory, queue: queue.into() }
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    pub fn load(&self) -> Load {
        self.queue.lock().load
    }

    /// For one caller at a time.
    pub fn add(&self, Request { samples, body }: Request, limit_bytes: u64) -> Added {
        let number = self.queue.lock().next_number;
        let mut entry = Entry::new(number, samples, sealed::HEADER_BYTES + body.len() as u64);
        let written = REQUEST.write(&self.path(&entry), &body);
        entry.held = written.is_err().then_some(body);

        let mut queue = self.queue.lock();
        queue.push(entry);
        let excess: Vec<_> = std::iter::from_fn(|| queue.remove_excess(limit_bytes)).collect();
        drop(queue);
        excess.iter().for_each(|entry| self.remove_file(entry));
        Added { dropped_samples: excess.iter().map(|entry| entry.samples).sum(), written }
    }

    /// The oldest request. [`Self::keep`] or [`Self::settle`] must follow.
    pub fn lend(&self) -> Option<Entry> {
        let mut queue = self.queue.lock();
        queue.is_lent = !queue.entries.is_empty();
        queue.entries.front().cloned()
    }

    /// The lent request is to be sent again.
    pub fn keep(&self) {
        self.queue.lock().is_lent = false;
    }

    /// The lent request is done with.
    pub fn settle(&self) {
        if let Some(entry) = self.forget() {
            self.remove_file(&entry);
        }
    }

    fn forget(&self) -> Option<Entry> {
        let mut queue = self.queue.lock();
        queue.is_lent = false;
        queue.remove(0)
    }

    pub fn body(&self, lent: &Entry) -> Result<Bytes, Unread> {
        if let Some(body) = &lent.held {
            return Ok(body.clone());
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
        REQUEST.contents(&file).map(|body| file.slice_ref(body)).map_err(|why| {
            match why {
                Unusable::Damaged => self.settle(),
                Unusable::Newer => drop(self.forget()),
            }
            Unread::ForGood(format!("cannot use {}, which {why}", path.display()))
        })
    }

    fn path(&self, entry: &Entry) -> PathBuf {
        self.directory.join(format!("{:020}-{}.request", entry.number, entry.samples))
    }

    fn remove_file(&self, entry: &Entry) {
        // At worst it is sent again after a restart.
        let _ = fs::remove_file(self.path(entry));
    }

    /// Without them, series that ended while the daemon was down would get no stale marker.
    pub fn last_series(&self) -> Option<SeriesList> {
        let file = disk::read_regular(&self.directory.join(SERIES_FILE), MAX_FILE_BYTES).ok()?;
        snap::raw::Decoder::new().decompress_vec(SERIES.contents(&file).ok()?).ok().map(SeriesList)
    }

    pub fn set_last_series(&self, series: &SeriesList) -> io::Result<()> {
        let compressed = snap::raw::Encoder::new().compress_vec(&series.0)?;
        SERIES.write(&self.directory.join(SERIES_FILE), &compressed)
    }
}

#[cfg(test)]
mod tests;

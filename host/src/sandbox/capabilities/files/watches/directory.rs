//! One followed directory: its signals, and the last readings of its files.

use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicUsize;
use std::time::{Instant, UNIX_EPOCH};

use super::super::{Files, read};
use super::MAX_FILES;
use super::signals::{NoDescriptor, Signal};
use crate::sandbox::bindings::files::{LastReading, RemovedDirectory, Watch};
use crate::sandbox::scope::SizeLimit;
use crate::sys::quota::Lease;

/// About what a directory or a reading takes of memory, besides its text.
pub const OVERHEAD_BYTES: usize = 256;

/// What is read of every directory, and how.
pub struct Reader {
    /// The instance that last set the watch lends its grants, and the kernel files that it keeps open.
    pub files: Files,
    pub root: String,
    signals: Vec<String>,
    others: Vec<String>,
}

impl Reader {
    pub fn new(files: Files, watch: &Watch) -> Self {
        let (signals, others) = (watch.signals.clone(), watch.files.clone());
        Self { files, root: watch.root.clone(), signals, others }
    }

    pub fn reads_as(&self, other: &Self) -> bool {
        self.root == other.root && self.signals == other.signals && self.others == other.others
    }

    /// Whether the call that set the watch is past its time.
    pub fn is_out_of_time(&self) -> bool {
        self.files.access.scope.time_left().is_zero()
    }

    pub fn whole(&self, path: &str) -> String {
        [&self.root, path].concat()
    }

    /// The inode of the directory that is at this path now.
    pub fn inode_of(&self, path: &str) -> Option<u64> {
        let found = self.files.access.check_quietly(&self.whole(path))?;
        found.file_type().is_dir().then_some(found.stat.st_ino)
    }

    fn read(&self, path: &str, budget: &AtomicUsize) -> Option<Vec<u8>> {
        read::read(&self.files.access, &self.files.kept, path, budget).ok()
    }
}

/// What kept a directory from being followed in full.
#[derive(Clone, Copy)]
pub enum Shortage {
    Descriptors,
    InotifyWatches,
    Directories,
    Memory,
}

/// No two directories of a watch have the same one.
pub type Serial = u64;

/// What `epoll` gives for one signal of a directory.
fn token(serial: Serial, signal: usize) -> u64 {
    serial * MAX_FILES as u64 + signal as u64
}

pub fn split_token(token: u64) -> (Serial, usize) {
    (token / MAX_FILES as u64, (token % MAX_FILES as u64) as usize)
}

fn unix_seconds() -> f64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

pub struct Directory {
    serial: Serial,
    pub path: String,
    pub inode: u64,
    /// When it was seen to appear, by both clocks.
    pub appeared: Option<(Instant, f64)>,
    /// It is false for one that is only a parent.
    pub is_read: bool,
    more_files: Vec<String>,
    /// One for each of the watch's signals, once they have been looked for.
    signals: Vec<Option<Signal>>,
    /// The revision of the grants under which they were last looked for.
    revision: Option<u64>,
    readings: Vec<LastReading>,
    memory: Lease,
}

impl Directory {
    pub fn new(
        serial: Serial,
        path: &str,
        inode: u64,
        appeared: Option<Instant>,
        memory: Lease,
    ) -> Self {
        Self {
            serial,
            path: path.into(),
            inode,
            appeared: appeared.map(|at| (at, unix_seconds())),
            is_read: appeared.is_some(),
            more_files: Vec::new(),
            signals: Vec::new(),
            revision: None,
            readings: Vec::new(),
            memory,
        }
    }

    /// The plugin has named it as one to read.
    pub fn follow(
        &mut self,
        more_files: &[String],
        reader: &Reader,
        epoll: &OwnedFd,
    ) -> Result<(), Shortage> {
        self.is_read = true;
        if self.more_files != more_files {
            let dropped = std::mem::take(&mut self.more_files);
            self.readings.retain(|reading| !dropped.contains(&reading.file));
            self.make_room(more_files.iter().map(|path| path.len() + OVERHEAD_BYTES).sum())?;
            self.more_files = more_files.into();
        }
        match self.revision == Some(reader.files.access.scope.revision()) {
            true => Ok(()),
            false => self.listen(reader, epoll),
        }
    }

    pub fn stop_reading(&mut self) {
        (self.is_read, self.signals, self.revision, self.readings) = Default::default();
    }

    pub fn signal(&mut self, index: usize) -> Option<&mut Signal> {
        self.signals.get_mut(index)?.as_mut()
    }

    /// Opens the signals that are not open. A file may come later than its directory, as those of a
    /// cgroup's controller do.
    pub fn listen(&mut self, reader: &Reader, epoll: &OwnedFd) -> Result<(), Shortage> {
        let access = &reader.files.access;
        let revision = access.scope.revision();
        if self.revision.take() != Some(revision) {
            self.signals = reader.signals.iter().map(|_| None).collect();
        }
        let slots = self.signals.iter_mut().zip(&reader.signals).enumerate();
        for (index, (slot, pattern)) in slots.filter(|(_, (slot, _))| slot.is_none()) {
            let opened = Signal::open(access, &pattern.replace("{}", &self.path));
            *slot = opened.map_err(|NoDescriptor| Shortage::Descriptors)?;
            if let Some(signal) = slot {
                signal.listen(epoll, token(self.serial, index));
            }
        }
        self.revision = Some(revision);
        Ok(())
    }

    /// Reads all of its files. The removal of a cgroup may be microseconds away, so whatever can wait
    /// comes after the reads.
    pub fn read(&mut self, reader: &Reader) -> Result<(), Shortage> {
        let access = &reader.files.access;
        if self.revision.is_some_and(|revision| revision != access.scope.revision()) {
            self.signals.clear();
        }
        self.signals.resize_with(reader.signals.len(), || None);
        let budget = AtomicUsize::new(SizeLimit::of_batch(&access.scope.limits).bytes());
        let read_path = |pattern: &String| reader.read(&pattern.replace("{}", &self.path), &budget);
        let mut contents = Vec::new();
        for (slot, pattern) in self.signals.iter_mut().zip(&reader.signals) {
            let bytes = slot.as_ref().map_or_else(|| read_path(pattern), Signal::read);
            // A file that is gone would signal without end.
            slot.take_if(|_| bytes.is_none());
            contents.push(bytes);
        }
        contents.extend(reader.others.iter().map(read_path));
        contents.extend(self.more_files.iter().map(|path| reader.read(path, &budget)));

        // What was read by its path may be of a successor.
        if reader.inode_of(&self.path).is_some_and(|inode| inode != self.inode) {
            return Ok(());
        }
        let read_at = unix_seconds();
        let files = reader.signals.iter().chain(&reader.others).chain(&self.more_files);
        let newer = files.zip(contents).filter_map(|(file, bytes)| {
            Some(LastReading { file: file.clone(), bytes: bytes?, read_at })
        });
        let newer: Vec<_> = newer.collect();
        self.readings.retain(|older| newer.iter().all(|reading| reading.file != older.file));
        self.make_room(newer.iter().map(bytes_of).sum())?;
        self.readings.extend(newer);
        Ok(())
    }

    /// Sees to it that its lease covers what it holds, and this much more.
    fn make_room(&mut self, more: usize) -> Result<(), Shortage> {
        let paths = self.more_files.iter().chain([&self.path]);
        let held = paths.map(|path| path.len() + OVERHEAD_BYTES).sum::<usize>()
            + self.readings.iter().map(bytes_of).sum::<usize>();
        let lacking = (held + more).saturating_sub(self.memory.amount());
        self.memory.grow(lacking).then_some(()).ok_or(Shortage::Memory)
    }

    /// What the plugin is told of its removal, with the memory that this takes.
    pub fn into_removed(self, reader: &Reader) -> (RemovedDirectory, Lease) {
        // An open file of `/proc/PID/net` would keep that whole network namespace in being.
        for reading in &self.readings {
            reader.files.kept.close(&reading.file.replace("{}", &self.path));
        }
        let removed = RemovedDirectory {
            path: self.path,
            inode: self.inode,
            appeared_at: self.appeared.map(|(_, at)| at),
            removed_at: unix_seconds(),
            readings: self.readings,
        };
        (removed, self.memory)
    }
}

fn bytes_of(reading: &LastReading) -> usize {
    reading.file.len() + reading.bytes.len() + OVERHEAD_BYTES
}

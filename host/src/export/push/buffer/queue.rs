//! What a buffer holds, as it is known in memory.

use std::collections::VecDeque;

use crate::export::push::protocol::Request;

/// A file takes whole blocks, and counting them bounds the number of files too.
pub const BLOCK_BYTES: u64 = 4096;
/// Requests that could not be written may take this much memory.
const MAX_HELD_BYTES: u64 = 8 << 20;

#[derive(Default)]
pub struct Queue {
    entries: VecDeque<Entry>,
    /// Whether the first is being sent, and so may not be dropped.
    pub is_lent: bool,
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
    pub(super) number: u64,
    pub samples: u64,
    bytes: u64,
    /// The request, if the disk would not take it. A full disk is just when metrics are wanted.
    pub(super) held: Option<Box<Request>>,
}

impl Entry {
    pub(super) fn new(number: u64, samples: u64, file_bytes: u64) -> Self {
        Self { number, samples, bytes: file_bytes.next_multiple_of(BLOCK_BYTES), held: None }
    }

    fn held_bytes(&self) -> u64 {
        if self.held.is_some() { self.bytes } else { 0 }
    }
}

impl Queue {
    pub fn load(&self) -> Load {
        self.load
    }

    pub fn oldest(&self) -> Option<Entry> {
        self.entries.front().cloned()
    }

    /// The entries that are only in memory, with their indexes.
    pub fn held(&self) -> Vec<(usize, Entry)> {
        if self.load.held_bytes == 0 {
            return Vec::new();
        }
        let held = self.entries.iter().enumerate().filter(|(_, entry)| entry.held.is_some());
        held.map(|(index, entry)| (index, entry.clone())).collect()
    }

    pub fn push(&mut self, entry: Entry) {
        self.insert(self.entries.len(), entry);
    }

    pub fn replace(&mut self, index: usize, entry: Entry) {
        if self.remove(index).is_some() {
            self.insert(index, entry);
        }
    }

    fn insert(&mut self, index: usize, entry: Entry) {
        self.load.samples += entry.samples;
        self.load.bytes += entry.bytes;
        self.load.held_bytes += entry.held_bytes();
        self.entries.insert(index, entry);
    }

    pub fn remove(&mut self, index: usize) -> Option<Entry> {
        let entry = self.entries.remove(index)?;
        self.load.samples -= entry.samples;
        self.load.bytes -= entry.bytes;
        self.load.held_bytes -= entry.held_bytes();
        Some(entry)
    }

    /// The oldest of those that are over a limit. The newest always stays.
    pub fn remove_excess(&mut self, limit_bytes: u64) -> Option<Entry> {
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

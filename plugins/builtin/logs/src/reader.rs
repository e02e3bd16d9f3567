//! Reads on at one path, which the host follows through its rotations.

use gaugebox_sdk::host::{self, ErrorKind};
use gaugebox_sdk::logs::{self, Position};
use serde::{Deserialize, Serialize};

use crate::config::Begin;
use crate::file::{File, Fingerprint};

/// How long a log that is gone is still asked for late lines, and keeps its totals for a return.
pub const LINGER_SECONDS: f64 = 600.0;
/// Asking the clock costs about as much as searching a line.
const BYTES_BETWEEN_CLOCK_READINGS: usize = 8 << 10;

#[derive(Deserialize, Serialize)]
pub struct Reader {
    pub path: String,
    /// The label `path` of its lines. It differs from the path once that is a rotation's.
    pub label: String,
    /// It began in a file that was rotated already, whose lines are too old for a gauge.
    pub is_in_archive: bool,
    /// The file that was last seen at the path.
    pub current: Option<Fingerprint>,
    /// Files whose lines the host gives to this reader, or has given, and that no other may read.
    pub former: Vec<Fingerprint>,
    /// Since when it has had neither a file at its path nor a line, in seconds since 1970.
    pub idle_since: Option<f64>,
    position: Position,
    /// The next line began before the reader did.
    skips_a_line: bool,
    /// The length and checksum of what was counted of the next batch before a call's time ran out.
    counted: Option<(usize, u32)>,
}

/// How a reader's turn ended.
pub struct Turn {
    pub has_more: bool,
    pub unread_bytes: f64,
    pub is_cut_short: bool,
}

impl Reader {
    pub fn new(path: &str, label: &str, file: &File, begin: Begin) -> Self {
        // The last byte ends a line or is in a half-written one. Either way that line is skipped.
        let skips_a_line = begin == Begin::End && file.size > 0;
        let offset = if skips_a_line { file.size - 1 } else { 0 };
        Self {
            path: path.into(),
            label: label.into(),
            is_in_archive: label != path,
            current: Some(Fingerprint::of(file)),
            former: Vec::new(),
            idle_since: None,
            position: Position { offset, mark: String::new() },
            skips_a_line,
            counted: None,
        }
    }

    /// Whether the host has marked a file for it, from which it will follow rotations.
    pub fn has_begun(&self) -> bool {
        !self.position.mark.is_empty()
    }

    /// Whether the host may yet have lines for it, though nothing is at its path.
    pub fn lingers(&self, now: f64) -> bool {
        self.idle_since.is_none_or(|since| now - since < LINGER_SECONDS)
            || self.former.iter().any(|known| known.is_presumed)
    }

    /// Gives `on_line` the lines of one batch, or those that it can until `deadline`. `expected` is
    /// what the survey found at the path.
    pub fn take_turn(
        &mut self,
        expected: Option<&File>,
        deadline: f64,
        mut on_line: impl FnMut(&[u8]),
    ) -> Result<Turn, host::Error> {
        let ended = |unread_bytes| Turn { has_more: false, unread_bytes, is_cut_short: false };
        let batch = match logs::read_batch(&self.path, &self.position) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(ended(0.0)),
            batch => batch?,
        };
        // After a rotation in this very call, the lines may be another reader's. The next survey
        // will tell.
        if batch.next != self.position && !self.has_at_its_path(expected) {
            return Ok(ended(batch.unread_bytes + batch.bytes.len() as f64));
        }

        let bytes = &batch.bytes;
        let is_start = |&(length, checksum): &(usize, u32)| {
            bytes.get(..length).map(crc32fast::hash) == Some(checksum)
        };
        let mut done = self.counted.take_if(|counted| is_start(counted)).map_or(0, |(end, _)| end);
        let mut next_reading = done + BYTES_BETWEEN_CLOCK_READINGS;
        while let Some(length) = memchr::memchr(b'\n', &bytes[done..]) {
            // `counted` is still set if late lines of a rotated file have come before its batch.
            if done >= next_reading && self.counted.is_none() {
                if host::monotonic_seconds() > deadline {
                    self.counted = Some((done, crc32fast::hash(&bytes[..done])));
                    let unread_bytes = batch.unread_bytes + (bytes.len() - done) as f64;
                    return Ok(Turn { is_cut_short: true, ..ended(unread_bytes) });
                }
                next_reading = done + BYTES_BETWEEN_CLOCK_READINGS;
            }
            if !std::mem::take(&mut self.skips_a_line) {
                on_line(&bytes[done..done + length]);
            }
            done += length + 1;
        }
        if batch.next.offset != self.position.offset {
            self.counted = None;
        }
        // The half-written line is gone with the file's truncation.
        self.skips_a_line &= batch.next.offset >= self.position.offset;
        // While the host is in a rotated file, all of the one at the path is unread.
        let is_in_current = batch.next.offset > 0 && batch.unread_bytes < batch.size_bytes;
        if let Some(current) = &mut self.current {
            current.is_begun |= is_in_current;
        }
        self.position = batch.next;
        Ok(Turn { has_more: batch.has_more, ..ended(batch.unread_bytes) })
    }

    fn has_at_its_path(&self, expected: Option<&File>) -> bool {
        match expected {
            Some(file) => file.is_still_at(&self.path),
            None => host::stat_many(&[&self.path])[0].is_err(),
        }
    }
}

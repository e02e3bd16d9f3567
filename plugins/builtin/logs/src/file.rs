//! How a file is known again under another name.

use gaugebox_sdk::host::{self, FileInfo};
use serde::{Deserialize, Serialize};

/// Saved fingerprints depend on it.
const HEAD_BYTES: u32 = 1024;
/// A survey in the midst of a rotation can miss the renamed file, or the copy.
const CALLS_TO_TURN_UP: u8 = 3;
/// How long a file is remembered whose directory is missing, or could not be listed.
const UNSURE_SECONDS: f64 = 24.0 * 3600.0;
/// How gzip, compress, zstd, xz, lz4 and zip begin.
const COMPRESSED: [&[u8]; 6] = [
    b"\x1f\x8b",
    b"\x1f\x9d",
    b"\x28\xb5\x2f\xfd",
    b"\xfd7zXZ",
    b"\x04\x22\x4d\x18",
    b"PK\x03\x04",
];

/// A device and an inode.
pub type FileId = (u64, u64);

/// A file as this call found it.
pub struct File {
    pub id: FileId,
    pub head: Vec<u8>,
    pub size: u64,
    pub modified: f64,
}

impl File {
    pub fn look(path: &str, info: &FileInfo) -> Result<Self, host::Error> {
        let part = host::read_part(path, 0, HEAD_BYTES)?;
        let id = (part.device, part.inode);
        Ok(Self { id, head: part.bytes, size: part.size_bytes as u64, modified: info.modified })
    }

    /// Whether it has been neither moved away from `path` nor truncated since it was looked at. An
    /// empty one must be empty still, as a copy of it could not be known by its fingerprint.
    pub fn is_still_at(&self, path: &str) -> bool {
        host::read_part(path, 0, HEAD_BYTES).is_ok_and(|part| {
            let starts_alike =
                part.bytes.starts_with(&self.head) && part.bytes.is_empty() == self.head.is_empty();
            (part.device, part.inode) == self.id && starts_alike
        })
    }

    pub fn is_compressed(&self) -> bool {
        let is_bzip2 = self.head.starts_with(b"BZh") && self.head.get(4..10) == Some(b"1AY&SY");
        is_bzip2 || COMPRESSED.iter().any(|start| self.head.starts_with(start))
    }

    /// Whether it may be a whole or a partial copy of `log`, which may have changed since.
    pub fn may_be_copy_of(&self, log: &Self, log_path: &str) -> bool {
        let fits =
            || host::read_part(log_path, 0, 0).is_ok_and(|now| now.size_bytes as u64 >= self.size);
        log.head.starts_with(&self.head) && (fits() || !log.is_still_at(log_path))
    }

    /// Whether it was written after `log` was, as no rotation of that log would be.
    pub fn outlives(&self, log: &Self) -> bool {
        log.size > 0 && self.modified > log.modified
    }
}

/// A file as it was last seen. The inode alone would not do, as a new file may get it.
#[derive(Deserialize, Serialize)]
pub struct Fingerprint {
    pub id: FileId,
    head_length: usize,
    head_checksum: u32,
    /// Only its name says that it is a rotation.
    pub is_presumed: bool,
    /// Some of it has been read, so the host can tell its copy, and will finish that.
    pub is_begun: bool,
    /// In seconds since 1970.
    missing_since: Option<f64>,
    missed_calls: u8,
}

impl Fingerprint {
    pub fn of(file: &File) -> Self {
        Self {
            id: file.id,
            head_length: file.head.len(),
            head_checksum: crc32fast::hash(&file.head),
            is_presumed: false,
            is_begun: false,
            missing_since: None,
            missed_calls: 0,
        }
    }

    /// The file has been seen again, and may have grown.
    pub fn update(&mut self, file: &File) {
        *self = Self { is_presumed: self.is_presumed, is_begun: self.is_begun, ..Self::of(file) };
    }

    /// The file was not found. Returns whether to remember it still.
    pub fn miss(&mut self, now: f64, is_sure: bool) -> bool {
        let since = *self.missing_since.get_or_insert(now);
        self.missed_calls = self.missed_calls.min(CALLS_TO_TURN_UP) + 1;
        self.missed_calls <= CALLS_TO_TURN_UP || (!is_sure && now - since < UNSURE_SECONDS)
    }

    pub fn is_missing(&self) -> bool {
        self.missing_since.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.head_length == 0
    }

    pub fn is_start_of(&self, file: &File) -> bool {
        file.head.get(..self.head_length).map(crc32fast::hash) == Some(self.head_checksum)
    }
}

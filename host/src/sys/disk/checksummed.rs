//! Files that say what they are, and show when they are damaged: eight bytes of magic, a format
//! version, a CRC-32 of the contents, and the contents. Both numbers are little-endian `u32`s.

use std::io;
use std::path::Path;

use super::Durability;

pub const HEADER_BYTES: u64 = 16;

pub struct Format {
    pub magic: &'static [u8; 8],
    pub version: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("is damaged")]
    Damaged,
    #[error("a newer gaugebox wrote")]
    Newer,
}

impl Format {
    pub fn contents<'a>(&self, file: &'a [u8]) -> Result<&'a [u8], Unusable> {
        let after_magic = file.strip_prefix(self.magic).and_then(<[u8]>::split_first_chunk);
        let (version, rest) = after_magic.ok_or(Unusable::Damaged)?;
        match (u32::from_le_bytes(*version), rest.split_first_chunk()) {
            (version, _) if version > self.version => Err(Unusable::Newer),
            (1.., Some((sum, bytes))) if u32::from_le_bytes(*sum) == crc32fast::hash(bytes) => {
                Ok(bytes)
            }
            _ => Err(Unusable::Damaged),
        }
    }

    pub fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        self.write_to_outlast(Durability::Crash, path, contents)
    }

    pub fn write_to_outlast(
        &self,
        durability: Durability,
        path: &Path,
        contents: &[u8],
    ) -> io::Result<()> {
        let sum = crc32fast::hash(contents);
        let header = [&self.magic[..], &self.version.to_le_bytes(), &sum.to_le_bytes()].concat();
        super::replace(path, &[&header, contents], durability)
    }
}

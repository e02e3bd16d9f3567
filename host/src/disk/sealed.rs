//! Files that say what they are, and show when they are damaged: eight bytes of magic, a format
//! version, a CRC-32 of the contents, and the contents. Both numbers are little-endian `u32`s.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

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

    /// Through `NAME.tmp`, so that a killed process leaves the old file or the new one.
    pub fn write(&self, path: &Path, contents: &[u8]) -> io::Result<()> {
        let temporary = path.with_added_extension("tmp");
        let mut file = File::create(&temporary).or_else(|_| {
            // Someone may have cleared the directory away.
            path.parent().map(crate::disk::data_dir::create_private).transpose()?;
            File::create(&temporary)
        })?;
        let sum = crc32fast::hash(contents);
        let header = [&self.magic[..], &self.version.to_le_bytes(), &sum.to_le_bytes()];
        let written = file.write_all(&header.concat()).and_then(|()| file.write_all(contents));
        written.and_then(|()| fs::rename(&temporary, path)).inspect_err(|_| {
            // On a full disk, half a file would take the room that others need.
            let _ = fs::remove_file(&temporary);
        })
    }
}

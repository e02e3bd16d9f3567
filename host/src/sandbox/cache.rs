//! Compiled plugins on disk. An entry is wasmtime's native code, then a CRC-32 of it.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::SystemTime;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::data_dir;

/// Past this, the entries that were loaded longest ago are removed.
const MAX_BYTES: u64 = 512 << 20;
/// The CRC-32 of any bytes followed by their own little-endian CRC-32.
const CRC_RESIDUE: u32 = 0x2144_df1c;

pub struct Cache {
    directory: PathBuf,
    engine: Engine,
    /// Differs between versions of wasmtime, settings and processors.
    engine_key: u64,
}

impl Cache {
    pub fn new(directory: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        Self { directory, engine: engine.clone(), engine_key: hasher.finish() }
    }

    /// An entry that is damaged, or that another user could have written, counts as missing.
    pub fn load(&self, sha256: &str) -> Option<Component> {
        let file = File::open(self.path(sha256)).ok()?;
        if !data_dir::is_ours_alone(&file.metadata().ok()?) || checksum(&file).ok()? != CRC_RESIDUE
        {
            return None;
        }
        // Only the order of eviction depends on this.
        let _ = file.set_modified(SystemTime::now());
        let same_file = format!("/proc/self/fd/{}", file.as_raw_fd());
        #[allow(unsafe_code)]
        // SAFETY: this is native code, which must be what `store` wrote and must not change while
        // mapped. Only this user can write the file, its checksum holds, and entries are replaced
        // by renaming, never in place.
        unsafe { Component::deserialize_file(&self.engine, same_file) }.ok()
    }

    pub fn store(&self, sha256: &str, code: &[u8]) -> io::Result<()> {
        data_dir::create_private(&self.directory)?;
        self.make_room(code.len() as u64)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(code)?;
        file.write_all(&crc32fast::hash(code).to_le_bytes())?;
        file.persist(self.path(sha256))?;
        Ok(())
    }

    fn path(&self, sha256: &str) -> PathBuf {
        self.directory.join(format!("{sha256}-{:016x}.cwasm", self.engine_key))
    }

    fn make_room(&self, mut total: u64) -> io::Result<()> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut entries: Vec<_> = fs::read_dir(&self.directory)?.filter_map(describe).collect();
        entries.sort();
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > MAX_BYTES {
                // Another gaugebox may have removed it first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn checksum(mut file: &File) -> io::Result<u32> {
    let (mut hasher, mut buffer) = (crc32fast::Hasher::new(), [0; 32 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.finalize()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

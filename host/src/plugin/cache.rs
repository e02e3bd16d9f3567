//! Compiled plugins on disk, and the refusals of those that cost too much to compile.
//!
//! An entry ends in a CRC-32 of its name and contents, so none can pass for another plugin's.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};
use wasmtime::Engine;

use super::WIT;
use super::code::Code;
use super::compile::CompileLimits;
use crate::sys::disk::data_dir;

/// Past this, the entries that were loaded longest ago are removed.
const MAX_BYTES: u64 = 512 << 20;
/// The CRC-32 of any bytes followed by their own little-endian CRC-32.
const CRC_RESIDUE: u32 = 0x2144_df1c;
/// Covers what gaugebox does to a plugin before wasmtime gets it, so that a change there counts
/// even under the same version number. As a constant, it brings none of that into memory.
const PREPARATION: u64 = fnv1a(&[
    super::wrap::ADAPTER,
    include_bytes!("compile.rs"),
    include_bytes!("footprint.rs"),
    include_bytes!("outline.rs"),
    include_bytes!("wrap.rs"),
]);

pub struct Cache {
    directory: PathBuf,
    engine: Engine,
    /// Differs between versions of gaugebox and wasmtime, settings and processors.
    key: u64,
}

impl Cache {
    pub fn new(directory: PathBuf, engine: &Engine) -> Self {
        let mut hasher = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut hasher);
        (env!("CARGO_PKG_VERSION"), WIT, PREPARATION).hash(&mut hasher);
        Self { directory, engine: engine.clone(), key: hasher.finish() }
    }

    pub fn load(&self, sha256: &str) -> Option<Code> {
        let file = self.open(&self.code_name(sha256))?;
        let same_file = format!("/proc/self/fd/{}", file.as_raw_fd());
        #[allow(unsafe_code)]
        // SAFETY: this is native code, which must be what `store` wrote and must not change while
        // mapped. Only this user can write the file, its checksum holds, and entries are replaced
        // by renaming, never in place.
        unsafe { Code::from_file(&self.engine, same_file.as_ref()) }.ok()
    }

    pub fn store(&self, sha256: &str, code: &[u8]) -> io::Result<()> {
        self.write(&self.code_name(sha256), code)
    }

    pub fn refusal(&self, sha256: &str, limits: CompileLimits) -> Option<String> {
        let mut file = self.open(&self.refusal_name(sha256, limits))?;
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        String::from_utf8(bytes.split_last_chunk::<4>()?.0.into()).ok()
    }

    pub fn store_refusal(&self, sha256: &str, limits: CompileLimits, why: &str) -> io::Result<()> {
        self.write(&self.refusal_name(sha256, limits), why.as_bytes())
    }

    fn code_name(&self, sha256: &str) -> String {
        format!("{sha256}-{:016x}.cwasm", self.key)
    }

    fn refusal_name(&self, sha256: &str, limits: CompileLimits) -> String {
        let CompileLimits { memory_bytes, cpu_seconds } = limits;
        format!("{sha256}-{:016x}-{memory_bytes}-{cpu_seconds}.refused", self.key)
    }

    /// An entry that is damaged, or that another user could have written, counts as missing.
    fn open(&self, name: &str) -> Option<File> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOFOLLOW;
        let file =
            File::from(rustix::fs::open(self.directory.join(name), flags, Mode::empty()).ok()?);
        let is_trusted = file
            .metadata()
            .is_ok_and(|metadata| metadata.is_file() && data_dir::is_ours_alone(&metadata));
        if !is_trusted || checksum(name.as_bytes().chain(&file)).ok()? != CRC_RESIDUE {
            return None;
        }
        // Only the order of eviction depends on this.
        let _ = file.set_modified(SystemTime::now());
        Some(file)
    }

    fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        data_dir::create_private(&self.directory)?;
        self.make_room(contents.len() as u64)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.directory)?;
        file.write_all(contents)?;
        file.write_all(&checksum(name.as_bytes().chain(contents))?.to_le_bytes())?;
        file.persist(self.directory.join(name))?;
        Ok(())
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

/// The 64-bit FNV-1a hash. No hasher of the standard library runs at compile time.
const fn fnv1a(mut parts: &[&[u8]]) -> u64 {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    while let [part, later_parts @ ..] = parts {
        let mut bytes = *part;
        while let [byte, later_bytes @ ..] = bytes {
            hash = (hash ^ *byte as u64).wrapping_mul(0x0100_0000_01b3);
            bytes = later_bytes;
        }
        parts = later_parts;
    }
    hash
}

fn checksum(mut bytes: impl Read) -> io::Result<u32> {
    let mut hasher = crc32fast::Hasher::new();
    let mut buffer = [0; 32 << 10];
    loop {
        match bytes.read(&mut buffer)? {
            0 => return Ok(hasher.finalize()),
            length => hasher.update(&buffer[..length]),
        }
    }
}

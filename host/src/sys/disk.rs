//! The host's own files: listing, reading and replacing them, and noticing changes.

pub mod checksummed;
pub mod data_dir;
pub mod followed;
pub mod log;
pub mod published;
pub mod settling;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// It changes whenever a file does, or the link that leads to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Stamp {
    device: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::metadata(path)?;
        Ok(Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        })
    }
}

/// The files with this extension, in name order. A missing directory has none.
pub fn list(directory: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = Vec::new();
    for entry in entries {
        let name = entry?.file_name();
        if is_listed(&name, extension) {
            paths.push(directory.join(name));
        }
    }
    paths.sort();
    Ok(paths)
}

/// Whether [`list`] gives a file of this name. Dot-names are editors' and Kubernetes's own.
pub fn is_listed(name: &OsStr, extension: &str) -> bool {
    Path::new(name).extension().is_some_and(|found| found == extension)
        && !name.as_encoded_bytes().starts_with(b".")
}

/// Reads a file whole, without waiting on a FIFO or filling memory.
pub fn read_regular(path: &Path, max_bytes: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"));
    }
    let mut bytes = Vec::new();
    if metadata.len() <= max_bytes {
        bytes.reserve_exact(metadata.len() as usize);
        file.take(max_bytes + 1).read_to_end(&mut bytes)?;
    }
    if metadata.len().max(bytes.len() as u64) > max_bytes {
        let why = format!("it is over the limit of {}", bytesize::ByteSize(max_bytes));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, why));
    }
    Ok(bytes)
}

/// A file that the config names. The error is for the operator.
pub fn read_configured(path: &Path, max_bytes: u64) -> Result<Vec<u8>, String> {
    read_regular(path, max_bytes).map_err(|error| {
        format!("cannot read {}: {error}; make it a file that gaugebox may read", path.display())
    })
}

/// What a write outlasts as soon as it has returned.
#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// The end of the process. It waits for no disk.
    Crash,
    PowerCut,
}

/// Writes through `NAME.tmp`, so that a killed process leaves the old file or the new one.
pub fn replace(path: &Path, parts: &[&[u8]], durability: Durability) -> io::Result<()> {
    let temporary = path.with_added_extension("tmp");
    let mut file = File::create(&temporary).or_else(|_| {
        // Someone may have cleared the directory away.
        path.parent().map(data_dir::create_private).transpose()?;
        File::create(&temporary)
    })?;
    let mut write = || {
        // It is opened first, so that only a fault of the disk can fail once the file is replaced.
        let directory = path.parent().filter(|_| durability == Durability::PowerCut);
        let directory = directory.map(File::open).transpose()?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        if durability == Durability::PowerCut {
            file.sync_data()?;
        }
        fs::rename(&temporary, path)?;
        directory.map_or(Ok(()), |directory| directory.sync_all())
    };
    write().inspect_err(|_| {
        // On a full disk, half a file would take the room that others need.
        let _ = fs::remove_file(&temporary);
    })
}

/// Makes a file and its name safe from a power cut.
pub fn flush(path: &Path) -> io::Result<()> {
    path.ancestors().take(2).try_for_each(|path| File::open(path)?.sync_all())
}

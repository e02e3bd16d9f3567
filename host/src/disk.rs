//! The host's own files: listing them, reading them and noticing changes.

pub mod data_dir;
pub mod followed;
pub mod sealed;
pub mod settling;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

/// Changes whenever a file does, or the link that leads to it.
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

/// The files with this extension, in name order. Dot-names are editors' and Kubernetes's own. A
/// missing directory has none.
pub fn list(directory: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(directory) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = Vec::new();
    for entry in entries {
        let name = PathBuf::from(entry?.file_name());
        if name.extension().is_some_and(|it| it == extension)
            && !name.to_string_lossy().starts_with('.')
        {
            paths.push(directory.join(name));
        }
    }
    paths.sort();
    Ok(paths)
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

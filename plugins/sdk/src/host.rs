//! What the host offers. Paths are absolute, and each must be granted in the source's `allow.read`.

use std::fmt;

use crate::wit::host::IoError;
pub use crate::wit::host::{DirEntry, DiskUsage, FileInfo};

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::testing::imports;

#[cfg(target_arch = "wasm32")]
pub(crate) mod imports {
    pub use crate::wit::host::*;

    pub fn now() -> std::time::Duration {
        std::time::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    pub fn monotonic() -> std::time::Duration {
        static ORIGIN: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
        ORIGIN.get_or_init(std::time::Instant::now).elapsed()
    }
}

/// Why the host could not do what was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// It does not exist, is gone, or this kernel does not offer it.
    NotFound,
    /// Outside the grants, or refused by the system.
    Denied,
    /// Over one of the host's size limits.
    TooLarge,
    /// No answer in time, as from a hung mount.
    TimedOut,
    /// No connection could be made, or it broke.
    Unreachable,
    /// Anything else.
    Other,
}

/// A failed call to the host. Its text names the path or URL, and the cause.
#[derive(Clone, Debug)]
pub struct Error {
    subject: String,
    cause: IoError,
}

impl Error {
    pub(crate) fn new(subject: &str, cause: IoError) -> Self {
        Self { subject: subject.into(), cause }
    }

    /// The cause, to match on.
    pub fn kind(&self) -> ErrorKind {
        match self.cause {
            IoError::NotFound => ErrorKind::NotFound,
            IoError::Denied(_) => ErrorKind::Denied,
            IoError::TooLarge => ErrorKind::TooLarge,
            IoError::TimedOut => ErrorKind::TimedOut,
            IoError::Unreachable(_) => ErrorKind::Unreachable,
            IoError::Other(_) => ErrorKind::Other,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match &self.cause {
            IoError::NotFound => "not found",
            IoError::TooLarge => "over a size limit, which `gaugebox status` names",
            IoError::TimedOut => "no answer in time",
            IoError::Denied(why) | IoError::Unreachable(why) | IoError::Other(why) => why,
        };
        write!(f, "{}: {cause}", self.subject)
    }
}

impl std::error::Error for Error {}

/// Reads a whole file as text. U+FFFD stands in for bytes that are not UTF-8.
pub fn read(path: &str) -> Result<String, Error> {
    read_many(&[path]).remove(0)
}

/// Reads many files as text in one call, which is far cheaper than one call each. Gives one result
/// a path.
pub fn read_many(paths: &[impl AsRef<str>]) -> Vec<Result<String, Error>> {
    let text = |bytes| {
        String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    };
    batch(paths, imports::read_files).map(|bytes| bytes.map(text)).collect()
}

/// Reads a whole file as it is.
pub fn read_bytes(path: &str) -> Result<Vec<u8>, Error> {
    imports::read_files(&[path]).remove(0).map_err(|cause| Error::new(path, cause))
}

/// Describes many files or directories in one call. Gives one result a path.
pub fn stat_many(paths: &[impl AsRef<str>]) -> Vec<Result<FileInfo, Error>> {
    batch(paths, imports::stat_files).collect()
}

/// Lists, in name order, those entries of a directory that are granted or lead to granted files.
pub fn list_dir(path: &str) -> Result<Vec<DirEntry>, Error> {
    imports::list_dir(path).map_err(|cause| Error::new(path, cause))
}

/// Measures the file system that holds `mount_point`.
pub fn disk_usage(mount_point: &str) -> Result<DiskUsage, Error> {
    imports::get_disk_usage(mount_point).map_err(|cause| Error::new(mount_point, cause))
}

/// The size of a memory page, in bytes.
pub fn page_size() -> u32 {
    imports::page_size()
}

/// Seconds since 1970. This clock can be set back, so measure rates with [`monotonic_seconds`].
pub fn unix_seconds() -> f64 {
    imports::now().as_secs_f64()
}

/// Seconds on a clock that only runs forward. Readings compare only within one instance.
pub fn monotonic_seconds() -> f64 {
    imports::monotonic().as_secs_f64()
}

fn batch<T>(
    paths: &[impl AsRef<str>],
    call: fn(&[&str]) -> Vec<Result<T, IoError>>,
) -> impl Iterator<Item = Result<T, Error>> {
    let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
    let results = call(&paths).into_iter().zip(paths);
    results.map(|(result, path)| result.map_err(|cause| Error::new(path, cause)))
}

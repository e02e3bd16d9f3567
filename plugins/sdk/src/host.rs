//! What the host offers. Paths are absolute, and each must be granted in the source's `allow.read`.

use std::time::Duration;
use std::{fmt, io};

pub use crate::wit::files::FilePart;
use crate::wit::host::IoError;
pub use crate::wit::host::{DirEntry, DiskUsage, FileInfo};
pub use crate::wit::kernel::ClockStatus;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::testing::imports;

#[cfg(target_arch = "wasm32")]
pub(crate) mod imports {
    pub use crate::wit::{files::*, host::*, kernel::*, schedule::*, streams::*, tasks::*, tls::*};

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

/// A failed call to the host. Its text names the path, URL or address, and the cause.
#[derive(Clone, Debug)]
pub struct Error {
    subject: String,
    cause: IoError,
}

impl Error {
    pub(crate) fn new(subject: &str, cause: IoError) -> Self {
        Self { subject: subject.into(), cause }
    }

    /// Errors end up in logs and on `/v1/sources`, and a user or a query may be secret.
    pub(crate) fn without_secrets(url: &str, cause: IoError) -> Self {
        let url = url.split('?').next().unwrap_or(url);
        let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
        let authority = rest.split('/').next().unwrap_or(rest);
        let subject = [scheme, &rest[authority.rfind('@').map_or(0, |at| at + 1)..]].concat();
        Self { subject, cause }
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

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        let kind = match error.kind() {
            ErrorKind::NotFound => io::ErrorKind::NotFound,
            ErrorKind::Denied => io::ErrorKind::PermissionDenied,
            ErrorKind::TimedOut => io::ErrorKind::TimedOut,
            ErrorKind::Unreachable => io::ErrorKind::NotConnected,
            ErrorKind::TooLarge | ErrorKind::Other => io::ErrorKind::Other,
        };
        Self::new(kind, error)
    }
}

/// Reads a whole file as text. U+FFFD stands in for bytes that are not UTF-8.
pub fn read(path: &str) -> Result<String, Error> {
    read_many(&[path]).remove(0)
}

/// Reads many files as text in one call, which is far cheaper than one call each. Gives one result
/// a path.
pub fn read_many(paths: &[impl AsRef<str>]) -> Vec<Result<String, Error>> {
    batch(paths, imports::read_files).map(|bytes| bytes.map(into_text)).collect()
}

/// Reads a whole file as it is.
pub fn read_bytes(path: &str) -> Result<Vec<u8>, Error> {
    imports::read_files(&[path]).remove(0).map_err(|cause| Error::new(path, cause))
}

/// Reads part of a file of any size. It gives fewer than `most_bytes` only at the end of the file.
pub fn read_part(path: &str, offset: u64, most_bytes: u32) -> Result<FilePart, Error> {
    imports::read_part(path, offset, most_bytes).map_err(|cause| Error::new(path, cause))
}

/// What a symbolic link says. Only the link need be granted, and not what it leads to.
pub fn read_link(path: &str) -> Result<String, Error> {
    read_links(&[path]).remove(0)
}

/// Reads many symbolic links in one call. Gives one result a path.
pub fn read_links(paths: &[impl AsRef<str>]) -> Vec<Result<String, Error>> {
    batch(paths, imports::read_links).collect()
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

/// Measures many file systems in one call. Gives one result a mount point.
pub fn disk_usages(mount_points: &[impl AsRef<str>]) -> Vec<Result<DiskUsage, Error>> {
    batch(mount_points, imports::get_disk_usages).collect()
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

/// How the kernel's clock is being kept right. It needs `allow.kernel = ["clock"]`.
pub fn clock_status() -> Result<ClockStatus, Error> {
    imports::get_clock_status().map_err(|cause| Error::new("the kernel's clock", cause))
}

/// The `timeout-ms` that leaves the choice to the host.
pub(crate) const DEFAULT_TIMEOUT: u32 = 0;

/// Never 0, which would be [`DEFAULT_TIMEOUT`].
pub(crate) fn timeout_ms(timeout: Duration) -> u32 {
    timeout.as_millis().clamp(1, u32::MAX.into()) as u32
}

pub(crate) fn into_text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

fn batch<T>(
    paths: &[impl AsRef<str>],
    call: fn(&[&str]) -> Vec<Result<T, IoError>>,
) -> impl Iterator<Item = Result<T, Error>> {
    let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
    let results = call(&paths).into_iter().zip(paths);
    results.map(|(result, path)| result.map_err(|cause| Error::new(path, cause)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::FakeHost;

    #[test]
    fn a_part_is_short_only_at_the_end_of_the_file() {
        FakeHost::new().write("/data", "abcdef");
        let part = |offset| read_part("/data", offset, 4).unwrap();
        assert_eq!([1, 4, u64::MAX].map(|offset| part(offset).bytes), [&b"bcde"[..], b"ef", b""]);
        assert_eq!(part(1).size_bytes, 6.0);
    }

    #[test]
    fn each_link_of_a_batch_has_its_own_result() {
        FakeHost::new().link("/proc/1/fd/3", "socket:[7]");
        let links = read_links(&["/proc/1/fd/3", "/proc/1/fd/4"]);
        assert_eq!(links[0].as_deref().unwrap(), "socket:[7]");
        assert_eq!(links[1].as_ref().unwrap_err().to_string(), "/proc/1/fd/4: not found");
        assert_eq!(list_dir("/proc/1/fd").unwrap()[0].name, "3");
    }

    #[test]
    fn each_mount_of_a_batch_has_its_own_result() {
        let fake = FakeHost::new();
        let usage = DiskUsage {
            size_bytes: 9.0,
            free_bytes: 5.0,
            available_bytes: 4.0,
            inodes: 3.0,
            free_inodes: 2.0,
        };
        fake.mount("/data", usage);
        fake.fail("/hung", ErrorKind::TimedOut);
        let usages = disk_usages(&["/hung", "/data"]);
        assert_eq!(usages[0].as_ref().unwrap_err().to_string(), "/hung: no answer in time");
        assert_eq!(usages[1].as_ref().unwrap().size_bytes, 9.0);
    }

    #[test]
    fn the_clock_has_the_status_that_was_set() {
        let fake = FakeHost::new();
        assert_eq!(clock_status().unwrap_err().kind(), ErrorKind::Denied);
        fake.set_clock_status(ClockStatus { tick_seconds: 0.01, ..ClockStatus::default() });
        assert_eq!(clock_status().unwrap().tick_seconds, 0.01);
    }
}

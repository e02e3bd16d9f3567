//! Attributes in sysfs: a value to a file, in directories that must be found first.

mod readings;
mod series;

use gaugebox_sdk::host::{self, DirEntry, Error, ErrorKind};
use kernel_files::Problems;
pub use readings::Readings;
pub use series::{Labels, Pace, Series, labels, leading_number};

use crate::files::Lease;

/// An attribute that has no value just now, such as the speed of a link that is down or a dead
/// sensor, fails with whatever error its driver chose.
pub fn has_no_value(read: &Result<String, Error>) -> bool {
    read.as_ref().is_err_and(|error| error.kind() == ErrorKind::Other)
}

/// Reads attributes, without their newlines. One that has no value is empty.
pub fn read(paths: &[impl AsRef<str>]) -> Vec<Result<String, Error>> {
    let mut reads = if paths.is_empty() { Vec::new() } else { host::read_many(paths) };
    for read in &mut reads {
        if has_no_value(read) {
            *read = Ok(String::new());
        } else if let Ok(text) = read {
            text.truncate(text.trim_ascii_end().len());
        }
    }
    reads
}

/// A directory's entries, which `lease` then covers.
pub fn list(directory: &str, lease: &mut Lease, problems: &mut Problems) -> Vec<DirEntry> {
    let listing = host::list_dir(directory);
    lease.mind(&listing);
    problems.note(listing).unwrap_or_default()
}

pub fn join(directory: &str, name: &str) -> String {
    [directory, name].join("/")
}

/// Where a link leads, given the directory that it really is in.
pub fn follow(link: &str, real_directory: &str) -> Option<String> {
    // Only WASI tells what a link says. The fake host has no links.
    let target = if cfg!(test) { None } else { std::fs::read_link(link).ok() }?;
    Some(resolve(real_directory, &target.to_string_lossy()))
}

fn resolve(directory: &str, target: &str) -> String {
    let mut path = String::from(if target.starts_with('/') { "" } else { directory });
    for segment in target.split('/') {
        match segment {
            "" | "." => {}
            ".." => path.truncate(path.rfind('/').unwrap_or(0)),
            name => path = join(&path, name),
        }
    }
    path
}

#[test]
fn links_resolve_from_their_directory_and_stop_at_the_root() {
    assert_eq!(resolve("/sys/class/hwmon", "../../devices/./a//b/"), "/sys/devices/a/b");
    assert_eq!(resolve("/sys/class/hwmon", "/sys/devices/a"), "/sys/devices/a");
    assert_eq!(resolve("/sys", "../../../a"), "/a");
}

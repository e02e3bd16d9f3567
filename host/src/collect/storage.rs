//! What a source keeps in the data directory's `state/`, so that it outlasts the process.

mod event_log;
mod finished_log;
mod flusher;
mod state_file;
mod stored_progress;
mod writer;

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

pub use finished_log::FinishedLog;
pub use flusher::Flusher;
pub use stored_progress::{NotLogged, StoredProgress};
pub use writer::Writer;

use crate::sys::disk::log;

/// This is far above what any limit lets a source write.
const MAX_FILE_BYTES: u64 = 16 << 30;

/// How a log on the disk stands to what is in memory.
#[derive(Clone, Copy, Default, PartialEq)]
enum LogFile {
    #[default]
    Absent,
    /// It is of this length, and can be added to.
    Current(u64),
    /// Something may be there, which has to be replaced or removed.
    Outdated,
}

fn read_if_there(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match crate::sys::disk::read_regular(path, MAX_FILE_BYTES) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}

fn remove_if_there(path: &Path) -> io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// A new name for a file that cannot be used, under which nothing overwrites it. It is the same
/// however often that file is met.
fn name_for_bad(path: &Path) -> io::Result<PathBuf> {
    let written = fs::metadata(path)?.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    Ok(path.with_added_extension(format!("{}.bad", written.as_nanos())))
}

/// What could be read of a log.
struct ReadLog<T> {
    records: Vec<T>,
    count: Option<u64>,
    /// What is wrong with it, and where the file is kept.
    fault: Option<String>,
}

fn read_log<T>(
    format: &log::Format,
    path: &Path,
    decode: impl Fn(&[u8]) -> Option<T>,
) -> io::Result<Option<ReadLog<T>>> {
    let Some(file) = read_if_there(path)? else { return Ok(None) };
    let mut read = ReadLog { records: Vec::new(), count: None, fault: None };
    let fault = match format.read(&file) {
        Err(log::NewerVersion) => Some("was written by a newer gaugebox"),
        Ok(contents) => {
            read.records = contents.records.iter().filter_map(|record| decode(record)).collect();
            read.count = contents.count;
            let is_damaged = contents.is_damaged || read.records.len() < contents.records.len();
            is_damaged.then_some("is damaged")
        }
    };
    if let Some(fault) = fault {
        // It keeps its own name too, until what is sound in it has been written again.
        let copy = name_for_bad(path)?;
        if !copy.exists() {
            fs::hard_link(path, &copy)?;
        }
        read.fault = Some(format!("{fault}; the file is kept as {}", copy.display()));
    }
    Ok(Some(read))
}

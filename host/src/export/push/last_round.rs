//! What a push knows of its last round of samples after a restart.
//!
//! The file `series` lists that round's series, so that those that end while the daemon is down get
//! stale markers. Its modification time is that round's, so that timestamps keep rising.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::protocol::SeriesList;
use crate::sys::disk::{self, checksummed};

pub const FILE: &str = "series";
/// It holds a [`SeriesList`], compressed with Snappy.
const FORMAT: checksummed::Format = checksummed::Format { magic: b"GBXSERIE", version: 1 };
const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct LastRound {
    path: PathBuf,
    series: SeriesList,
    is_written: bool,
}

impl LastRound {
    pub fn open(directory: &Path) -> Self {
        let path = directory.join(FILE);
        let series = read(&path);
        Self { path, is_written: series.is_some(), series: series.unwrap_or_default() }
    }

    pub fn series(&self) -> &SeriesList {
        &self.series
    }

    pub fn set_series(&mut self, series: SeriesList) {
        if series != self.series || !self.is_written {
            self.is_written = write(&self.path, &series).is_ok();
            self.series = series;
        }
    }

    pub fn milliseconds(&self) -> Option<u64> {
        let modified = fs::metadata(&self.path).and_then(|file| file.modified()).ok()?;
        Some(modified.duration_since(UNIX_EPOCH).ok()?.as_millis() as u64)
    }

    pub fn set_milliseconds(&mut self, milliseconds: u64) {
        let time = UNIX_EPOCH + Duration::from_millis(milliseconds);
        // If the file has been removed, the next round writes it again.
        self.is_written = self.is_written
            && File::open(&self.path).and_then(|file| file.set_modified(time)).is_ok();
    }
}

fn read(path: &Path) -> Option<SeriesList> {
    let file = disk::read_regular(path, MAX_FILE_BYTES).ok()?;
    let list = snap::raw::Decoder::new().decompress_vec(FORMAT.contents(&file).ok()?).ok()?;
    Some(SeriesList(list.into()))
}

fn write(path: &Path, series: &SeriesList) -> io::Result<()> {
    FORMAT.write(path, &snap::raw::Encoder::new().compress_vec(&series.0)?)
}

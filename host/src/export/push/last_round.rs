//! What a push knows of its last round of samples after a restart.
//!
//! The file `series` lists that round's series, so that those that end while the daemon is down get
//! stale markers. Its modification time is that round's, so that timestamps keep rising.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use super::protocol::SeriesList;
use super::stored::Stored;
use crate::config::PushProtocol;
use crate::sys::disk;

pub const FILE: &str = "series";
const MAX_FILE_BYTES: u64 = 1 << 30;

pub struct LastRound {
    path: PathBuf,
    protocol: PushProtocol,
    series: SeriesList,
    is_written: bool,
}

impl LastRound {
    pub fn open(directory: &Path) -> Self {
        let path = directory.join(FILE);
        let stored = read(&path);
        let is_written = stored.is_some();
        let (protocol, series) = stored.unwrap_or_default();
        Self { path, protocol, series, is_written }
    }

    /// The protocol that made the list of series, and alone can read it.
    pub fn protocol(&self) -> PushProtocol {
        self.protocol
    }

    pub fn series(&self) -> &SeriesList {
        &self.series
    }

    pub fn set_series(&mut self, protocol: PushProtocol, series: SeriesList) {
        if protocol != self.protocol || series != self.series || !self.is_written {
            self.is_written = write(&self.path, protocol, &series).is_ok();
            self.protocol = protocol;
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

fn read(path: &Path) -> Option<(PushProtocol, SeriesList)> {
    let file = disk::read_regular(path, MAX_FILE_BYTES).ok()?;
    let (protocol, contents) = Stored::Series.contents(&file).ok()?;
    let list = snap::raw::Decoder::new().decompress_vec(contents).ok()?;
    Some((protocol, SeriesList(list.into())))
}

fn write(path: &Path, protocol: PushProtocol, series: &SeriesList) -> io::Result<()> {
    Stored::Series.write(path, protocol, &snap::raw::Encoder::new().compress_vec(&series.0)?)
}

//! A source's finished records, in `SOURCE.finished`.
//!
//! A record of the log is one report's, in postcard's encoding: when it came in milliseconds since
//! 1970, its help, and its records. The log is written anew once half of it has expired.

use std::io;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::{LogFile, Writer, read_log, remove_if_there};
use crate::collect::finished::{FinishedRecords, FinishedReport};
use crate::model::report::{Report, StoredReport};
use crate::sys::disk::{Durability, log};

const FORMAT: log::Format = log::Format { magic: b"\xffGBXDONE", version: 1 };

type Stored = (u64, StoredReport);

pub struct FinishedLog {
    path: PathBuf,
    file: LogFile,
    /// How many of the reports that were ever added have been written.
    written: u64,
    /// How many series the file holds, expired or not.
    series: usize,
    /// The data directory's, when the file was last written.
    generation: u64,
}

impl FinishedLog {
    pub fn new(writer: &Writer, source: &str) -> Self {
        let path = writer.path(&format!("{source}.finished"));
        Self { path, file: LogFile::Absent, written: 0, series: 0, generation: writer.generation() }
    }

    /// Adds what the file holds to `records`. Returns a notice if any of it is lost.
    pub async fn load(&mut self, writer: &Writer, records: &mut FinishedRecords) -> Option<String> {
        let path = self.path.clone();
        let log = match writer.read(move || read_log(&FORMAT, &path, decode)).await.flatten() {
            Ok(log) => log?,
            Err(error) => {
                let path = self.path.display();
                return Some(format!("started without its finished records: {path}: {error}"));
            }
        };
        for (time, report) in log.records {
            records.add(report, time);
        }
        self.file = LogFile::Outdated;
        self.written = records.added();
        log.fault.map(|fault| format!("its log of finished records {fault}"))
    }

    /// Whether a restart would find all of `records`.
    pub fn has_all(&self, records: &FinishedRecords) -> bool {
        self.written == records.added() || records.newest_first().is_empty()
    }

    pub async fn save(
        &mut self,
        writer: &mut Writer,
        records: &FinishedRecords,
    ) -> Result<(), String> {
        if std::mem::replace(&mut self.generation, writer.generation()) != self.generation {
            self.file = LogFile::Absent;
            self.written = 0;
        }
        let served = records.newest_first();
        let is_current = match self.file {
            LogFile::Absent => served.is_empty(),
            LogFile::Current(_) => !served.is_empty() && self.has_all(records),
            LogFile::Outdated => false,
        };
        if is_current {
            return Ok(());
        }

        let served_series = count_series(served);
        let (count, length) = match self.file {
            LogFile::Current(length) if self.series < 2 * served_series => {
                ((records.added() - self.written) as usize, Some(length))
            }
            _ => (served.len(), None),
        };
        let reports = served.iter().take(count).rev();
        self.series = length.map_or(0, |_| self.series) + count_series(reports.clone());
        // Not encoded in `write`: its thread would keep the memory that a burst of records took.
        let encoded: io::Result<Vec<_>> = reports.map(encode).collect();
        let path = self.path.clone();
        let write = move || {
            let records = encoded?;
            Ok(match length {
                Some(length) => LogFile::Current(FORMAT.append(&path, length, &records, 0)?.0),
                None if records.is_empty() => remove_if_there(&path).map(|()| LogFile::Absent)?,
                None => LogFile::Current(FORMAT.create(&path, &records, 0, Durability::Crash)?),
            })
        };
        self.file = LogFile::Outdated;
        self.file = writer.run(write).await.map_err(|error| {
            let path = self.path.display();
            format!("cannot save finished records to {path}: {error}; a restart would lose them")
        })?;
        self.written = records.added();
        Ok(())
    }

    /// Makes the file safe from a power cut.
    pub async fn flush(&self, writer: &mut Writer) {
        if matches!(self.file, LogFile::Current(_)) {
            writer.flush(self.path.clone()).await;
        }
    }
}

fn count_series<'a>(reports: impl IntoIterator<Item = &'a FinishedReport>) -> usize {
    reports.into_iter().map(|finished| finished.part.report.layout.size.series).sum()
}

fn encode(finished: &FinishedReport) -> io::Result<Vec<u8>> {
    let millis = finished.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    let stored: Stored = (millis, finished.part.report.to_stored());
    postcard::to_stdvec(&stored).map_err(io::Error::other)
}

fn decode(record: &[u8]) -> Option<(SystemTime, Report)> {
    let (millis, report): Stored = postcard::from_bytes(record).ok()?;
    let report = Report::from_stored(report)?;
    Some((UNIX_EPOCH.checked_add(Duration::from_millis(millis))?, report))
}

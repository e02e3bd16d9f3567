//! The batches that a checkpoint does not count yet, in `SOURCE.PLUGIN.events`.
//!
//! A record is the number of a batch's first event and then its events, in postcard's encoding. The
//! log's count is the number of the next event, which tells how many a damaged log has lost.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::{LogFile, read_log};
use crate::collect::inbox::Batch;
use crate::collect::progress::{Checkpoint, Loss, NumberedBatch, Progress};
use crate::model::events::Event;
use crate::sys::disk::{Durability, log};
use crate::sys::quota::Quota;

const FORMAT: log::Format = log::Format { magic: b"\xffGBXEVNT", version: 1 };

pub struct Recovered {
    pub progress: Progress,
    pub file: LogFile,
    pub notice: Option<String>,
}

/// Takes up the events that `checkpoint` does not count. They count against `backlog`.
pub fn read(path: &Path, checkpoint: Checkpoint, backlog: &Arc<Quota>) -> io::Result<Recovered> {
    let decode = |record: &[u8]| postcard::from_bytes::<(u64, Vec<Event>)>(record).ok();
    let counted = checkpoint.events;
    let Some(log) = read_log(&FORMAT, path, decode)? else {
        let progress = Progress::new(checkpoint, Vec::new(), counted);
        return Ok(Recovered { progress, file: LogFile::Absent, notice: None });
    };

    let mut batches = Vec::new();
    let mut next_event = counted;
    let mut missing = 0;
    for (first_event, events) in log.records {
        let Some(gap) = first_event.checked_sub(next_event) else { continue };
        let batch = NumberedBatch { first_event, batch: Batch::recovered(events, backlog) };
        missing += gap;
        next_event = batch.end();
        batches.push(batch);
    }
    let end = log.count.unwrap_or(0).max(next_event);
    missing += end - next_event;

    let mut progress = Progress::new(checkpoint, batches, end);
    let notice = log.fault.map(|fault| format!("its log of events {fault}"));
    // In a sound log, a gap is a batch that was dropped and counted before.
    if let Some(why) = notice.clone().filter(|_| missing > 0) {
        progress.losses.push(Loss { events: missing, why });
    }
    Ok(Recovered { progress, file: LogFile::Outdated, notice })
}

/// Writes and flushes a new log, and returns its length.
pub fn create(path: &Path, batches: &[NumberedBatch], next_event: u64) -> io::Result<u64> {
    let records: Vec<_> = batches.iter().map(encode).collect::<Result<_, _>>()?;
    FORMAT.create(path, &records, next_event, Durability::PowerCut)
}

pub fn append(path: &Path, length: u64, batch: &NumberedBatch) -> io::Result<(u64, File)> {
    FORMAT.append(path, length, &[encode(batch)?], batch.end())
}

fn encode(numbered: &NumberedBatch) -> io::Result<Vec<u8>> {
    postcard::to_stdvec(&(numbered.first_event, &numbered.batch.events)).map_err(io::Error::other)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Batches of one, two and four events, from the number 10 on.
    fn log_file() -> Vec<u8> {
        let event = || Event { kind: "a".into(), labels: Vec::new(), fields: Vec::new() };
        let batches = [(10, 1), (11, 2), (13, 4)].map(|(first_event, count)| {
            let events = std::iter::repeat_with(event).take(count).collect();
            NumberedBatch { first_event, batch: Batch::recovered(events, &Quota::new(0)) }
        });
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        create(&path, &batches, 17).unwrap();
        fs::read(path).unwrap()
    }

    /// How many events are taken up and how many are said to be lost, and whether there is a
    /// notice.
    fn recover(file: &[u8], counted: u64) -> (usize, u64, bool) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        fs::write(&path, file).unwrap();
        let checkpoint = Checkpoint { state: None, events: counted };
        let Recovered { progress, notice, .. } = read(&path, checkpoint, &Quota::new(0)).unwrap();
        let kept = progress.batches().iter().map(|kept| kept.batch.events.len()).sum();
        (kept, progress.losses.iter().map(|loss| loss.events).sum(), notice.is_some())
    }

    #[test]
    fn only_what_the_checkpoint_does_not_count_is_taken_up() {
        let file = log_file();
        for (counted, kept) in [(0, 7), (10, 7), (11, 6), (13, 4), (17, 0), (99, 0)] {
            assert_eq!(recover(&file, counted), (kept, 0, false));
        }
    }

    #[test]
    fn damage_at_any_byte_costs_one_batch_at_most_and_is_counted() {
        let sound = log_file();
        for byte in 0..sound.len() {
            let mut file = sound.clone();
            file[byte] ^= 0x10;
            let (kept, lost, has_notice) = recover(&file, 10);
            assert!(has_notice && [0, 1, 2, 4].contains(&lost), "byte {byte}");
            assert_eq!(kept as u64 + lost, 7, "byte {byte}");
        }
    }

    #[test]
    fn a_cut_is_told_and_counted_as_long_as_the_head_is_left() {
        let file = log_file();
        for cut in 0..file.len() {
            let (kept, lost, has_notice) = recover(&file[..cut], 10);
            assert!(has_notice && [0, 1, 3].contains(&kept), "cut at {cut}");
            assert_eq!(kept as u64 + lost, if cut < 36 { 0 } else { 7 }, "cut at {cut}");
        }
    }
}

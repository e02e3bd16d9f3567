//! Files that grow by whole records, and in which damage costs only the records that it touches.
//!
//! A log is a head and then its records, each in a frame: eight bytes of magic, a CRC-32 of the
//! rest of the frame, the format's version, the length of the contents, and the contents. Those
//! three numbers are little-endian `u32`s. A reader that meets damage goes on at the next magic.
//!
//! The head holds two little-endian `u64`s: the length of the log, and a count that is the writer's
//! own. It is written after the records. So what a killed process wrote in part is no part of the
//! log, and a log that has been cut short shows it, even if the cut is between two records.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::{Durability, replace};

/// No UTF-8 text holds the first byte of a magic.
const HEAD_MAGIC: &[u8; 8] = b"\xffGBXHEAD";
const HEAD_BYTES: usize = 36;

pub struct Format {
    pub magic: &'static [u8; 8],
    pub version: u32,
}

#[derive(Debug, PartialEq)]
pub struct Contents<'a> {
    pub records: Vec<&'a [u8]>,
    /// The writer's count, unless the head is damaged.
    pub count: Option<u64>,
    pub is_damaged: bool,
}

#[derive(Debug, PartialEq)]
pub struct NewerVersion;

struct Frame<'a> {
    version: u32,
    contents: &'a [u8],
    after: &'a [u8],
}

impl<'a> Frame<'a> {
    /// The frame that `bytes` start with, if it is sound.
    fn read(magic: &[u8; 8], bytes: &'a [u8]) -> Option<Self> {
        let (sum, checked) = bytes.strip_prefix(magic)?.split_first_chunk()?;
        let (version, rest) = checked.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (contents, after) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        let actual_sum = crc32fast::hash(&checked[..checked.len() - after.len()]);
        let frame = Self { version: u32::from_le_bytes(*version), contents, after };
        (actual_sum == u32::from_le_bytes(*sum)).then_some(frame)
    }

    fn length_and_count(&self) -> Option<(usize, u64)> {
        let (length, count) = self.contents.split_first_chunk()?;
        Some((u64::from_le_bytes(*length) as usize, u64::from_le_bytes(*count.first_chunk()?)))
    }
}

impl Format {
    pub fn read<'a>(&self, file: &'a [u8]) -> Result<Contents<'a>, NewerVersion> {
        let head = Frame::read(HEAD_MAGIC, file);
        if head.as_ref().is_some_and(|head| head.version > self.version) {
            return Err(NewerVersion);
        }
        let (length, count) = head.and_then(|head| head.length_and_count()).unzip();
        let is_damaged = length.is_none_or(|length| length > file.len());
        let mut contents = Contents { records: Vec::new(), count, is_damaged };

        let end = length.map_or(file.len(), |length| length.min(file.len()));
        let mut rest = file.get(HEAD_BYTES..end).unwrap_or_default();
        while !rest.is_empty() {
            rest = match Frame::read(self.magic, rest) {
                Some(frame) if frame.version > self.version => return Err(NewerVersion),
                Some(frame) => {
                    contents.records.push(frame.contents);
                    frame.after
                }
                None => {
                    contents.is_damaged = true;
                    let next = memchr::memmem::find(&rest[1..], self.magic);
                    next.map_or(&[], |start| &rest[1 + start..])
                }
            };
        }
        Ok(contents)
    }

    /// Replaces any log that is there. Returns the length, which [`Self::append`] needs.
    pub fn create(
        &self,
        path: &Path,
        records: &[Vec<u8>],
        count: u64,
        durability: Durability,
    ) -> io::Result<u64> {
        let frames = self.frames(records)?;
        let length = (HEAD_BYTES + frames.len()) as u64;
        replace(path, &[&self.head(length, count)?, &frames], durability)?;
        Ok(length)
    }

    /// Returns the new length, and the file, which has yet to be flushed. It is opened each time,
    /// so that nothing is written to a log that someone has removed.
    pub fn append(
        &self,
        path: &Path,
        length: u64,
        records: &[Vec<u8>],
        count: u64,
    ) -> io::Result<(u64, File)> {
        let file = File::options().write(true).open(path)?;
        let frames = self.frames(records)?;
        let new_length = length + frames.len() as u64;
        file.write_all_at(&frames, length)?;
        file.write_all_at(&self.head(new_length, count)?, 0)?;
        Ok((new_length, file))
    }

    fn head(&self, length: u64, count: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.add_frame(
            &mut head,
            HEAD_MAGIC,
            [length, count].map(u64::to_le_bytes).as_flattened(),
        )?;
        Ok(head)
    }

    fn frames(&self, records: &[Vec<u8>]) -> io::Result<Vec<u8>> {
        let mut frames = Vec::new();
        records.iter().try_for_each(|record| self.add_frame(&mut frames, self.magic, record))?;
        Ok(frames)
    }

    fn add_frame(&self, out: &mut Vec<u8>, magic: &[u8; 8], contents: &[u8]) -> io::Result<()> {
        let length = u32::try_from(contents.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let numbers = [self.version, length].map(u32::to_le_bytes);
        let mut sum = crc32fast::Hasher::new();
        sum.update(numbers.as_flattened());
        sum.update(contents);
        for part in [magic, &sum.finalize().to_le_bytes()[..], numbers.as_flattened(), contents] {
            out.extend_from_slice(part);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::ops::Range;

    use super::*;

    const FORMAT: Format = Format { magic: b"\xffGBXTEST", version: 1 };
    const RECORDS: [&[u8]; 3] = [b"first", b"", b"the third"];
    /// Where each of the records is in the file, with its frame.
    const PLACES: [Range<usize>; 3] = [36..61, 61..81, 81..110];

    fn written(format: &Format) -> Vec<u8> {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("log");
        let records = RECORDS.map(Vec::from);
        let length = format.create(&path, &records[..1], 1, Durability::Crash).unwrap();
        assert_eq!(format.append(&path, length, &records[1..], 3).unwrap().0, 110);
        fs::read(path).unwrap()
    }

    fn records_where(is_whole: impl Fn(&Range<usize>) -> bool) -> Vec<&'static [u8]> {
        (0..3).filter(|&index| is_whole(&PLACES[index])).map(|index| RECORDS[index]).collect()
    }

    #[test]
    fn what_a_killed_writer_left_after_the_end_is_neither_read_nor_damage() {
        let mut file = written(&FORMAT);
        file.extend_from_within(36..70);
        let whole = Contents { records: RECORDS.into(), count: Some(3), is_damaged: false };
        assert_eq!(FORMAT.read(&file), Ok(whole));
    }

    #[test]
    fn a_cut_at_any_byte_shows_and_costs_only_what_is_after_it() {
        let file = written(&FORMAT);
        for cut in 0..file.len() {
            let records = records_where(|place| place.end <= cut);
            let count = (cut >= HEAD_BYTES).then_some(3);
            assert_eq!(
                FORMAT.read(&file[..cut]),
                Ok(Contents { records, count, is_damaged: true })
            );
        }
    }

    #[test]
    fn damage_to_any_bit_shows_and_costs_only_its_record() {
        let sound = written(&FORMAT);
        for (byte, bit) in (0..sound.len()).flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
            let mut file = sound.clone();
            file[byte] ^= 1 << bit;
            let records = records_where(|place| !place.contains(&byte));
            let count = (byte >= HEAD_BYTES).then_some(3);
            assert_eq!(FORMAT.read(&file), Ok(Contents { records, count, is_damaged: true }));
        }
    }

    #[test]
    fn a_newer_version_is_not_taken_for_damage() {
        assert_eq!(FORMAT.read(&written(&Format { version: 2, ..FORMAT })), Err(NewerVersion));
    }
}

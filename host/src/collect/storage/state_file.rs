//! A source's checkpoint, in `SOURCE.PLUGIN.state`.

use std::path::Path;
use std::{fs, io};

use bytes::Bytes;

use crate::collect::progress::Checkpoint;
use crate::sys::disk::Durability;
use crate::sys::disk::checksummed::{Format, Unusable};

/// The plugin's bytes, for a source that has never taken an event.
const PLAIN: Format = Format { magic: b"GBXSTATE", version: 1 };
/// How many events it has counted as a little-endian `u64`, and then the plugin's bytes.
const WITH_EVENTS: Format = Format { version: 2, ..PLAIN };

/// Also returns a notice of where an unusable file was put. An error means that the file may be
/// sound, and must not be overwritten.
pub fn read(path: &Path) -> io::Result<(Checkpoint, Option<String>)> {
    let Some(file) = super::read_if_there(path)? else { return Ok(Default::default()) };
    let why = match decode(&file) {
        Ok(checkpoint) => return Ok((checkpoint, None)),
        Err(why) => why,
    };
    let aside = super::name_for_bad(path)?;
    fs::rename(path, &aside)?;
    let aside = aside.display();
    let notice =
        format!("started without its saved state, which {why}; the file is kept as {aside}");
    Ok((Checkpoint::default(), Some(notice)))
}

fn decode(file: &[u8]) -> Result<Checkpoint, Unusable> {
    let (events, state) = match PLAIN.contents(file) {
        Err(Unusable::Newer) => {
            let contents = WITH_EVENTS.contents(file)?;
            let (events, state) = contents.split_first_chunk().ok_or(Unusable::Damaged)?;
            (u64::from_le_bytes(*events), state)
        }
        state => (0, state?),
    };
    Ok(Checkpoint { state: Some(Bytes::copy_from_slice(state)), events })
}

/// State that counts events is flushed, as their log is about to go. Other state is not: on a busy
/// disk that would stall collection just when it matters.
pub fn write(path: &Path, checkpoint: &Checkpoint) -> io::Result<()> {
    match (&checkpoint.state, checkpoint.events) {
        (None, _) => Ok(()),
        (Some(state), 0) => PLAIN.write(path, state),
        (Some(state), events) => {
            let contents = [&events.to_le_bytes(), &state[..]].concat();
            WITH_EVENTS.write_to_outlast(Durability::PowerCut, path, &contents)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Frozen, each with its count of events: every later release must read them.
    const VERSIONS: [(&[u8], u64); 2] = [
        (b"GBXSTATE\x01\0\0\0\x26\x39\xf4\xcb123456789", 0),
        (b"GBXSTATE\x02\0\0\0\x7e\xa0\x80\xc4\x07\0\0\0\0\0\0\x00123456789", 7),
    ];

    #[test]
    fn each_version_is_what_is_written_and_read() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("a.b.state");
        for (file, events) in VERSIONS {
            let checkpoint = Checkpoint { state: Some("123456789".into()), events };
            write(&path, &checkpoint).unwrap();
            assert_eq!(fs::read(&path).unwrap(), file);
            assert_eq!(decode(file), Ok(checkpoint));
        }
    }

    #[test]
    fn a_cut_or_newer_file_is_not_taken_for_state() {
        for (file, _) in VERSIONS {
            for length in 0..file.len() {
                assert_eq!(decode(&file[..length]), Err(Unusable::Damaged));
            }
        }
        assert_eq!(decode(b"GBXSTATE\x03\0\0\0"), Err(Unusable::Newer));
    }
}

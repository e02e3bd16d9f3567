//! Follows a log, across rotations and restarts.
//!
//! ```
//! use gaugebox_sdk::logs::{Position, tail};
//!
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! let mut position = Position::default();
//! let mut lines = Vec::new();
//!
//! fake.write("/app.log", "one\r\ntw");
//! tail("/app.log", &mut position, |line| lines.push(line.to_owned()))?;
//! assert_eq!(lines, ["one"]);
//!
//! fake.append("/app.log", "o\n");
//! tail("/app.log", &mut position, |line| lines.push(line.to_owned()))?;
//! assert_eq!(lines, ["one", "two"]);
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```

use serde::{Deserialize, Serialize};

use crate::host::{Error, imports, into_text};
use crate::wit::files::PositionParam;

/// How far a log has been read. Keep it in the [`State`](crate::state::State), beside what was
/// counted, so that both are saved or neither. The default is the start of the log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Position {
    /// The bytes that have been read of the file.
    pub offset: u64,
    /// How the host knows the file again.
    pub mark: String,
}

/// The log, as [`tail`] left it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Log {
    /// The size of the file that is at the path now.
    pub size_bytes: f64,
    /// What is left for the next call. It is 0 once no whole line is.
    pub unread_bytes: f64,
}

/// Gives `on_line` each whole line after `position`, without its `\n` or `\r\n`. U+FFFD stands in
/// for bytes that are not UTF-8.
///
/// It stops at the end of the log, or once half of the call's time is gone. `position` is then
/// after the last line that was given, also if there is an error.
///
/// To finish a file that was rotated, the host needs its new name in `allow.read` too.
pub fn tail(
    path: &str,
    position: &mut Position,
    mut on_line: impl FnMut(&str),
) -> Result<Log, Error> {
    loop {
        let batch = read_batch(path, position)?;
        into_text(batch.bytes).lines().for_each(&mut on_line);
        *position = batch.next;
        if !batch.has_more {
            return Ok(Log { size_bytes: batch.size_bytes, unread_bytes: batch.unread_bytes });
        }
    }
}

/// Some lines of a log, as [`read_batch`] gives them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Batch {
    /// Whole lines, each with its line feed. There may be none, and they need not be UTF-8.
    pub bytes: Vec<u8>,
    /// The position after them.
    pub next: Position,
    /// False at the end of the log, and once half of the call's time is gone.
    pub has_more: bool,
    /// The size of the file that is at the path now.
    pub size_bytes: f64,
    /// What is left after them. It is 0 once no whole line is.
    pub unread_bytes: f64,
}

/// Takes one step of [`tail`], for a plugin that shares its time among several logs.
pub fn read_batch(path: &str, position: &Position) -> Result<Batch, Error> {
    let start = PositionParam { offset: position.offset, mark: &position.mark };
    let lines = imports::read_lines(path, start).map_err(|cause| Error::new(path, cause))?;
    Ok(Batch {
        bytes: lines.bytes,
        next: Position { offset: lines.next.offset, mark: lines.next.mark },
        has_more: lines.has_more,
        size_bytes: lines.size_bytes,
        unread_bytes: lines.unread_bytes,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::ErrorKind;
    use crate::testing::FakeHost;

    fn new_lines(position: &mut Position) -> Vec<String> {
        let mut lines = Vec::new();
        tail("/log", position, |line| lines.push(line.to_owned())).unwrap();
        lines
    }

    #[test]
    fn only_the_line_ending_is_taken_off() {
        FakeHost::new().write("/log", b" a\rb \r\n\n\xff\nunfinished");
        assert_eq!(new_lines(&mut Position::default()), [" a\rb ", "", "\u{fffd}"]);
    }

    #[test]
    fn a_batch_says_where_the_next_starts() {
        FakeHost::new().write("/log", "line\n".repeat(1001));
        let first = read_batch("/log", &Position::default()).unwrap();
        assert_eq!((first.bytes.len(), first.has_more, first.unread_bytes), (5000, true, 5.0));
        let last = read_batch("/log", &first.next).unwrap();
        assert_eq!((&*last.bytes, last.has_more), (&b"line\n"[..], false));
    }

    #[test]
    fn an_error_in_a_later_batch_loses_no_line_and_repeats_none() {
        let fake = FakeHost::new();
        fake.write("/log", "line\n".repeat(2500));
        let mut position = Position::default();
        let mut count = 0;
        let error = tail("/log", &mut position, |_| {
            count += 1;
            fake.fail("/log", ErrorKind::TimedOut);
        });
        assert_eq!(error.unwrap_err().to_string(), "/log: no answer in time");
        assert!((1..2500).contains(&count));

        fake.fail("/log", None);
        let log = tail("/log", &mut position, |_| count += 1).unwrap();
        assert_eq!((count, log), (2500, Log { size_bytes: 12_500.0, unread_bytes: 0.0 }));
    }

    #[test]
    fn a_shorter_file_or_a_new_one_is_read_from_its_start() {
        let fake = FakeHost::new();
        let mut position = Position::default();
        fake.write("/log", "first\n");
        assert_eq!(new_lines(&mut position), ["first"]);
        fake.write("/log", "cut\n");
        assert_eq!(new_lines(&mut position), ["cut"]);
        fake.rename("/log", "/log.1");
        fake.write("/log", "rotated\n");
        assert_eq!(new_lines(&mut position), ["rotated"]);
    }
}

//! How a log file is known again. Plugins save marks, so their text is a stored format.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    /// The device is left out, as its number can change with a reboot.
    pub inode: u64,
    /// A checksum of the start and the end of what was read. It tells a file that was truncated and
    /// has grown again, or that has been given a deleted one's inode.
    pub checksum: u32,
    /// In nanoseconds since 1970. A file that is older is no copy of this one.
    pub modified: u64,
    /// The position is in a line that was cut short, whose rest is to be passed over.
    pub is_within_line: bool,
}

impl Mark {
    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.strip_prefix("1:")?.split(':');
        let mut next = || u64::from_str_radix(numbers.next()?, 16).ok();
        Some(Self {
            inode: next()?,
            checksum: next()?.try_into().ok()?,
            modified: next()?,
            is_within_line: next()? == 1,
        })
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { inode, checksum, modified, is_within_line } = self;
        write!(f, "1:{inode:x}:{checksum:x}:{modified:x}:{}", u8::from(*is_within_line))
    }
}

/// Where the file before the marked one was left. A writer that has not yet opened the new file
/// still adds to that one. In a position's text it follows the mark, after a space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Previous {
    pub offset: u64,
    pub mark: Mark,
}

/// Reads the `mark` of the WIT's `position`.
pub fn parse(text: &str) -> (Option<Mark>, Option<Previous>) {
    let mut words = text.split(' ');
    let mark = words.next().and_then(Mark::parse);
    let offset = words.next().and_then(|word| u64::from_str_radix(word, 16).ok());
    let previous = offset.zip(words.next().and_then(Mark::parse));
    (mark, previous.map(|(offset, mark)| Previous { offset, mark }))
}

pub fn to_text(mark: &Mark, previous: Option<Previous>) -> String {
    match previous {
        None => mark.to_string(),
        Some(previous) => format!("{mark} {:x} {}", previous.offset, previous.mark),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_does_not_change() {
        let mark = Mark { inode: 255, checksum: 16, modified: 10, is_within_line: true };
        assert_eq!(mark.to_string(), "1:ff:10:a:1");
        assert_eq!(Mark::parse("1:ff:10:a:1"), Some(mark));
        let previous = Some(Previous { offset: 17, mark });
        assert_eq!(to_text(&mark, previous), "1:ff:10:a:1 11 1:ff:10:a:1");
        assert_eq!(parse("1:ff:10:a:1 11 1:ff:10:a:1"), (Some(mark), previous));
    }

    #[test]
    fn the_longest_fits_what_the_wit_promises() {
        let mark =
            Mark { inode: u64::MAX, checksum: u32::MAX, modified: u64::MAX, is_within_line: true };
        assert!(to_text(&mark, Some(Previous { offset: u64::MAX, mark })).len() <= 127);
    }
}

//! How a log file is known again. Plugins save marks, so their text is a stored format.

use std::fmt;

#[derive(Debug, PartialEq)]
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
    pub fn parse(text: &str) -> Option<Self> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_does_not_change() {
        let mark = Mark { inode: 255, checksum: 16, modified: 10, is_within_line: true };
        assert_eq!(mark.to_string(), "1:ff:10:a:1");
        assert_eq!(Mark::parse("1:ff:10:a:1"), Some(mark));
    }

    #[test]
    fn the_longest_fits_what_the_wit_promises() {
        let mark =
            Mark { inode: u64::MAX, checksum: u32::MAX, modified: u64::MAX, is_within_line: true };
        assert!(mark.to_string().len() <= 63);
    }
}

//! Readers for the kernel files that several built-in plugins share.

mod hidepid;
mod problems;

use gaugebox_sdk::host;
pub use hidepid::Hidepid;
pub use problems::{Problems, is_missing};

/// Identifies this boot. Counters saved under another have started again.
pub fn boot_id() -> Option<String> {
    host::read("/proc/sys/kernel/random/boot_id").ok().map(|id| id.trim().to_owned())
}

/// A count as the kernel prints it.
pub fn number(text: &str) -> Option<f64> {
    // So many digits cannot overflow, and checking for that is slow in WebAssembly.
    const SAFE_DIGITS: usize = 19;
    let text = text.trim_ascii();
    let add = |sum: u64, byte: u8| byte.is_ascii_digit().then(|| sum * 10 + u64::from(byte - b'0'));
    let count = match text.len() {
        1..=SAFE_DIGITS => text.bytes().try_fold(0, add),
        _ => text.parse().ok(),
    };
    count.map(|count| count as f64)
}

/// The lines of a kernel file. [`str::lines`] looks at one byte at a time, and this at sixteen.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let end = memchr::memchr(b'\n', text.as_bytes()).unwrap_or(text.len());
        let line = text.get(..end).filter(|_| !text.is_empty())?;
        text = text.get(end + 1..).unwrap_or_default();
        Some(line)
    })
}

/// A count that the kernel prints in hexadecimal, without `0x`.
pub fn hexadecimal(text: &str) -> Option<f64> {
    u64::from_str_radix(text, 16).ok().map(|count| count as f64)
}

/// The values of the given `name number` lines, read in one pass.
pub fn pick<const N: usize>(text: &str, names: [&str; N]) -> [Option<f64>; N] {
    let mut values = [None; N];
    for line in lines(text) {
        let bytes = line.as_bytes();
        for (name, value) in names.iter().zip(&mut values) {
            // The cheap tests come first, and turn nearly every line away.
            if bytes.get(name.len()) == Some(&b' ')
                && name.bytes().rev().eq(bytes[..name.len()].iter().rev().copied())
            {
                *value = number(&line[name.len()..]);
            }
        }
    }
    values
}

/// Seconds lost to a shortage, from a pressure file.
#[derive(Debug, Default, PartialEq)]
pub struct Pressure {
    /// While some task waited.
    pub some: Option<f64>,
    /// While every task waited.
    pub full: Option<f64>,
}

impl Pressure {
    pub fn parse(text: &str) -> Self {
        let seconds = |kind: &str| {
            let line = lines(text).find(|line| line.starts_with(kind))?;
            let mut fields = line.split_ascii_whitespace().rev();
            let micros = fields.find_map(|field| field.strip_prefix("total="))?;
            Some(number(micros)? / 1e6)
        };
        Self { some: seconds("some "), full: seconds("full ") }
    }
}

/// The rows of `net/dev`: an interface with its 8 receive and then 8 transmit counters.
pub fn interfaces(text: &str) -> impl Iterator<Item = (&str, [f64; 16])> {
    lines(text).filter_map(|line| {
        let (name, columns) = split_interface(line)?;
        let mut columns = columns.split_ascii_whitespace();
        let mut counters = [0.0; 16];
        for counter in &mut counters {
            *counter = number(columns.next()?)?;
        }
        Some((name, counters))
    })
}

/// The interfaces that `net/dev` has a row for.
pub fn interface_names(text: &str) -> impl Iterator<Item = &str> {
    lines(text).filter_map(|line| Some(split_interface(line)?.0))
}

/// A name may hold colons, and no space need follow the last one.
fn split_interface(row: &str) -> Option<(&str, &str)> {
    let (name, columns) = row.split_at(memchr::memrchr(b':', row.as_bytes())?);
    Some((name.trim_ascii(), &columns[1..]))
}

/// One row of `/proc/diskstats`.
pub struct Disk<'a> {
    pub major: &'a str,
    pub minor: &'a str,
    pub name: &'a str,
    /// 11, 15 or 17 of them, by the kernel's age.
    pub columns: std::str::SplitAsciiWhitespace<'a>,
}

pub fn disks(text: &str) -> impl Iterator<Item = Disk<'_>> {
    lines(text).filter_map(|line| {
        let mut columns = line.split_ascii_whitespace();
        let major = columns.next()?;
        let minor = columns.next()?;
        let name = columns.next()?;
        Some(Disk { major, minor, name, columns })
    })
}

/// Undoes escapes that are `prefix` and then one byte as `digits` digits in `radix`: `\040` in a
/// mount point, or `\x2d` in a unit's name. U+FFFD stands in for bytes that are not UTF-8.
pub fn unescape(text: &str, prefix: &str, digits: usize, radix: u32) -> String {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(prefix) {
        bytes.extend_from_slice(before.as_bytes());
        let code = after.get(..digits).filter(|code| code.chars().all(|c| c.is_digit(radix)));
        rest = match code.and_then(|code| u8::from_str_radix(code, radix).ok()) {
            Some(byte) => {
                bytes.push(byte);
                &after[digits..]
            }
            None => {
                bytes.extend_from_slice(prefix.as_bytes());
                after
            }
        };
    }
    bytes.extend_from_slice(rest.as_bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picking_matches_whole_names_and_skips_what_is_no_count() {
        let text = "file_mapped 7\nfile 3\nanon NaN\n\nlast 18446744073709551615";
        let picked = pick(text, ["file", "anon", "absent", "last"]);
        assert_eq!(picked, [Some(3.0), None, None, Some(u64::MAX as f64)]);
    }

    #[test]
    fn a_count_is_digits_alone_and_fits_64_bits() {
        assert_eq!(number(" 9999999999999999999\n"), Some(9_999_999_999_999_999_999_u64 as f64));
        assert_eq!(["", "-1", "1.5", "1 2", "18446744073709551616"].map(number), [None; 5]);
    }

    #[test]
    fn lines_end_as_the_standard_librarys_do() {
        for text in ["", "\n", "a", "é\n\nb\n", "a\nb"] {
            assert!(lines(text).eq(text.lines()), "{text:?}");
        }
    }

    #[test]
    fn pressure_may_lack_either_line() {
        let some = Pressure::parse("some avg10=0.00 avg60=0.00 avg300=0.00 total=1500000\n");
        assert_eq!(some, Pressure { some: Some(1.5), full: None });
        assert_eq!(Pressure::parse(""), Pressure::default());
    }

    #[test]
    fn interface_names_may_hold_colons_and_touch_their_first_counter() {
        let text = "Inter-| Receive\n face |bytes\n  br0:1:9 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16\n cut: 1 2\n";
        let rows: Vec<_> = interfaces(text).map(|(name, row)| (name, row[0], row[15])).collect();
        assert_eq!(rows, [("br0:1", 9.0, 16.0)]);
    }

    #[test]
    fn broken_escapes_stay_as_they_are() {
        assert_eq!(unescape(r"vm\x2done\xc3\xa9\xe9", r"\x", 2, 16), "vm-oneé\u{fffd}");
        assert_eq!(unescape(r"a\040b\9\+12\é\04", r"\", 3, 8), r"a b\9\+12\é\04");
    }
}

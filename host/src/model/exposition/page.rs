//! Reads a server's page. Whoever reads one can seldom mend it, so a bad line costs only itself,
//! and a sample's timestamp is passed over.

use super::families::Families;
use super::line::{self, Line, Timestamps};
use super::{Error, Family};

/// A longer line is left out unread.
pub const MAX_LINE_BYTES: usize = 64 << 10;

#[derive(Debug, Default)]
pub struct Page<'a> {
    /// Those that have any series.
    pub families: Vec<Family<'a>>,
    /// How many lines were left out.
    pub bad_lines: usize,
    pub first_error: Option<Error>,
}

impl<'a> Page<'a> {
    pub fn parse(bytes: &'a [u8]) -> Self {
        let mut page = Self::default();
        let mut families = Families::default();
        for (bytes, line) in lines(bytes).zip(1..) {
            let parsed = parse_line(bytes).map_err(|why| Error { line, why });
            page.note(parsed.and_then(|parsed| families.add(parsed, line)));
        }
        page.note(families.check_end());
        Self { families: families.finish_exactly(), ..page }
    }

    fn note(&mut self, outcome: Result<(), Error>) {
        if let Err(error) = outcome {
            self.bad_lines += 1;
            self.first_error.get_or_insert(error);
        }
    }
}

pub fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == b'\n')
}

fn parse_line(bytes: &[u8]) -> Result<Line<'_>, String> {
    if bytes.len() > MAX_LINE_BYTES {
        return Err(format!("it is over {} KiB; shorten it", MAX_LINE_BYTES >> 10));
    }
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8; write it as UTF-8")?;
    line::parse(text, Timestamps::Ignored)
}

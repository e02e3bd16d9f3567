//! Reads Prometheus's text format 0.0.4 and OpenMetrics 1.0, as scripts and servers write them.
//!
//! These files are also the crate `plugins/lib/exposition`, which plugins depend on. So they use
//! `std` alone, and no path starts at `crate`.
//!
//! Only syntax is judged here. The host finds repeated series, negative counters and the like in
//! any report.

mod distributions;
mod families;
mod line;
#[allow(dead_code, reason = "only plugins read servers' pages")]
pub mod page;

use std::borrow::Cow;
use std::fmt;

use families::Families;
use line::Timestamps;

/// What to say of a bad line that holds a NUL, as quoting it would help nobody.
const NUL: &str = "this is UTF-16 without a byte-order mark, or not text; write UTF-8";

/// A legal metric or label name. It is owned only if the text has it in quotes.
pub type Name<'a> = Cow<'a, str>;

/// Labels are in name order, and none has an empty value.
pub type Labels<'a> = Vec<(Name<'a>, Cow<'a, str>)>;

/// All the series of one metric name.
#[derive(Debug)]
pub struct Family<'a> {
    pub name: Name<'a>,
    /// It is empty if the text gives no help.
    pub help: Cow<'a, str>,
    pub series: Vec<(Labels<'a>, Value)>,
}

#[derive(Debug)]
pub enum Value {
    Counter(f64),
    Gauge(f64),
    Untyped(f64),
    Histogram(Distribution),
    Summary(Distribution),
}

#[derive(Debug)]
pub struct Distribution {
    pub count: f64,
    pub sum: f64,
    /// A histogram's finite `(upper bound, count)`, or a summary's `(rank, value)`, in rising
    /// order.
    pub points: Vec<(f64, f64)>,
}

#[derive(Debug)]
pub struct Error {
    /// The first is 1.
    pub line: usize,
    /// The cause and the fix.
    pub why: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.why)
    }
}

impl std::error::Error for Error {}

/// Gives the families that have any series, in the order that the text names them.
pub fn parse(text: &str) -> Result<Vec<Family<'_>>, Error> {
    let mut families = Families::default();
    for (text, line) in lines(text).zip(1..) {
        let why = |why| if text.contains('\0') { NUL.into() } else { why };
        let parsed = line::parse(text, Timestamps::Refused);
        families.add(parsed.map_err(|fault| Error { line, why: why(fault) })?, line)?;
    }
    families.check_end()?;
    Ok(families.finish())
}

/// About how much memory the text takes once it is parsed and made into a report. Short lines take
/// dozens of times their size.
pub fn weigh(text: &str) -> usize {
    let labels = text.bytes().filter(|&byte| byte == b'=').count();
    // A quoted name is copied, where a bare one is borrowed.
    let has_quoted_name = |line: &&str| line.starts_with('{') || line.contains("\"=");
    let quoted = lines(text).filter(has_quoted_name).map(str::len).sum();
    let parts = [(text.len(), 2), (lines(text).count(), 256), (labels, 96), (quoted, 2)];
    parts.iter().map(|(count, bytes)| count.saturating_mul(*bytes)).fold(0, usize::saturating_add)
}

/// A label value may hold a bare CR, so one ends a line only where nothing else does.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(if text.contains('\n') { '\n' } else { '\r' })
}

/// Quotes enough of some text for a person to find it by.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}

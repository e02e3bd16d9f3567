//! A snapshot as bytes.

pub mod json;
pub mod search;
pub mod sources;
pub mod table;
pub mod text;

use std::time::SystemTime;

/// Writes the shortest text that reads back as the same number, or `NaN`, `+Inf` or `-Inf`.
fn write_number(out: &mut Vec<u8>, value: f64) {
    if let Some(integer) = as_integer(value) {
        out.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
    } else if value.is_infinite() {
        out.extend_from_slice(if value > 0.0 { b"+Inf" } else { b"-Inf" });
    } else {
        out.extend_from_slice(ryu::Buffer::new().format(value).as_bytes());
    }
}

/// As `le` and `quantile` have it.
pub fn number_text(value: f64) -> String {
    let mut text = Vec::new();
    write_number(&mut text, value);
    String::from_utf8(text).unwrap_or_default()
}

/// A whole number that is small enough for every reader to hold exactly.
fn as_integer(value: f64) -> Option<i64> {
    let integer = value as i64;
    (integer as f64 == value && integer.unsigned_abs() <= 1 << 53).then_some(integer)
}

fn timestamp(time: SystemTime) -> String {
    // The formatter panics on a time before 1970, which a badly set clock can give.
    humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string()
}

//! A snapshot as bytes.

pub mod grant_table;
pub mod json;
pub mod search;
pub mod sources;
pub mod table;
pub mod text;

use std::time::SystemTime;

fn timestamp(time: SystemTime) -> String {
    // The formatter panics on a time before 1970, which a badly set clock can give.
    humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string()
}

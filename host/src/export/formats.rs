//! A snapshot as bytes.
//!
//! A new format of the whole snapshot is a module here and a variant of [`Format`].

pub mod json;
pub mod search;
pub mod sources;
pub mod text;

use std::time::SystemTime;

use crate::snapshot::{Filter, Snapshot};

/// The formats in which a snapshot is served, whole or filtered.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    pub fn content_type(self) -> &'static str {
        match self {
            Self::Text => text::CONTENT_TYPE,
            Self::Json => json::CONTENT_TYPE,
        }
    }

    pub fn render(self, snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
        match self {
            Self::Text => text::render(snapshot, filter),
            Self::Json => json::render(snapshot, filter),
        }
    }
}

fn timestamp(time: SystemTime) -> String {
    // The formatter panics on a time before 1970, which a badly set clock can give.
    humantime::format_rfc3339_millis(time.max(SystemTime::UNIX_EPOCH)).to_string()
}

#[cfg(test)]
mod tests;

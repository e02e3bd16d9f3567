//! Keeps a source's secrets out of a recording.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use super::secrets;
use crate::config::{Manifest, SourceSpec};

/// It reads the same in a URL, in JSON and in a header, so a replayed plugin that is given it for a
/// token asks for what was recorded.
pub const REDACTED: &str = "REDACTED";

pub struct Redactor {
    /// The longest comes first, as one secret may hold another.
    spellings: Vec<String>,
    has_redacted: AtomicBool,
}

impl Redactor {
    pub fn of(spec: &SourceSpec, manifest: Option<&Manifest>) -> Self {
        let mut spellings: Vec<_> =
            secrets::all(spec, manifest).iter().flat_map(|secret| spellings(secret)).collect();
        spellings.retain(|secret| !REDACTED.contains(secret));
        spellings.sort_by_key(|secret| Reverse(secret.len()));
        spellings.dedup();
        Self { spellings, has_redacted: AtomicBool::new(false) }
    }

    pub fn has_redacted(&self) -> bool {
        self.has_redacted.load(Relaxed)
    }

    pub fn redact(&self, text: &str) -> String {
        let replace = |text: String, secret: &String| text.replace(secret, REDACTED);
        let redacted = self.spellings.iter().fold(text.into(), replace);
        self.has_redacted.fetch_or(redacted != text, Relaxed);
        redacted
    }

    pub fn redact_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut redacted = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            redacted.extend(self.redact(chunk.valid()).as_bytes());
            redacted.extend(chunk.invalid());
        }
        redacted
    }

    /// A number stays a number, so that the plugin still takes its config.
    pub fn redact_json(&self, value: &mut Json) {
        match value {
            Json::String(text) => *text = self.redact(text),
            Json::Number(number) if self.spellings.contains(&number.to_string()) => {
                *value = 0.into()
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Json::Object(entries) => entries.values_mut().for_each(|item| self.redact_json(item)),
            Json::Null | Json::Bool(_) | Json::Number(_) => {}
        }
    }
}

/// Gives the secret as it is, and as it would stand in a query or in JSON.
fn spellings(secret: &str) -> [String; 5] {
    const IN_URLS: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let quoted = Json::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    [
        secret.into(),
        utf8_percent_encode(secret, IN_URLS).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        in_json.into(),
        in_json.replace('/', "\\/"),
    ]
}

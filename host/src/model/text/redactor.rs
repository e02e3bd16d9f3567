//! Keeps a source's secrets out of what is shown or recorded.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

/// It reads the same in a URL, in JSON and in a header, so a replayed plugin that is given it for a
/// token asks for what was recorded.
pub const REDACTED: &str = "REDACTED";

/// Shorter text is too likely to be in data by chance, and hiding it would spoil the data.
pub const SHORTEST_HIDDEN: usize = 8;

#[derive(Default)]
pub struct Redactor {
    /// The longest comes first, as one secret may hold another.
    spellings: Vec<String>,
    has_redacted: AtomicBool,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut redactor = Self::default();
        redactor.add(secrets);
        redactor
    }

    pub fn add(&mut self, secrets: impl IntoIterator<Item: AsRef<str>>) {
        let all = &mut self.spellings;
        all.extend(secrets.into_iter().flat_map(|secret| spellings(secret.as_ref())));
        all.retain(|secret| !REDACTED.contains(secret));
        all.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        all.dedup();
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty()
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

/// Gives the secret as it is, and as it would stand in a query, in JSON or in a line of the log.
fn spellings(secret: &str) -> [String; 6] {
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
        super::untrusted::escape(secret, usize::MAX),
    ]
}

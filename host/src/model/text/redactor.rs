//! Keeps a source's secrets out of what is shown or recorded.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use parking_lot::RwLock;
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;

use super::{globs, untrusted};

/// It reads the same in a URL, in JSON and in a header, so a replayed plugin that is given it for a
/// token asks for what was recorded.
pub const REDACTED: &str = "REDACTED";

/// Shorter text is too likely to be in data by chance, and hiding it would spoil the data.
pub const SHORTEST_HIDDEN: usize = 8;

#[derive(Default)]
pub struct Redactor {
    known: RwLock<Known>,
    has_redacted: AtomicBool,
}

#[derive(Default)]
struct Known {
    spellings: BTreeSet<String>,
    /// It finds them all in one pass, as a report may have a million labels.
    finder: Option<AhoCorasick>,
}

impl Redactor {
    pub fn new(secrets: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let redactor = Self::default();
        redactor.add(secrets);
        redactor
    }

    pub fn add(&self, secrets: impl IntoIterator<Item: AsRef<str>>) {
        let Known { spellings: known, finder } = &mut *self.known.write();
        let before = known.len();
        let new = secrets.into_iter().flat_map(|secret| spellings(secret.as_ref()));
        known.extend(new.filter(|spelling| !REDACTED.contains(spelling)));
        if known.len() > before {
            let built = AhoCorasick::builder()
                // One secret may hold another.
                .match_kind(MatchKind::LeftmostLongest)
                // The faster kinds take a kilobyte for each byte of a long key.
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(&*known);
            *finder = Some(built.expect("secrets are capped far below its 2 GiB"));
        }
    }

    pub fn has_redacted(&self) -> bool {
        self.has_redacted.load(Relaxed)
    }

    pub fn finds_any(&self, text: &str) -> bool {
        self.known.read().finder.as_ref().is_some_and(|finder| finder.is_match(text))
    }

    pub fn redact(&self, text: &str) -> String {
        // A secret is whole characters, so what is left is still text.
        String::from_utf8_lossy(&self.redact_bytes(text.as_bytes())).into()
    }

    /// For text that may have been cut short in the middle of a secret.
    pub fn redact_to_its_end(&self, text: &str) -> String {
        let mut text = self.redact(text);
        let whole = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let start_of = |secret: &String| {
            let head = secret.get(..secret.ceil_char_boundary(SHORTEST_HIDDEN))?;
            let mut starts = whole.match_indices(head).map(|(start, _)| start);
            starts.find(|&start| secret.starts_with(&whole[start..]))
        };
        if let Some(start) = self.known.read().spellings.iter().filter_map(start_of).min() {
            text.replace_range(start.., REDACTED);
        }
        text
    }

    pub fn redact_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let Some(finder) = &self.known.read().finder else { return bytes.into() };
        let mut redacted = Vec::with_capacity(bytes.len());
        finder.replace_all_with_bytes(bytes, &mut redacted, |_, _, redacted| {
            self.has_redacted.store(true, Relaxed);
            redacted.extend(REDACTED.as_bytes());
            true
        });
        redacted
    }

    /// A number stays a number, so that the plugin still takes its config.
    pub fn redact_json(&self, value: &mut Json) {
        match value {
            Json::String(text) => *text = self.redact(text),
            Json::Number(number) if self.known.read().spellings.contains(&number.to_string()) => {
                *value = 0.into()
            }
            Json::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Json::Object(entries) => entries.values_mut().for_each(|item| self.redact_json(item)),
            Json::Null | Json::Bool(_) | Json::Number(_) => {}
        }
    }
}

/// Gives the secret as it is, and as it would stand in a URL, in JSON, in a log or in a grant.
fn spellings(secret: &str) -> [String; 8] {
    const IN_QUERIES: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    const IN_PATHS: &AsciiSet =
        &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');
    let quoted = Json::from(secret).to_string();
    let in_json = &quoted[1..quoted.len() - 1];
    [
        secret.into(),
        utf8_percent_encode(secret, IN_QUERIES).to_string(),
        utf8_percent_encode(secret, IN_PATHS).to_string(),
        url::form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        in_json.into(),
        in_json.replace('/', "\\/"),
        untrusted::escape(secret, usize::MAX),
        globs::literal(secret),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_as_the_host_itself_respells_it() {
        let redactor = Redactor::new(["p@ss w*rd!"]);
        let path = url::Url::parse("http://h/p@ss w*rd!").unwrap();
        assert_eq!(redactor.redact(path.as_str()), "http://h/REDACTED");
        assert_eq!(redactor.redact(&globs::literal("/p@ss w*rd!")), "/REDACTED");
    }

    #[test]
    fn the_start_of_a_secret_is_found_where_a_line_was_cut() {
        let redactor = Redactor::new(["0123456789é and more"]);
        assert_eq!(redactor.redact_to_its_end("it is 0123456789\u{fffd}"), "it is REDACTED");
        assert_eq!(redactor.redact_to_its_end("0123456789 is not"), "0123456789 is not");
    }
}

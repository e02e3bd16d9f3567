//! Finds a source's secrets, to keep them out of a recording.

use std::cmp::Reverse;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value as Json;

use crate::config::SourceSpec;
use crate::credentials::read_secret;

/// It reads the same in a URL, in JSON and in a header, so a replayed plugin that is given it for a
/// token asks for what was recorded.
pub const REDACTED: &str = "REDACTED";
const SECRET_ENDINGS: [&str; 12] = [
    "accesskey",
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "secretkey",
    "token",
];

/// Longest first, as one may hold another.
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The credentials that the host adds to its requests, and whatever its config and environment
    /// hold under a name that tells of a secret.
    pub fn of(spec: &SourceSpec) -> Self {
        let headers = spec.grants.credentials.iter().filter_map(|it| it.header.as_ref());
        let mut found: Vec<_> = headers.filter_map(|it| read_secret(&it.file).ok()).collect();
        // A file may hold the whole of `Bearer abc`, and a server may repeat just the token.
        found.extend(found.clone().iter().filter_map(|it| Some(it.rsplit_once(' ')?.1.into())));
        for name in &spec.grants.env {
            find(&std::env::var(name).unwrap_or_default().into(), is_secret_name(name), &mut found);
        }
        find(&serde_json::from_str(&spec.config).unwrap_or_default(), false, &mut found);

        let mut spellings: Vec<_> = found.iter().flat_map(|secret| spellings(secret)).collect();
        spellings.retain(|secret| !secret.is_empty() && !REDACTED.contains(secret));
        spellings.sort_by_key(|secret| Reverse(secret.len()));
        spellings.dedup();
        Self(spellings)
    }

    pub fn redact(&self, text: &str) -> String {
        self.0.iter().fold(text.into(), |text, secret| text.replace(secret, REDACTED))
    }

    pub fn redact_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut redacted = Vec::with_capacity(bytes.len());
        for chunk in bytes.utf8_chunks() {
            redacted.extend(self.redact(chunk.valid()).as_bytes());
            redacted.extend(chunk.invalid());
        }
        redacted
    }

    pub fn redact_json(&self, value: &mut Json) {
        match value {
            Json::String(text) => *text = self.redact(text),
            Json::Array(items) => items.iter_mut().for_each(|item| self.redact_json(item)),
            Json::Object(entries) => entries.values_mut().for_each(|item| self.redact_json(item)),
            Json::Null | Json::Bool(_) | Json::Number(_) => {}
        }
    }
}

/// Whether a key, a header or a variable of this name holds a secret: `api-key`, `X-Auth-Token`.
pub fn is_secret_name(name: &str) -> bool {
    let letters = name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphabetic(), "");
    SECRET_ENDINGS.iter().any(|ending| letters.trim_end_matches('s').ends_with(ending))
}

fn find(value: &Json, is_secret: bool, found: &mut Vec<String>) {
    match value {
        Json::String(text) if is_secret => found.push(text.clone()),
        Json::String(text) => found.extend(in_url(text).into_iter().flatten()),
        Json::Array(items) => items.iter().for_each(|item| find(item, is_secret, found)),
        Json::Object(entries) => {
            for (name, item) in entries {
                find(item, is_secret || is_secret_name(name), found);
            }
        }
        Json::Null | Json::Bool(_) | Json::Number(_) => {}
    }
}

fn in_url(text: &str) -> Option<Vec<String>> {
    let url = url::Url::parse(text).ok()?;
    let pairs = url.query().unwrap_or_default().split('&').filter_map(|it| it.split_once('='));
    let values = pairs.filter(|(name, _)| is_secret_name(name) || *name == "key").map(|it| it.1);
    let decoded =
        |secret: &str| [secret.into(), percent_decode_str(secret).decode_utf8_lossy().into()];
    Some(values.chain(url.password()).flat_map(decoded).collect())
}

/// As it is, and as it would stand in a query or in JSON.
fn spellings(secret: &str) -> [String; 5] {
    const IN_URLS: &percent_encoding::AsciiSet =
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

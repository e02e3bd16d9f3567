//! What is secret: the credentials that the host adds, and whatever else is named or placed as one.

use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

use crate::config::grants::credentials::SecretHeader;
use crate::config::{Manifest, SourceSpec};
use crate::model::text::secret_names::is_secret_name;
use crate::sys::secrets::read_secret;

pub fn all(spec: &SourceSpec, manifest: Option<&Manifest>) -> Vec<String> {
    let mut found = Found::default();
    let config: Json = serde_json::from_str(&spec.config).unwrap_or_default();
    for key in manifest.iter().flat_map(|manifest| manifest.secret_keys()) {
        found.search("secret", &config[key]);
    }
    for header in spec.grants.credentials.iter().filter_map(|credential| credential.header.as_ref())
    {
        if !matches!(header, SecretHeader::Kerberos(_)) {
            found.add_header_value(&read_secret(header.file()).unwrap_or_default());
        }
    }
    for name in &spec.grants.env.names {
        found.search(name, &std::env::var(name).unwrap_or_default().into());
    }
    spec.rules.labels.values().for_each(|value| found.search_text(value));
    found.search("", &config);
    found.0
}

/// Whether a config value is named like a secret, or holds one as a URL's query can.
pub fn holds_a_secret(key: &str, value: &Json) -> bool {
    let mut found = Found::default();
    found.search(key, value);
    !found.0.is_empty()
}

/// A `key` is as often a name to look up, so its value must look made by a machine too.
fn is_secret(name: &str, value: &str) -> bool {
    let looks_random = value.len() >= 16 && value.contains(|c: char| c.is_ascii_digit());
    is_secret_name(name) || (name.to_ascii_lowercase().ends_with("key") && looks_random)
}

#[derive(Default)]
struct Found(Vec<String>);

impl Found {
    fn search(&mut self, name: &str, value: &Json) {
        match value {
            Json::String(text) if is_secret(name, text) => self.add_header_value(text),
            Json::String(text) => self.search_text(text),
            // Not `max-tokens`, which is a count.
            Json::Number(number) if is_secret_name(name) && !name.ends_with("tokens") => {
                self.0.extend(Some(number.to_string()).filter(|digits| digits.len() >= 4));
            }
            Json::Array(items) => items.iter().for_each(|item| self.search(name, item)),
            Json::Object(entries) => {
                for (key, item) in entries {
                    // Under `credentials` or `cookies` the keys are the operator's own.
                    let is_inherited = is_secret_name(name) && !name.ends_with("auth");
                    self.search(if is_inherited { name } else { key }, item);
                }
            }
            Json::Null | Json::Bool(_) | Json::Number(_) => {}
        }
    }

    /// In a header, a query, a connection string, or before the `@` of an address. Few of those are
    /// URLs to a parser.
    fn search_text(&mut self, text: &str) {
        if let Some((_, value)) = text.split_once(": ").filter(|(name, _)| is_secret_name(name)) {
            self.add_header_value(value.trim());
        }
        let pairs = text.split(['?', '&', ';', ' ']).filter_map(|pair| pair.split_once('='));
        for (_, value) in pairs.filter(|(name, value)| is_secret(name, value)) {
            self.add_encoded(value);
        }
        let has_no_user = |url: url::Url| url.has_host() && !url.authority().contains('@');
        for word in text.split(' ').filter(|word| !url::Url::parse(word).is_ok_and(has_no_user)) {
            let Some((before, _)) = word.rsplit_once('@') else { continue };
            let (scheme, user) = before.split_once("://").unwrap_or(("", before));
            match user.split_once(':') {
                Some((_, password)) => self.add_encoded(password),
                None if scheme.starts_with("http") => self.add_encoded(user),
                None => {}
            }
        }
    }

    /// Adds the token of `Bearer abc` by itself too, as a server may repeat just that.
    fn add_header_value(&mut self, value: &str) {
        self.0.push(value.into());
        let is_scheme = |word: &str| ["bearer", "basic", "token"].contains(&&*word.to_lowercase());
        let token =
            value.rsplit_once(' ').filter(|(start, token)| is_scheme(start) || token.len() >= 8);
        self.0.extend(token.map(|(_, token)| token.into()));
    }

    fn add_encoded(&mut self, secret: &str) {
        self.0.extend([secret.into(), percent_decode_str(secret).decode_utf8_lossy().into()]);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(config: &Json) -> Vec<String> {
        let mut found = Found::default();
        found.search("", config);
        found.0
    }

    #[test]
    fn a_secret_is_found_wherever_configs_put_one() {
        const SECRET: &str = "1234567890123456";
        for config in [
            json!({"db": {"Password": SECRET}}),
            json!({"password": 1_234_567_890_123_456_u64}),
            json!({"db_pwd": SECRET}),
            json!({"key": SECRET}),
            json!({"apiKeys": [SECRET]}),
            json!({"cookies": {"session": SECRET}}),
            json!({"headers": [format!("Authorization: Bearer {SECRET}")]}),
            json!({"url": format!("/api?page=1&access_token={SECRET}")}),
            json!({"url": format!("https://{SECRET}@example.org/")}),
            json!({"url": format!("postgres://me:{SECRET}@a:5432,b:5432/db")}),
            json!({"dsn": format!("root:{SECRET}@tcp(db:3306)/app")}),
            json!({"dsn": format!("host=db password={SECRET} port=1")}),
        ] {
            assert!(found(&config).contains(&SECRET.into()), "{config}");
        }
    }

    #[test]
    fn what_only_resembles_one_is_left_alone() {
        let config = json!({
            "key": "queue:jobs", "bypass": "cache", "max-tokens": 4096, "token-file": "/etc/token",
            "auth": {"user": "me"}, "to": "ops@example.org", "url": "http://a:80/@scope?page=1",
        });
        assert_eq!(found(&config), [""; 0]);
    }
}

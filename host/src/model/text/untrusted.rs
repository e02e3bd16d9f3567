//! Makes text from a plugin, a file or a request fit for a log line, a terminal or a config file.

use serde_json::Value as Json;

/// This is enough for any message that a person would read.
const MAX_BYTES: usize = 1000;

/// One line of bounded length, with control characters written as escapes.
pub fn line(text: &str) -> String {
    escape(text, MAX_BYTES)
}

/// A name, short enough to leave room for the message around it.
pub fn name(text: &str) -> String {
    escape(text, 120)
}

pub fn escape(text: &str, max_bytes: usize) -> String {
    let mut safe = String::with_capacity(text.len().min(max_bytes));
    for c in text.chars() {
        if safe.len() >= max_bytes {
            safe.push('…');
            break;
        }
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

pub fn is_unprintable(c: char) -> bool {
    // The two ranges separate lines or reverse the text around them.
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A TOML value on one line, which [`escape`] leaves as it is.
pub fn toml(value: impl Into<Json>) -> String {
    match value.into() {
        Json::Array(items) => {
            format!("[{}]", items.into_iter().map(toml).collect::<Vec<_>>().join(", "))
        }
        Json::Object(entries) => {
            let entry =
                |(key, value): (String, Json)| format!("{} = {}", toml_key(&key), toml(value));
            format!("{{{}}}", entries.into_iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        // JSON's spelling will do, with a few more escapes.
        scalar => escape_in_quotes(&scalar.to_string()),
    }
}

/// Writes unprintable characters as both JSON and TOML do within a string.
pub fn escape_in_quotes(text: &str) -> String {
    let escaped = |c| match is_unprintable(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    text.chars().map(escaped).collect()
}

/// One part of a TOML key, in quotes if it needs them.
pub fn toml_key(key: &str) -> String {
    if is_bare_key(key) { key.into() } else { toml(key) }
}

pub fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_the_rest_is_kept() {
        assert_eq!(line("é\"<b>\n\x1b[2J\u{202e}"), r#"é"<b>\n\u{1b}[2J\u{202e}"#);
    }

    #[test]
    fn any_text_reads_back_from_toml() {
        let text: String = ('\0'..='\u{ff}').collect();
        let table: toml::Table = format!("it = {}", toml(&*text)).parse().unwrap();
        assert_eq!(table["it"].as_str(), Some(&*text));
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(escape("ééé", 3), "éé…");
    }
}

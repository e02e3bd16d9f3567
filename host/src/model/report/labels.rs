//! A set of labels, in one canonical spelling.

use std::borrow::Cow;

/// Labels sorted by name and written `a="1",b="2"`, with backslash, quote and line feed escaped.
/// That makes one allocation a record, equal sets equal strings, and the text format a copy.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Labels(Box<str>);

impl Labels {
    /// The names must be legal and distinct.
    pub fn new(pairs: &mut [(&str, &str)]) -> Self {
        pairs.sort_unstable_by_key(|&(name, _)| name);
        let length: usize = pairs.iter().map(|(name, value)| name.len() + value.len() + 4).sum();
        let mut text = String::with_capacity(length.saturating_sub(1));
        for (name, value) in pairs {
            if !text.is_empty() {
                text.push(',');
            }
            text.push_str(name);
            text.push_str("=\"");
            if memchr::memchr3(b'\\', b'"', b'\n', value.as_bytes()).is_some() {
                text.push_str(
                    &value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"),
                );
            } else {
                text.push_str(value);
            }
            text.push('"');
        }
        Self(text.into())
    }

    pub fn as_text(&self) -> &str {
        &self.0
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let mut rest = &*self.0;
        std::iter::from_fn(move || {
            let (name, quoted) = rest.split_once('=')?;
            let (value, after) = unquote(quoted.strip_prefix('"')?)?;
            rest = after.strip_prefix(',').unwrap_or(after);
            Some((name, value))
        })
    }

    pub fn get(&self, wanted: &str) -> Option<Cow<'_, str>> {
        self.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }
}

impl serde::Serialize for Labels {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

/// The value before the closing quote, and the text after it.
fn unquote(mut text: &str) -> Option<(Cow<'_, str>, &str)> {
    let mut value = Cow::Borrowed("");
    loop {
        let (plain, rest) = text.split_at(memchr::memchr2(b'"', b'\\', text.as_bytes())?);
        value += plain;
        if let Some(after) = rest.strip_prefix('"') {
            return Some((value, after));
        }
        let escaped = rest.get(1..2)?;
        value += if escaped == "n" { "\n" } else { escaped };
        text = &rest[2..];
    }
}

pub fn check_label_name(name: &str) -> Result<(), &'static str> {
    if name.starts_with("__") {
        Err("starts with __, which Prometheus reserves; rename it")
    } else if !is_identifier(name, b'_') {
        Err("is illegal; use letters, digits and _, and no digit first")
    } else {
        Ok(())
    }
}

pub(in crate::model) fn is_identifier(name: &str, also: u8) -> bool {
    name.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_' || byte == also)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_value_comes_back_as_it_went_in() {
        for value in ["plain", "\"", "\\", "\n", r"\n", "a\",b=\"c", "é\\\"\r\0", "\\\\\n\n"] {
            let labels = Labels::new(&mut [("z", value), ("a", value)]);
            let pairs: Vec<_> = labels.iter().collect();
            assert_eq!(pairs, [("a", value.into()), ("z", value.into())]);
            assert!(!labels.as_text().contains('\n'));
        }
    }
}

//! The syntax of one line.

use std::borrow::Cow;

use super::{Labels, excerpt};

const BLANKS: [char; 3] = [' ', '\t', '\r'];

pub enum Line<'a> {
    /// A blank line or a comment.
    Nothing,
    Help(&'a str, Cow<'a, str>),
    Type(&'a str, Kind),
    Sample(Sample<'a>),
}

pub struct Sample<'a> {
    pub name: &'a str,
    pub labels: Labels<'a>,
    pub value: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Counter,
    Gauge,
    Untyped,
    Histogram,
    Summary,
}

pub fn parse(line: &str) -> Result<Line<'_>, String> {
    // Files that were joined may each bring a byte-order mark.
    let line = line.trim_start_matches('\u{feff}').trim_matches(BLANKS);
    match line.strip_prefix('#') {
        Some(text) => comment(Rest(text)),
        None if line.is_empty() => Ok(Line::Nothing),
        None => sample(Rest(line)).map(Line::Sample),
    }
}

pub fn number(text: &str) -> Result<f64, String> {
    text.parse().map_err(|_| {
        format!("{} is not a number; write one such as 3, 0.25, 1e9 or NaN", excerpt(text))
    })
}

fn comment(mut rest: Rest<'_>) -> Result<Line<'_>, String> {
    let keyword = rest.word();
    let name = rest.word();
    if name.is_empty() || !matches!(keyword, "HELP" | "TYPE") {
        return Ok(Line::Nothing);
    }
    check_name(name, "metric")?;
    let text = rest.0.trim_start_matches(BLANKS);
    if keyword == "HELP" {
        return Ok(Line::Help(name, unescape(text)));
    }
    let kind = match text.to_ascii_lowercase().as_str() {
        "counter" => Kind::Counter,
        "gauge" => Kind::Gauge,
        "untyped" => Kind::Untyped,
        "histogram" => Kind::Histogram,
        "summary" => Kind::Summary,
        _ => {
            let name = excerpt(name);
            let text = excerpt(text);
            return Err(format!(
                "{name} has the type {text}; use counter, gauge, histogram, summary or untyped"
            ));
        }
    };
    Ok(Line::Type(name, kind))
}

fn sample(mut rest: Rest<'_>) -> Result<Sample<'_>, String> {
    let name = rest.up_to(&[' ', '\t', '{']);
    check_name(name, "metric")?;
    let labels = if rest.skip('{') { labels(&mut rest)? } else { Labels::new() };
    let value = match rest.word() {
        "" => return Err(format!("{} has no value; write a number after it", excerpt(name))),
        text => number(text)?,
    };
    match rest.0.trim_start_matches(BLANKS) {
        "" => Ok(Sample { name, labels, value }),
        more if more.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => Err(format!(
            "{} has a timestamp after its value, and those are not served; remove it",
            excerpt(name)
        )),
        more => Err(format!("{} follows the value; remove it", excerpt(more))),
    }
}

/// Reads from after the opening brace to after the closing one.
fn labels<'a>(rest: &mut Rest<'a>) -> Result<Labels<'a>, String> {
    let mut labels = Labels::new();
    while !rest.skip('}') {
        let name = rest.up_to(&[' ', '\t', '=', ',', '}']);
        if rest.0.is_empty() {
            return Err("the labels do not end; close them with }".into());
        }
        check_name(name, "label")?;
        let fault = |what| format!("the label {} {what}", excerpt(name));
        if !(rest.skip('=') && rest.skip('"')) {
            return Err(fault("has no quoted value; write name=\"value\""));
        }
        labels.push((name, rest.quoted().map_err(fault)?));
        if !rest.skip(',') && !rest.0.starts_with('}') {
            return Err(fault(r#"must be followed by , or }; write a quote in a value as \""#));
        }
    }
    labels.sort_unstable_by_key(|&(name, _)| name);
    if let Some(pair) = labels.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(format!("the label {} is given twice; give it once", excerpt(pair[0].0)));
    }
    labels.retain(|(_, value)| !value.is_empty());
    Ok(labels)
}

fn check_name(name: &str, of: &str) -> Result<(), String> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || (c == ':' && of == "metric");
    if name.is_empty() {
        Err(format!("a {of} name is missing; write name{{label=\"value\"}} 1"))
    } else if name.starts_with(|c: char| c.is_ascii_digit()) || !name.chars().all(is_legal) {
        let name = excerpt(name);
        Err(format!("{name} is not a {of} name; use letters, digits and _, and no digit first"))
    } else {
        Ok(())
    }
}

/// A backslash that escapes nothing is kept.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        plain.push(match chars.next_if(|next| c == '\\' && matches!(next, '\\' | '"' | 'n')) {
            Some('n') => '\n',
            escaped => escaped.unwrap_or(c),
        });
    }
    plain.into()
}

/// What is left of a line. Blanks may stand between any two tokens.
struct Rest<'a>(&'a str);

impl<'a> Rest<'a> {
    fn skip(&mut self, token: char) -> bool {
        self.0 = self.0.trim_start_matches(BLANKS);
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn word(&mut self) -> &'a str {
        self.up_to(&BLANKS)
    }

    fn up_to(&mut self, ends: &[char]) -> &'a str {
        let text = self.0.trim_start_matches(BLANKS);
        let token;
        (token, self.0) = text.split_at(text.find(ends).unwrap_or(text.len()));
        token
    }

    /// Reads from after the opening quote to after the closing one.
    fn quoted(&mut self) -> Result<Cow<'a, str>, &'static str> {
        let mut bytes = self.0.bytes().enumerate();
        while let Some((index, byte)) = bytes.next() {
            if byte == b'"' {
                let value = unescape(&self.0[..index]);
                self.0 = &self.0[index + 1..];
                return Ok(value);
            }
            if byte == b'\\' && !matches!(bytes.next(), Some((_, b'\\' | b'"' | b'n'))) {
                return Err(r"has a backslash that escapes nothing; write it as \\");
            }
        }
        Err(r"has no closing quote; write a line break in a value as \n")
    }
}

//! The syntax of one line.

use std::borrow::Cow;

use super::{Labels, Name, excerpt};

const BLANKS: [char; 3] = [' ', '\t', '\r'];

pub enum Line<'a> {
    /// A blank line or a comment, which OpenMetrics's `# UNIT` and `# EOF` count as.
    Nothing,
    Help(Name<'a>, Cow<'a, str>),
    Type(Name<'a>, Kind),
    Sample(Sample<'a>),
}

pub struct Sample<'a> {
    pub name: Name<'a>,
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
    Info,
    GaugeHistogram,
}

/// What becomes of a sample that has a timestamp. No report can hold one.
#[derive(Clone, Copy, PartialEq)]
pub enum Timestamps {
    Refused,
    Ignored,
}

pub fn parse(line: &str, timestamps: Timestamps) -> Result<Line<'_>, String> {
    // Files that were joined may each bring a byte-order mark.
    let line = line.trim_start_matches('\u{feff}').trim_matches(BLANKS);
    match line.strip_prefix('#') {
        Some(text) => comment(Rest(text)),
        None if line.is_empty() => Ok(Line::Nothing),
        None => sample(Rest(line), timestamps).map(Line::Sample),
    }
}

pub fn number(text: &str) -> Result<f64, String> {
    text.parse().map_err(|_| {
        format!("{} is not a number; write one such as 3, 0.25, 1e9 or NaN", excerpt(text))
    })
}

fn comment(mut rest: Rest<'_>) -> Result<Line<'_>, String> {
    let keyword = rest.word();
    if rest.0.is_empty() || !matches!(keyword, "HELP" | "TYPE") {
        return Ok(Line::Nothing);
    }
    let name = match rest.skip('"') {
        true => make_legal(&rest.quoted_name()?, "metric")?,
        false => check_name(rest.word(), "metric")?,
    };
    let text = rest.0.trim_start_matches(BLANKS);
    if keyword == "HELP" {
        return Ok(Line::Help(name, unescape(text)));
    }
    let kind = match text.to_ascii_lowercase().as_str() {
        "counter" => Kind::Counter,
        "gauge" | "stateset" => Kind::Gauge,
        "untyped" | "unknown" => Kind::Untyped,
        "histogram" => Kind::Histogram,
        "summary" => Kind::Summary,
        "info" => Kind::Info,
        "gaugehistogram" => Kind::GaugeHistogram,
        _ => {
            let name = excerpt(&name);
            let text = excerpt(text);
            return Err(format!(
                "{name} has the type {text}; use counter, gauge, histogram, summary or untyped"
            ));
        }
    };
    Ok(Line::Type(name, kind))
}

fn sample(mut rest: Rest<'_>, timestamps: Timestamps) -> Result<Sample<'_>, String> {
    let mut name = match rest.up_to(&[' ', '\t', '{']) {
        "" => None,
        bare => Some(check_name(bare, "metric")?),
    };
    let labels = if rest.skip('{') { labels(&mut rest, &mut name)? } else { Labels::new() };
    let name = name.ok_or_else(|| missing_name("metric"))?;
    let value = match rest.word() {
        "" => return Err(format!("{} has no value; write a number after it", excerpt(&name))),
        text => number(text)?,
    };
    match without_exemplar(rest.0).trim_matches(BLANKS) {
        "" => Ok(Sample { name, labels, value }),
        more if !more.parse().is_ok_and(f64::is_finite) => {
            Err(format!("{} follows the value; remove it", excerpt(more)))
        }
        _ if timestamps == Timestamps::Ignored => Ok(Sample { name, labels, value }),
        _ => Err(format!(
            "{} has a timestamp after its value, and those are not served; remove it",
            excerpt(&name)
        )),
    }
}

/// An exemplar, `# {trace_id="…"} 0.3`, runs to the end of the line.
fn without_exemplar(after_value: &str) -> &str {
    match after_value.split_once('#') {
        Some((before, exemplar)) if Rest(exemplar).skip('{') => before,
        _ => after_value,
    }
}

/// Reads from after the opening brace to after the closing one. A quoted name that has no value is
/// that of the `metric`.
fn labels<'a>(rest: &mut Rest<'a>, metric: &mut Option<Name<'a>>) -> Result<Labels<'a>, String> {
    let mut labels = Labels::new();
    while !rest.skip('}') {
        let quoted = if rest.skip('"') { Some(rest.quoted_name()?) } else { None };
        let bare = if quoted.is_none() { rest.up_to(&[' ', '\t', '=', ',', '}']) } else { "" };
        if rest.0.is_empty() {
            return Err("the labels do not end; close them with }".into());
        }
        match quoted {
            Some(name) if metric.is_none() && rest.skip_separator() => {
                *metric = Some(make_legal(&name, "metric")?);
            }
            Some(name) => labels.push(label(make_legal(&name, "label")?, rest)?),
            None => labels.push(label(check_name(bare, "label")?, rest)?),
        }
    }
    labels.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    if let Some(pair) = labels.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(format!("the label {} is given twice; give it once", excerpt(&pair[0].0)));
    }
    labels.retain(|(_, value)| !value.is_empty());
    // Every series is held until the text ends, and `weigh` allows for no spare capacity.
    labels.shrink_to_fit();
    Ok(labels)
}

/// Reads from after a label's name to the next label.
fn label<'a>(name: Name<'a>, rest: &mut Rest<'a>) -> Result<(Name<'a>, Cow<'a, str>), String> {
    let fault = |what| format!("the label {} {what}", excerpt(&name));
    if !(rest.skip('=') && rest.skip('"')) {
        return Err(fault("has no quoted value; write name=\"value\""));
    }
    let value = rest.quoted().map_err(fault)?;
    if !rest.skip_separator() {
        return Err(fault(r#"must be followed by , or }; write a quote in a value as \""#));
    }
    Ok((name, value))
}

fn check_name<'a>(name: &'a str, of: &str) -> Result<Name<'a>, String> {
    if name.is_empty() {
        Err(missing_name(of))
    } else if !name.char_indices().all(|(index, c)| is_legal(c, index, of)) {
        let name = excerpt(name);
        Err(format!("{name} is not a {of} name; use letters, digits and _, and no digit first"))
    } else {
        Ok(name.into())
    }
}

/// Puts `_` for each illegal character, as Prometheus's `underscores` escaping does.
fn make_legal(name: &str, of: &str) -> Result<Name<'static>, String> {
    if name.is_empty() {
        return Err(missing_name(of));
    }
    let mut legal = String::with_capacity(name.len());
    legal.extend(name.char_indices().map(|(at, c)| if is_legal(c, at, of) { c } else { '_' }));
    Ok(legal.into())
}

fn is_legal(c: char, index: usize, of: &str) -> bool {
    match c {
        '0'..='9' => index > 0,
        ':' => of == "metric",
        _ => c.is_ascii_alphabetic() || c == '_',
    }
}

fn missing_name(of: &str) -> String {
    format!("a {of} name is missing; write name{{label=\"value\"}} 1")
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

    /// Skips a comma, or stays before a closing brace.
    fn skip_separator(&mut self) -> bool {
        self.skip(',') || self.0.starts_with('}')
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

    fn quoted_name(&mut self) -> Result<Cow<'a, str>, String> {
        self.quoted().map_err(|what| format!("a quoted name {what}"))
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

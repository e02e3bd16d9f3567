//! Turns a reply into JSON values, and mends first what real servers write but JSON forbids.

use std::borrow::Cow;

use serde_json::Value;

use crate::budget::Budget;

/// serde_json reads no deeper.
const MAX_DEPTH: usize = 127;
/// Each grows to three bytes. With more of them than this, the reply is no text at all.
const MAX_BAD_BYTES: usize = 100_000;

// The most that each part takes in WebAssembly once it is parsed, with the allocator's share.
/// A list's buffer doubles as it grows, while the old one is still there.
const ELEMENT_BYTES: usize = 3 * 24;
const LIST_BYTES: usize = 112;
/// An object is a tree, each of whose nodes has room for eleven members, and may hold only five.
const OBJECT_BYTES: usize = 416;
const MEMBERS_IN_ONE_NODE: usize = 11;
const MEMBER_BYTES: usize = OBJECT_BYTES / 5;
const STRING_BYTES: usize = 16;

#[derive(Debug)]
pub enum Fault {
    NotText,
    Syntax(serde_json::Error),
    TooDeep,
    TooLarge,
}

impl Fault {
    /// `body` says what came, such as `a web page`.
    pub fn explain(&self, body: &str) -> String {
        match self {
            Self::NotText => format!("expected JSON, but got {body}"),
            Self::Syntax(error) => format!("expected JSON, but got {body} ({error})"),
            Self::TooDeep => format!("the JSON is nested more than {MAX_DEPTH} levels deep"),
            Self::TooLarge => format!(
                "{body} hold too many values to fit in memory; ask the server for less, as with a \
                 query in the URL"
            ),
        }
    }
}

pub fn parse(body: Vec<u8>, budget: &mut Budget) -> Result<Value, Fault> {
    budget.scale_to_reply(body.len());
    let (text, parsed_bytes) = mend(&decode(&body)?)?;
    drop(body);
    if !budget.take_for_document(text.len(), parsed_bytes) {
        return Err(Fault::TooLarge);
    }
    serde_json::from_str(&text).map_err(Fault::Syntax)
}

fn decode(body: &[u8]) -> Result<Cow<'_, str>, Fault> {
    let (text, _, has_bad_bytes) = encoding_rs::UTF_8.decode(body);
    match has_bad_bytes && text.matches('\u{fffd}').nth(MAX_BAD_BYTES).is_some() {
        true => Err(Fault::NotText),
        false => Ok(text),
    }
}

/// Gives strict JSON, and how many bytes its values will take.
fn mend(mut rest: &str) -> Result<(String, usize), Fault> {
    // `NaN,` grows the most, to `null,`.
    let mut mended = String::with_capacity(rest.len() + rest.len() / 4 + 1);
    let mut weight = Weight::default();
    while !rest.is_empty() {
        let token;
        (token, rest) = rest.split_at(token_length(rest.as_bytes()));
        let token = mend_token(token);
        weight.add(&token)?;
        mended.push_str(&token);
    }
    mended.shrink_to_fit();
    Ok((mended, weight.bytes))
}

/// A token is a string, one mark of punctuation, a run of spaces, or a bare word or number.
fn token_length(text: &[u8]) -> usize {
    let is_punctuation = |byte: &u8| matches!(byte, b'{' | b'}' | b'[' | b']' | b',' | b':' | b'"');
    let end = match text[0] {
        b'"' => {
            let mut is_escaped = true;
            let closes = |&byte: &u8| {
                let closes = byte == b'"' && !is_escaped;
                is_escaped = byte == b'\\' && !is_escaped;
                closes
            };
            text.iter().position(closes).map(|quote| quote + 1)
        }
        first if is_punctuation(&first) => Some(1),
        first if first.is_ascii_whitespace() => text.iter().position(|b| !b.is_ascii_whitespace()),
        _ => text.iter().position(|byte| is_punctuation(byte) || byte.is_ascii_whitespace()),
    };
    end.unwrap_or(text.len())
}

fn mend_token(token: &str) -> Cow<'_, str> {
    let digits = token.strip_prefix('-').unwrap_or(token);
    let is_long_integer = digits.len() > 18 && digits.bytes().all(|byte| byte.is_ascii_digit());
    match token {
        // Java and Python write these.
        "NaN" | "Infinity" | "-Infinity" => "null".into(),
        // As a float it would lose digits, which a label needs.
        _ if is_long_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err() => {
            format!("\"{token}\"").into()
        }
        _ => token.into(),
    }
}

#[derive(Default)]
struct Weight {
    bytes: usize,
    /// The lists and objects that have begun and not ended.
    open: Vec<Container>,
}

enum Container {
    List,
    Object { members: usize },
}

impl Weight {
    fn add(&mut self, token: &str) -> Result<(), Fault> {
        match token {
            "[" => self.open.push(Container::List),
            "{" => self.open.push(Container::Object { members: 0 }),
            "]" | "}" => drop(self.open.pop()),
            _ => {}
        }
        let bytes = match (token.as_bytes()[0], self.open.last_mut()) {
            (b'[', _) => LIST_BYTES,
            (b'"', _) => STRING_BYTES + token.len(),
            (b',', Some(Container::List)) => ELEMENT_BYTES,
            (b':', Some(Container::Object { members })) => {
                *members += 1;
                match *members {
                    1 => OBJECT_BYTES,
                    ..=MEMBERS_IN_ONE_NODE => 0,
                    // The one node splits in two, under a third.
                    count if count == MEMBERS_IN_ONE_NODE + 1 => 2 * OBJECT_BYTES + MEMBER_BYTES,
                    _ => MEMBER_BYTES,
                }
            }
            _ => 0,
        };
        self.bytes = self.bytes.saturating_add(bytes);
        if self.open.len() > MAX_DEPTH { Err(Fault::TooDeep) } else { Ok(()) }
    }
}

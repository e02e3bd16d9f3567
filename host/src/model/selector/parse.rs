//! Reads a selector from its text.

use std::str::FromStr;

use regex_lite::{Regex, RegexBuilder};

use super::{Condition, NAME, Pattern, Selector};

/// Matching takes time in proportion to an expression's compiled size.
const MAX_REGEX_BYTES: usize = 64 << 10;
const EXAMPLE: &str = r#"a selector looks like name{label="value",other=~"a.*"}"#;

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parser = Parser(text);
        let mut selector = Self { of_name: Vec::new(), of_labels: Vec::new() };
        if let Some(name) = parser.name() {
            let pattern = Pattern::Exactly(name.into());
            selector.of_name.push(Condition { pattern, is_negated: false });
        }
        if parser.takes("{") {
            while !parser.takes("}") {
                match parser.matcher()? {
                    (NAME, condition) => selector.of_name.push(condition),
                    (label, condition) => selector.of_labels.push((label.into(), condition)),
                }
                if !parser.takes(",") && !parser.0.starts_with('}') {
                    return Err(parser.expected("`,` or `}`"));
                }
            }
        }
        if selector.of_name.is_empty() && selector.of_labels.is_empty() {
            return Err(format!("the selector names no metric and no label; {EXAMPLE}"));
        }
        match parser.0.trim_ascii() {
            "" => Ok(selector),
            rest => Err(format!(
                "`{rest}` cannot follow in a selector, which has no functions, ranges or \
                 wildcards; {EXAMPLE}"
            )),
        }
    }
}

fn compile(pattern: &str) -> Result<Regex, regex_lite::Error> {
    RegexBuilder::new(pattern).dot_matches_new_line(true).size_limit(MAX_REGEX_BYTES).build()
}

/// The text that is left. Each step passes over the blanks before it.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn takes(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn name(&mut self) -> Option<&'a str> {
        let text = self.0.trim_ascii_start();
        let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "_:".contains(c));
        let name = &text[..text.len() - rest.len()];
        name.starts_with(|c: char| !c.is_ascii_digit()).then(|| {
            self.0 = rest;
            name
        })
    }

    fn matcher(&mut self) -> Result<(&'a str, Condition), String> {
        let label = self.name().ok_or_else(|| self.expected("a label's name or `}`"))?;
        let operator = ["=~", "!~", "!=", "="].into_iter().find(|operator| self.takes(operator));
        let operator = operator.ok_or_else(|| self.expected("`=`, `!=`, `=~` or `!~`"))?;
        let value = self.quoted()?;
        let pattern = if operator.ends_with('~') {
            // It is compiled alone first, as a stray `)` would break out of the anchors.
            let regex = compile(&value).and_then(|_| compile(&format!("^(?:{value})$")));
            let explain = |why| format!("mend the regular expression for `{label}`: {why}");
            Pattern::Regex(regex.map_err(explain)?)
        } else {
            Pattern::Exactly(value)
        };
        Ok((label, Condition { pattern, is_negated: operator.starts_with('!') }))
    }

    /// A backslash that escapes nothing stays, as in a regular expression's `\.` or `\d`.
    fn quoted(&mut self) -> Result<String, String> {
        let quote = ["\"", "'", "`"].into_iter().find(|quote| self.takes(quote));
        let quote = quote.ok_or_else(|| self.expected("a value in quotes"))?;
        let mut value = String::new();
        let mut characters = self.0.chars();
        let mut next = || characters.next().ok_or(format!("a value lacks its closing {quote}"));
        loop {
            match next()? {
                end if quote.starts_with(end) => break,
                '\\' if quote != "`" => match next()? {
                    'n' => value.push('\n'),
                    'r' => value.push('\r'),
                    't' => value.push('\t'),
                    escaped @ ('\\' | '"' | '\'') => value.push(escaped),
                    other => value.extend(['\\', other]),
                },
                plain => value.push(plain),
            }
        }
        self.0 = characters.as_str();
        Ok(value)
    }

    fn expected(&self, what: &str) -> String {
        let place = match self.0.trim_ascii() {
            "" => "at its end".into(),
            rest => format!("at `{rest}`"),
        };
        format!("the selector needs {what} {place}; {EXAMPLE}")
    }
}

//! Characters that pass for ASCII, or cannot be seen. Word processors, chat programs and web pages
//! put them into text that is then pasted into a config.

use std::ops::Range;

use toml_parser::Source;
use toml_parser::lexer::TokenKind;

const SPACE: &str = "type a plain space instead";
const QUOTE: &str = "type a straight quote instead";

/// Names the first such character in a text, and says what to do about it.
pub fn find(text: &str) -> Option<String> {
    text.chars().find_map(describe)
}

/// The same for the line of a syntax error, apart from its comment and its whole strings, where
/// any character may stand.
pub fn find_in_syntax(text: &str, line: &Range<usize>) -> Option<String> {
    let tokens = Source::new(text).lex().skip_while(|token| token.span().end() <= line.start);
    tokens.take_while(|token| token.span().start() < line.end).find_map(|token| {
        let written = text.get(token.span().start()..token.span().end())?;
        let is_unclosed = |quote| !written.ends_with(quote);
        match token.kind() {
            TokenKind::Atom if written.starts_with("```") => {
                Some("a Markdown fence (```); delete it".into())
            }
            TokenKind::Atom => find(written).or_else(|| written.chars().find_map(describe_other)),
            TokenKind::BasicString if is_unclosed('"') => written.chars().rev().find_map(describe),
            TokenKind::LiteralString if is_unclosed('\'') => {
                written.chars().rev().find_map(describe)
            }
            _ => None,
        }
    })
}

fn describe(character: char) -> Option<String> {
    let (name, fix) = match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", SPACE),
        '\u{85}' | '\u{2028}' | '\u{2029}' => ("a Unicode line break", "type a plain one instead"),
        _ if character.is_whitespace() && !character.is_ascii() => ("a special space", SPACE),
        '\u{200b}' => ("a zero-width space", "delete it"),
        '\u{feff}' => ("a byte-order mark", "delete it"),
        '\u{ad}' => ("a soft hyphen", "delete it"),
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' => {
            ("an invisible character", "delete it")
        }
        '\u{2018}'..='\u{201f}' => ("a curly quote", QUOTE),
        '«' | '»' | '‹' | '›' | '′' | '″' | '´' => ("a typographic quote", QUOTE),
        '\u{2010}'..='\u{2015}' | '\u{2212}' => ("a typographic dash", "type a plain - instead"),
        '\u{ff01}'..='\u{ff5e}' => ("a full-width character", "type its ASCII form instead"),
        _ => return None,
    };
    Some(format!("{name} ({}); {fix}", code_point(character)))
}

/// Letters of other scripts can look like Latin ones too.
fn describe_other(character: char) -> Option<String> {
    (!character.is_ascii()).then(|| {
        let code = code_point(character);
        format!("`{character}` ({code}), which is not ASCII; retype it, or put the text in quotes")
    })
}

fn code_point(character: char) -> String {
    format!("U+{:04X}", u32::from(character))
}

//! Measures how deeply a TOML text nests, before anything is built from it.
//!
//! The TOML library limits brackets and the parts of a key, but not their product. Building,
//! converting and even dropping a value all recurse, and would overflow the stack.

use toml_parser::Source;
use toml_parser::parser::{Event, EventKind, RecursionGuard, parse_document};

/// Each part of a key is a level, and so is each list. No real config comes near this, and a
/// plugin's JSON stays within the 128 levels that parsers commonly take.
pub const MAX_LEVELS: usize = 64;

/// The offset at which the text first goes past [`MAX_LEVELS`].
pub fn find_too_deep(text: &str) -> Option<usize> {
    let mut levels = Levels::default();
    let mut too_deep = None;
    let mut measure = |event: Event| {
        if levels.follow(event.kind()) > MAX_LEVELS {
            too_deep.get_or_insert(event.span().start());
        }
    };
    // The parser itself recurses at each bracket.
    let mut guarded = RecursionGuard::new(&mut measure, MAX_LEVELS as u32 + 1);
    parse_document(&Source::new(text).lex().into_vec(), &mut guarded, &mut ());
    too_deep
}

#[derive(Default)]
struct Levels {
    /// The level of the last `[table]`.
    header: usize,
    /// The level of each list and inline table that is open.
    open: Vec<usize>,
    /// The parts of the key that is being read, or whose value is.
    key_parts: usize,
}

impl Levels {
    /// Returns the level that the text is at after this event.
    fn follow(&mut self, event: EventKind) -> usize {
        match event {
            EventKind::StdTableOpen | EventKind::ArrayTableOpen => *self = Self::default(),
            EventKind::StdTableClose | EventKind::ArrayTableClose => {
                self.header = std::mem::take(&mut self.key_parts);
            }
            EventKind::SimpleKey => self.key_parts += 1,
            EventKind::InlineTableOpen => self.enter(self.current()),
            EventKind::ArrayOpen => self.enter(self.current() + 1),
            EventKind::InlineTableClose | EventKind::ArrayClose => {
                self.open.pop();
                self.key_parts = 0;
            }
            EventKind::ValueSep => self.key_parts = 0,
            EventKind::Newline if self.open.is_empty() => self.key_parts = 0,
            _ => {}
        }
        // In a text with errors, tables can open without keys.
        self.current().max(self.open.len())
    }

    fn current(&self) -> usize {
        self.open.last().unwrap_or(&self.header) + self.key_parts
    }

    fn enter(&mut self, level: usize) {
        self.open.push(level);
        self.key_parts = 0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(parts: usize) -> String {
        vec!["a"; parts].join(".")
    }

    #[test]
    fn every_way_to_nest_counts_towards_one_limit() {
        let texts: [fn(usize) -> String; 6] = [
            |levels| format!("{} = 1.5", key(levels)),
            |levels| format!("[{}]\nb.c = 1\n[[{}]]", key(levels - 2), key(levels)),
            |levels| format!("a = {}{}", "[".repeat(levels - 1), "]".repeat(levels - 1)),
            |levels| format!("a = {}1{}", "{ a = ".repeat(levels - 1), "}".repeat(levels - 1)),
            |levels| format!("[a]\nb = [{{ x = [1], {} = {{ c = 1 }} }}]", key(levels - 4)),
            |levels| format!("{} = {{\n{} = 1\n}}", key(30), key(levels - 30)),
        ];
        for text in texts {
            assert_eq!(find_too_deep(&text(MAX_LEVELS)), None, "{}", text(MAX_LEVELS));
            assert!(find_too_deep(&text(MAX_LEVELS + 1)).is_some(), "{}", text(MAX_LEVELS));
        }
    }

    #[test]
    fn breadth_strings_and_comments_are_no_depth() {
        let brackets = "[{a.".repeat(100);
        let line =
            format!("a.b = [{}] # {brackets}\nc = '{brackets}'\n", "{ d.e = [] },".repeat(100));
        assert_eq!(find_too_deep(&line.repeat(100)), None);
    }
}

//! Compiles a regular expression, and refuses one that could use up a call on one line.

use regex_automata::meta::{self, Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, MatchKind, PatternID, Span};
use regex_syntax::hir::{self, Hir, HirKind};
use regex_syntax::{Error, ParserBuilder};

/// The most of a line that is searched, in bytes.
pub const MAX_REACH: usize = 64 << 10;
/// At worst, a search takes a step for each of an expression's parts at each byte of a line.
const MAX_STEPS: usize = 100 * MAX_REACH;
const MAX_PARTS: usize = 500;
const MAX_TEXT_BYTES: usize = 10_000;
/// The compiler recurses, and the stack is small.
const MAX_NESTING: u32 = 50;
const MAX_COMPILED_BYTES: usize = 4 << 20;
const CACHE_BYTES: usize = 1 << 20;
const TOO_LARGE: &str = "it is too large once its repeats are written out; use + or * for {n,m}";

pub struct Expression {
    /// How many bytes of a line it may search.
    pub reach: usize,
    regex: Regex,
    cache: Cache,
    captures: Captures,
    has_names: bool,
    /// Finds the text that every match starts with, if there is such.
    prefix: Option<Prefilter>,
}

impl Expression {
    pub fn new(text: &str) -> Result<Self, String> {
        if text.len() > MAX_TEXT_BYTES {
            return Err("it is too long; split it among several metrics".into());
        }
        if text.ends_with('\n') {
            return Err("it ends in a line feed, which no line holds; write it on one line".into());
        }
        if text.contains('\u{8}') {
            return Err(r"in double quotes, \b is a backspace; put it in single quotes".into());
        }
        let parsed = ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(text);
        let hir = parsed.map_err(|error| explain(&error))?;
        let parts = parts(&hir);
        if parts > MAX_PARTS {
            return Err(TOO_LARGE.into());
        }
        let limits = meta::Config::new()
            .nfa_size_limit(Some(MAX_COMPILED_BYTES))
            .hybrid_cache_capacity(CACHE_BYTES);
        let regex =
            Regex::builder().configure(limits).build_from_hir(&hir).map_err(|_| TOO_LARGE)?;
        let has_names = regex.group_info().all_names().any(|(.., name)| name.is_some());
        Ok(Self {
            reach: MAX_REACH.min(MAX_STEPS / parts),
            cache: regex.create_cache(),
            captures: regex.create_captures(),
            regex,
            has_names,
            prefix: Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &hir),
        })
    }

    pub fn compiled_bytes(&self) -> usize {
        self.regex.memory_usage()
    }

    /// The number and the name of each named group.
    pub fn named_groups(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.regex.group_info().pattern_names(PatternID::ZERO);
        names.enumerate().filter_map(|(group, name)| Some((group, name?)))
    }

    /// Looks for a match that lies within `line[..end]`.
    pub fn search(&mut self, line: &str, end: usize) -> bool {
        let input = Input::new(line).range(..end);
        if !self.has_names {
            return self.regex.search_half_with(&mut self.cache, &input.earliest(true)).is_some();
        }
        // With a known start, groups take one pass over the match in place of three. So the first
        // place where a match could start is tried by itself.
        if let Some(prefix) = &self.prefix {
            let Some(first) = prefix.find(line.as_bytes(), input.get_span()) else { return false };
            if self.capture(&input.clone().range(first.start..end).anchored(Anchored::Yes)) {
                return true;
            }
        }
        self.capture(&input)
    }

    fn capture(&mut self, input: &Input) -> bool {
        self.regex.search_captures_with(&mut self.cache, input, &mut self.captures);
        self.captures.is_match()
    }

    /// Where a named group was in the last match, if it had a part in that.
    pub fn group(&self, group: usize) -> Option<Span> {
        self.captures.get_group(group)
    }
}

fn parts(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Repetition(repeat) => {
            parts(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }

        other => other.subs().iter().map(parts).fold(1, usize::saturating_add),
    }
}

/// The library's own text takes several lines.
fn explain(error: &Error) -> String {
    let (why, span) = match error {
        Error::Parse(error) => (error.kind().to_string(), error.span()),
        Error::Translate(error) if *error.kind() == hir::ErrorKind::UnicodePropertyNotFound => {
            (r"\p{…} is not supported; use \w, or a range such as [а-я]".into(), error.span())
        }
        Error::Translate(error) => (error.kind().to_string(), error.span()),
        other => return other.to_string(),
    };
    format!("at character {}: {why}", span.start.column)
}

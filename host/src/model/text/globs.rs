//! Sets of globs over names.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};

/// The characters at which a glob stops standing for itself. Before `**`, a slash may match nothing.
const WILDCARDS: [char; 6] = ['*', '?', '[', '{', '\\', '/'];

/// Globs in which `*` matches any characters, slashes too.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: Vec<String>) -> Result<Self, String> {
        let set = compile(patterns.iter().map(String::as_str), false)?;
        Ok(Self { patterns, set })
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        !self.is_empty() && self.set.is_match(name)
    }

    /// As a list of what to include, in which no globs means everything.
    pub fn selects(&self, name: &str) -> bool {
        self.is_empty() || self.matches(name)
    }

    /// Each name that it selects starts with just one of these.
    pub fn prefixes(&self) -> Vec<&str> {
        let plain = self.patterns.iter().filter_map(|glob| glob.split(WILDCARDS).next());
        let mut prefixes = if self.is_empty() { vec![""] } else { plain.collect() };
        prefixes.sort_unstable();
        prefixes.dedup_by(|longer, shorter| longer.starts_with(*shorter));
        prefixes
    }
}

impl serde::Serialize for Globs {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.patterns.serialize(serializer)
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

pub fn compile<'a>(
    patterns: impl IntoIterator<Item = &'a str>,
    star_stops_at_slash: bool,
) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(parse(pattern, star_stops_at_slash)?);
    }
    set.build().map_err(|_| "the globs are too complex; use fewer or shorter ones".to_owned())
}

fn parse(pattern: &str, star_stops_at_slash: bool) -> Result<Glob, String> {
    // The glob library recurses on nested braces, so an unbounded pattern could overflow the stack.
    const MAX_BRACES: usize = 32;
    if pattern.matches('{').count() > MAX_BRACES {
        return Err(format!("a glob may hold {MAX_BRACES} pairs of braces at most"));
    }
    let glob = GlobBuilder::new(pattern).literal_separator(star_stops_at_slash).build();
    glob.map_err(|error| format!("`{pattern}` is not a glob: {}", error.kind()))
}

/// A glob that matches just this text.
pub fn literal(text: &str) -> String {
    globset::escape(text).replace('\\', r"\\")
}

//! Judges from a path's text how much work it can be, as one that runs cannot be stopped.
//!
//! Most paths visit each node once at most, and are always run. Three things multiply that: a
//! second `..`, selectors in one bracket that overlap, and a filter that searches from `$` again.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

const MAX_LENGTH: usize = 1000;
/// The parser's time grows exponentially with this.
const MAX_NESTING: usize = 6;
/// Each visit may select a node, and a list of this many takes up to 24 MB while it grows.
const MAX_VISITS: f64 = 2e6;

/// A string in either kind of quotes.
pub const QUOTED: &str = r#"'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*""#;
static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!(r"{QUOTED}|\S")).unwrap());
/// A `$` with the keys and indices after it. The groups catch a function before that, and any other
/// kind of step after it.
static FROM_ROOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\w\()?\$(?:\.[^\].\[*=!<>&|),]+|\[(?:'|-?\d+)\])*([.\[])?").unwrap()
});

#[derive(PartialEq)]
pub struct Cost {
    further_descents: i32,
    searches_from_root: i32,
    overlap: f64,
}

impl Cost {
    pub fn of(path: &str) -> Result<Self, String> {
        if path.len() > MAX_LENGTH {
            return Err(format!("the path has over {MAX_LENGTH} bytes"));
        }
        let tokens: Vec<_> = TOKEN.find_iter(path).map(|token| token.as_str()).collect();
        // The path without its spaces, and with one `'` for each string.
        let outline: String = tokens.iter().map(|token| &token[..first_length(token)]).collect();
        let outline = outline.replace('"', "'");
        let searches = FROM_ROOT.captures_iter(&outline[1..]);
        let searches = searches.filter(|found| found.get(1).or(found.get(2)).is_some());
        Ok(Self {
            further_descents: outline.matches("..").skip(1).count() as i32,
            searches_from_root: searches.count() as i32,
            overlap: overlap(&tokens)?,
        })
    }

    pub fn check(&self, root: &Value) -> Result<(), String> {
        if self.further_descents + self.searches_from_root == 0 && self.overlap == 1.0 {
            return Ok(());
        }
        let (nodes, depth) = measure(root);
        let visits = nodes.powi(1 + self.searches_from_root)
            * depth.powi(self.further_descents)
            * self.overlap;
        if visits > MAX_VISITS {
            return Err(format!(
                "is too costly for {nodes} values; use `..` only once, and no `$` in a filter"
            ));
        }
        Ok(())
    }
}

fn first_length(token: &str) -> usize {
    token.chars().next().map_or(0, char::len_utf8)
}

/// How often the selectors of all brackets together can select one node.
fn overlap(tokens: &[&str]) -> Result<f64, String> {
    let mut overlap = 1.0;
    // For each open bracket or parenthesis, the texts between its commas.
    let mut open: Vec<Vec<String>> = Vec::new();
    for &token in tokens {
        match (token, open.last_mut()) {
            ("[" | "(", _) => open.push(vec![String::new()]),
            (")", _) => drop(open.pop()),
            ("]", _) => {
                let selectors = open.pop().unwrap_or_default();
                let is_single = |selector: &&String| {
                    selector.starts_with(['\'', '"']) || selector.parse::<u64>().is_ok()
                };
                let distinct: BTreeSet<_> = selectors.iter().filter(is_single).collect();
                overlap *= (selectors.len() - distinct.len().saturating_sub(1)) as f64;
            }
            (",", Some(selectors)) => selectors.push(String::new()),
            (_, Some(selectors)) => selectors.last_mut().unwrap().push_str(token),
            (_, None) => {}
        }
        if open.len() > MAX_NESTING {
            return Err(format!("the path nests over {MAX_NESTING} brackets and parentheses"));
        }
    }
    Ok(overlap)
}

/// The number of nodes, and of levels.
fn measure(node: &Value) -> (f64, f64) {
    let elements = node.as_array().into_iter().flatten();
    let members = node.as_object().into_iter().flat_map(|object| object.values());
    elements.chain(members).map(measure).fold((1.0, 1.0), |(nodes, depth), (more, below)| {
        (nodes + more, f64::max(depth, below + 1.0))
    })
}

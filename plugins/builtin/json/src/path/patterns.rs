//! JSONPath's functions `match` and `search`, on a small regular expression engine.

use std::cell::RefCell;
use std::collections::BTreeMap;

use regex_lite::Regex;
use serde_json::json;
use serde_json_path::JsonPath;
use serde_json_path::functions::{LogicalType, ValueType};

use super::cost::QUOTED;

/// The engine gets through this in well under a second.
const MAX_SEARCHED_BYTES: usize = 2 << 20;
/// A pattern may come from the reply, so there can be any number of them.
const MAX_KEPT_PATTERNS: usize = 32;

/// The crate passes a function only its arguments, and takes back no error.
#[derive(Default)]
struct Shared {
    compiled: BTreeMap<String, Regex>,
    searched_bytes: usize,
    fault: Option<String>,
}

thread_local! {
    static SHARED: RefCell<Shared> = RefCell::default();
}

/// Runs a query, and fails if one of its patterns could not be used.
pub fn watch<T>(query: impl FnOnce() -> T) -> Result<T, String> {
    let selected = query();
    SHARED.with_borrow_mut(|shared| {
        shared.searched_bytes = 0;
        shared.fault.take().map_or(Ok(selected), Err)
    })
}

/// Tries each pattern that is written in the path. By the RFC a wrong one would just never match.
pub fn check(path: &str) -> Result<(), String> {
    // Only these two functions have a second argument.
    let strings = Regex::new(&format!(r",\s*({QUOTED})\s*\)|{QUOTED}")).unwrap();
    for pattern in strings.captures_iter(path).filter_map(|found| found.get(1)) {
        let trial = JsonPath::parse(&format!("$[?search(@, {})]", pattern.as_str()));
        let trial = trial.map_err(|error| error.to_string())?;
        watch(|| trial.query(&json!([""])).len()).map_err(|why| format!("`{path}` {why}"))?;
    }
    Ok(())
}

#[serde_json_path::function(name = "match")]
fn match_whole(text: ValueType, pattern: ValueType) -> LogicalType {
    test(&text, &pattern, |pattern| format!("(?R)^(?:{pattern})$")).into()
}

#[serde_json_path::function]
fn search(text: ValueType, pattern: ValueType) -> LogicalType {
    test(&text, &pattern, |pattern| format!("(?R){pattern}")).into()
}

fn test(text: &ValueType, pattern: &ValueType, translate: fn(&str) -> String) -> bool {
    let [text, pattern] = [text, pattern].map(|argument| argument.as_value()?.as_str());
    let Some((text, pattern)) = text.zip(pattern) else { return false };
    SHARED.with_borrow_mut(|shared| {
        shared.fault.is_none()
            && shared.test(text, translate(pattern)).unwrap_or_else(|fault| {
                shared.fault = Some(fault);
                false
            })
    })
}

impl Shared {
    fn test(&mut self, text: &str, pattern: String) -> Result<bool, String> {
        self.searched_bytes += text.len() + 1;
        if self.searched_bytes > MAX_SEARCHED_BYTES {
            let limit = MAX_SEARCHED_BYTES >> 20;
            return Err(format!("searches over {limit} MiB of text; compare with == instead"));
        }
        if !self.compiled.contains_key(&pattern) {
            let regex = Regex::new(&pattern);
            let regex = regex.map_err(|error| format!("has a wrong pattern: {error}"))?;
            if self.compiled.len() == MAX_KEPT_PATTERNS {
                self.compiled.clear();
            }
            self.compiled.insert(pattern.clone(), regex);
        }
        Ok(self.compiled[&pattern].is_match(text))
    }
}

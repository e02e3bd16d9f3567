//! A JSONPath from the config, as RFC 9535 defines it.

mod cost;
mod patterns;

use std::fmt;

use serde::Deserialize;
use serde_json::Value;
use serde_json_path::JsonPath;

use cost::Cost;

#[derive(Deserialize, PartialEq)]
#[serde(try_from = "String")]
pub struct Path {
    text: String,
    parsed: JsonPath,
    cost: Cost,
    /// The path less its last step, less its last two, and so on, down to `$`.
    beginnings: Vec<(String, JsonPath)>,
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        let written = written.trim();
        let Some(steps) = written.strip_prefix(['$', '@']) else {
            return Err(format!("a path starts with `$`; {}", advise(written)));
        };
        let text = format!("${steps}");
        let cost = Cost::of(&text)?;
        let parsed = JsonPath::parse(&text)
            .map_err(|error| format!("`{written}` is not JSONPath ({error}); {}", advise(steps)))?;
        patterns::check(&text)?;

        let beginnings = text.rmatch_indices(['.', '[']).filter_map(|(end, _)| {
            Some((text[..end].to_owned(), JsonPath::parse(&text[..end]).ok()?))
        });
        Ok(Self { beginnings: beginnings.collect(), text, parsed, cost })
    }
}

/// Gives the JSONPath for what was written as bare keys, or as for jq, or else examples.
fn advise(written: &str) -> String {
    let written = written.replace("[]", "[*]").replace(".[", "[");
    let mut path = String::from("$");
    for step in written.strip_prefix('.').unwrap_or(&written).split_terminator('.') {
        let (key, brackets) = step.split_at(step.find('[').unwrap_or(step.len()));
        path += &match key {
            "" if !brackets.is_empty() => brackets.to_owned(),
            _ if key.parse::<u32>().is_ok() => format!("[{key}]{brackets}"),
            _ if key.contains(['-', ':', '@']) => format!("['{key}']{brackets}"),
            _ => format!(".{step}"),
        };
    }
    match JsonPath::parse(&path) {
        Ok(_) => format!("write \"{path}\""),
        Err(_) => "write one such as $.a[0].b, $['a b'], $.a[*] or $.a[?@.b == 'c']".into(),
    }
}

impl Path {
    pub fn select<'a>(&self, root: &'a Value) -> Result<Vec<&'a Value>, String> {
        let about_path = |why| format!("`{self}` {why}");
        self.cost.check(root).map_err(about_path)?;
        patterns::watch(|| self.parsed.query(root).all()).map_err(about_path)
    }

    /// For a path that selects nothing: its longest beginning that does, and what that selects.
    pub fn dead_end<'a>(&self, root: &'a Value) -> (&str, Vec<&'a Value>) {
        let reached = self.beginnings.iter().find_map(|(text, path)| {
            let nodes = patterns::watch(|| path.query(root).all()).ok()?;
            (!nodes.is_empty()).then_some((&**text, nodes))
        });
        reached.unwrap_or(("$", vec![root]))
    }

    /// Whether it begins with a key, and so expects an object that has it.
    pub fn starts_with_key(&self) -> bool {
        !["$.*", "$[*", "$[?"].iter().any(|start| self.text.starts_with(start))
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

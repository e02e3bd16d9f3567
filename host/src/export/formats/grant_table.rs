//! The config that would allow what a source was refused.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::config::SourceSpec;
use crate::config::grants::Grants;
use crate::model::journal::{Refusal, Remedy};
use crate::model::text::untrusted;

/// A list that makes a longer line gets a line for each pattern.
const WIDEST_LINE: usize = 100;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GrantTable {
    /// The config file to add it to, which may not exist yet.
    pub file: String,
    /// A `[sources.NAME]` table in TOML. It keeps the grants that the source has.
    pub table: String,
}

impl GrantTable {
    /// Gives `None` if no grant would allow any of the refused accesses.
    pub fn new(spec: &SourceSpec, refusals: &[Refusal]) -> Option<Self> {
        let mut lists = String::new();
        for (key, written) in &spec.amendment.written {
            let mut patterns = written.clone();
            for refusal in refusals {
                if let Remedy::Grant { key: wanted, pattern } = &refusal.remedy
                    && wanted == key
                    && !patterns.contains(pattern)
                    && is_valid(key, pattern)
                {
                    patterns.push(pattern.clone());
                }
            }
            if patterns.len() > written.len() {
                lists += &list(key, &patterns);
            }
        }
        (!lists.is_empty()).then(|| Self {
            file: spec.amendment.file.display().to_string(),
            table: format!("[sources.{}]\n{lists}", spec.name),
        })
    }
}

/// A plugin can ask for what no grant can name, such as port 0, and that would spoil the config.
fn is_valid(key: &str, pattern: &String) -> bool {
    !pattern.contains("{config.") && Grants::check(key, std::slice::from_ref(pattern)).is_ok()
}

fn list(key: &str, patterns: &[String]) -> String {
    let line = config_line(key, patterns);
    if line.len() <= WIDEST_LINE {
        return line + "\n";
    }
    let items = patterns.iter().map(|pattern| format!("    {},\n", untrusted::toml(&**pattern)));
    format!("{key} = [\n{}]\n", items.collect::<String>())
}

/// Writes a line such as `key = ["a", "b"]`.
pub fn config_line(key: &str, patterns: &[String]) -> String {
    let quoted: Vec<_> = patterns.iter().map(|pattern| untrusted::toml(&**pattern)).collect();
    format!("{key} = [{}]", quoted.join(", "))
}

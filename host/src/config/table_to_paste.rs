//! The config that would give a source what its plugin asks for, and what it was refused.

use super::SourceSpec;
use super::grants::Grants;
use super::manifest::Offer;
use crate::model::journal::{Refusal, Remedy};
use crate::model::text::untrusted;

/// A list that makes a longer line gets a line for each pattern.
const WIDEST_LINE: usize = 100;

/// A `[sources.NAME]` table for the file of the source's amendment. It keeps the grants that the
/// source has. Gives `None` if there is nothing to add.
pub fn table_to_paste(spec: &SourceSpec, offer: &Offer, refusals: &[Refusal]) -> Option<String> {
    let mut wanted = offer.grants.clone();
    for refusal in refusals {
        if let Remedy::Grant { key, pattern } = &refusal.remedy
            && !spec.amendment.has_pattern(key, pattern)
            && !wanted.contains(&(key, pattern.clone()))
            && !offer.unmet.iter().any(|ask| ask.key == *key && ask.value == *pattern)
            && is_valid(key, pattern)
        {
            wanted.push((key, pattern.clone()));
        }
    }

    let mut lines = String::new();
    for (key, written) in &spec.amendment.written {
        let new = wanted.iter().filter(|(wanted, _)| wanted == key).map(|(_, pattern)| pattern);
        let patterns: Vec<_> = written.iter().chain(new).cloned().collect();
        if patterns.len() > written.len() {
            lines += &list(key, &patterns);
        }
    }
    for (key, value) in &offer.settings {
        lines += &format!("{key} = {}\n", untrusted::toml(value.clone()));
    }
    for (name, value) in &offer.defaults {
        lines += &format!("config.{name} = {}\n", untrusted::toml(value.clone()));
    }
    for (name, help) in &offer.missing {
        lines += &format!("# config.{name} = …  # Required, {help}\n");
    }
    (!lines.is_empty()).then(|| format!("[sources.{}]\n{lines}", spec.name))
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
    format!("{key} = {}", untrusted::toml(patterns))
}

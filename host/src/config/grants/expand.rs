//! Grants that name a value of the plugin's own config, as `{config.KEY}`.

use serde_json::{Map, Value as Json};

pub type PluginConfig = Map<String, Json>;

/// Each list that a pattern names multiplies its grants, so a short config could make millions.
const MAX_GRANTS: usize = 100_000;

/// Replaces each name with its value, or with each item of its list. A pattern whose value is unset
/// or empty grants nothing.
pub fn expand(patterns: &[String], config: &PluginConfig) -> Result<Vec<String>, String> {
    expand_with(patterns, config, |value| value)
}

/// The same for URLs. A grant covers every query, so a value's own, which may be secret, is cut.
pub fn expand_urls(patterns: &[String], config: &PluginConfig) -> Result<Vec<String>, String> {
    expand_with(patterns, config, |url| url.split(['?', '#']).next().unwrap_or(url))
}

/// Leaves out the config values that are `meant_for_another` key. So one value can be a URL, a TCP
/// address or a socket's path, and be named under several keys.
pub fn expand_except(
    expand: fn(&[String], &PluginConfig) -> Result<Vec<String>, String>,
    patterns: &[String],
    config: &PluginConfig,
    meant_for_another: impl Fn(&str) -> bool,
) -> Result<Vec<String>, String> {
    let mut expanded = Vec::new();
    for pattern in patterns {
        let is_kept = |text: &String| !(pattern.starts_with("{config.") && meant_for_another(text));
        expanded.extend(expand(std::slice::from_ref(pattern), config)?.into_iter().filter(is_kept));
    }
    Ok(expanded)
}

/// The keys that a pattern names.
pub fn names(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split("{config.").skip(1).filter_map(|piece| Some(piece.split_once('}')?.0))
}

fn expand_with(
    patterns: &[String],
    config: &PluginConfig,
    trim: fn(&str) -> &str,
) -> Result<Vec<String>, String> {
    let mut expanded = Vec::new();
    for pattern in patterns {
        let mut pieces = pattern.split("{config.");
        let mut starts = vec![pieces.next().unwrap_or_default().to_owned()];
        for piece in pieces {
            let (key, after) =
                piece.split_once('}').ok_or("a `{config.` lacks its closing brace")?;
            let values = values(config, key)?;
            if starts.len().saturating_mul(values.len()) > MAX_GRANTS {
                return Err(format!("config.{key} makes over {MAX_GRANTS} grants; list fewer"));
            }
            let join = |start: &str, value: &str| match after.starts_with('/') {
                true => [start, trim(value).trim_end_matches('/'), after].concat(),
                false => [start, trim(value), after].concat(),
            };
            let joined =
                starts.iter().flat_map(|start| values.iter().map(|value| join(start, value)));
            starts = joined.collect();
        }
        expanded.append(&mut starts);
    }
    Ok(expanded)
}

fn values<'a>(config: &'a PluginConfig, key: &str) -> Result<Vec<&'a str>, String> {
    let values = match config.get(key) {
        None => &[],
        Some(Json::Array(items)) => items.as_slice(),
        Some(value) => std::slice::from_ref(value),
    };
    let texts = values.iter().map(Json::as_str).filter(|&text| text != Some(""));
    let texts: Option<_> = texts.collect();
    texts.ok_or_else(|| format!("config.{key} must be a string or a list of strings"))
}

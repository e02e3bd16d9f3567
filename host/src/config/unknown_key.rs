//! What to say of a key that a table does not take.

/// With less likeness than this, the nearest key is only a guess, and all are listed.
const GOOD_LIKENESS: f64 = 0.8;

pub fn nearest(key: &str, valid: &[String]) -> String {
    let key = key.to_lowercase();
    let likeness = |valid: &&String| strsim::jaro_winkler(valid, &key);
    match valid.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(nearest) if likeness(&nearest) >= GOOD_LIKENESS => {
            format!("the nearest valid key is `{nearest}`")
        }
        Some(nearest) => {
            format!("the nearest valid key is `{nearest}` (valid here: {})", valid.join(", "))
        }
        None => "remove it".into(),
    }
}

/// In a source's table, whatever is not a slip of the finger is most likely meant for its plugin.
/// Mere likeness would not do: a plugin's `max-age` starts as `max-series` does.
pub fn in_a_source(key: &str, valid: &[String]) -> String {
    let plain = key.to_lowercase().replace('_', "-");
    let slips = |valid: &&String| strsim::osa_distance(valid, &plain);
    let is_meant =
        |valid: &&String| slips(valid) <= valid.len().div_ceil(5) || valid.starts_with(&plain);
    match valid.iter().filter(is_meant).min_by_key(slips) {
        Some(meant) => format!("the nearest valid key is `{meant}`"),
        None => format!(
            "a plugin's own setting belongs under `config`, as `config.{key}`, and a grant under \
             `allow` (valid here: {})",
            valid.join(", ")
        ),
    }
}

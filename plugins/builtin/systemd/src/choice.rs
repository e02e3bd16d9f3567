//! Which units the config chooses.

use gaugebox_sdk::config::strings;
use glob::Pattern;
use serde::{Deserialize, Deserializer, de};

const USUAL_SUFFIXES: [&str; 6] = [".service", ".socket", ".timer", ".target", ".path", ".swap"];
/// These units come and go with devices, containers and logins, and node_exporter leaves them out.
const NOISY_SUFFIXES: [&str; 5] = [".automount", ".device", ".mount", ".scope", ".slice"];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Choice {
    /// Empty if the key is absent, which chooses as `*` does.
    #[serde(deserialize_with = "some_globs")]
    units: Vec<Pattern>,
    #[serde(deserialize_with = "globs")]
    exclude_units: Vec<Pattern>,
}

impl Choice {
    pub fn includes(&self, name: &str) -> bool {
        let is_wanted = match self.units.as_slice() {
            [] => noisy_suffix(name).is_none(),
            globs => globs.iter().any(|glob| chooses(glob, name)),
        };
        is_wanted && !self.exclude_units.iter().any(|glob| glob.matches(name))
    }

    /// Warns of each glob that does nothing to the loaded units, where that looks like a mistake.
    pub fn warnings(&self, loaded: &[&str]) -> Vec<String> {
        let matches_any = |glob: &Pattern| loaded.iter().any(|name| glob.matches(name));
        let regex_advice = |glob: &Pattern| {
            let text = Some(glob.as_str()).filter(|text| text.contains(".*"))?;
            let meant = Pattern::new(&text.replace(".*", "*")).ok().filter(matches_any)?;
            Some(format!(
                "matches no unit, as it is a glob and not a regular expression; write `{meant}`, \
                 or `{}` if the dot is meant",
                text.replace(".*", "[.]*")
            ))
        };

        let mut warnings = Vec::new();
        for glob in &self.units {
            if loaded.iter().any(|name| chooses(glob, name)) {
                continue;
            }
            let noisy = loaded.iter().find(|name| glob.matches(name));
            let advice = match noisy.and_then(|name| noisy_suffix(name)) {
                Some(suffix) => format!("must end in `{suffix}` to choose such units"),
                None => regex_advice(glob).unwrap_or_else(|| {
                    "matches no loaded unit; `systemctl list-units --all` shows them".into()
                }),
            };
            warnings.push(format!("config.units: `{glob}` {advice}"));
        }
        // One list of exclusions serves a whole fleet, so it is usual for some to match nothing.
        for glob in &self.exclude_units {
            if let Some(advice) = regex_advice(glob).filter(|_| !matches_any(glob)) {
                warnings.push(format!("config.exclude-units: `{glob}` {advice}"));
            }
        }
        warnings
    }
}

fn noisy_suffix(name: &str) -> Option<&'static str> {
    NOISY_SUFFIXES.into_iter().find(|suffix| name.ends_with(suffix))
}

/// A noisy unit takes a glob that spells out its suffix, so `docker*` brings no container's scope.
fn chooses(glob: &Pattern, name: &str) -> bool {
    noisy_suffix(name).is_none_or(|suffix| glob.as_str().ends_with(suffix)) && glob.matches(name)
}

fn some_globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    let globs = Some(globs(deserializer)?).filter(|globs| !globs.is_empty());
    globs.ok_or_else(|| de::Error::custom("an empty list chooses no unit; for all, leave it out"))
}

fn globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Pattern>, D::Error> {
    strings(deserializer)?.iter().map(|text| glob(text).map_err(de::Error::custom)).collect()
}

fn glob(text: &str) -> Result<Pattern, String> {
    const EXAMPLE: &str = r#"["nginx.service", "postgresql@*"]"#;
    // In a unit's name, a backslash only ever starts an escape such as `\x2d`.
    let has_regex_escape = text.split('\\').skip(1).any(|rest| !rest.starts_with('x'));
    if has_regex_escape || text.starts_with(".*") || text.contains(['(', ')', '|', '+', '^', '$']) {
        return Err(format!(
            "`{text}` looks like a regular expression; give a list of globs, such as {EXAMPLE}"
        ));
    }
    let is_legal = |c: char| c.is_ascii_alphanumeric() || r":-_.\@*?[]!".contains(c);
    if text.is_empty() || !text.chars().all(is_legal) {
        return Err(format!(
            "no unit can have a name like `{text}`; give a list of globs, such as {EXAMPLE}"
        ));
    }
    // As for systemctl, a bare name is a service's.
    let is_bare = !text.contains(['*', '?', '['])
        && !USUAL_SUFFIXES.iter().chain(&NOISY_SUFFIXES).any(|suffix| text.ends_with(suffix));
    Pattern::new(&[text, if is_bare { ".service" } else { "" }].concat())
        .map_err(|error| format!("`{text}` is not a glob: {}", error.msg))
}

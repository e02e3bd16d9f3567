//! Which of a container's own labels are served, and under what names.

use std::collections::BTreeMap;

use gaugebox_sdk::Result;
use glob::Pattern;

/// Whoever starts a container chooses its labels, and each goes on all of its series.
const MOST_LABELS: usize = 16;
const MOST_BYTES: usize = 256;

pub type Labels = BTreeMap<String, String>;

pub struct ChosenLabels(Vec<Pattern>);

impl ChosenLabels {
    pub fn new(globs: &[String]) -> Result<Self> {
        let compile = |glob: &String| {
            Pattern::new(glob)
                .map_err(|error| format!("config.container-labels: `{glob}`: {}", error.msg))
        };
        Ok(Self(globs.iter().map(compile).collect::<Result<_, _>>()?))
    }

    /// Names them as cAdvisor does. Of two that come to the same name, the later counts.
    pub fn pick(&self, all: Option<&Labels>) -> Labels {
        let is_chosen = |(key, _): &(&String, &String)| {
            key.len() <= MOST_BYTES && self.0.iter().any(|glob| glob.matches(key))
        };
        let served = |(key, value): (&String, &String)| {
            let name = key.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
            let value = &value[..value.floor_char_boundary(MOST_BYTES)];
            (["container_label_", &name].concat(), value.into())
        };
        all.into_iter().flatten().filter(is_chosen).take(MOST_LABELS).map(served).collect()
    }
}

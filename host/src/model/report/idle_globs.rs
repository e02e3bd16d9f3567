//! Notices the globs of `include` and `exclude` that match nothing. As a rule they are mistyped, or
//! are regular expressions.

use super::{RawReport, Rules, Warnings};
use crate::model::text::globs::Globs;
use crate::model::text::untrusted;

/// The globs of `include` that no metric has matched yet.
#[derive(Default)]
pub struct IdleGlobs(Vec<Globs>);

impl IdleGlobs {
    /// `expected` are names that the plugin can report, with `*` for any ending. A glob for one of
    /// them is right even on a machine that lacks the thing, so one config can serve a fleet.
    pub fn new(rules: &Rules, expected: impl Iterator<Item = String>) -> Self {
        let each = rules.include.patterns().iter().flat_map(|glob| Globs::new(vec![glob.clone()]));
        let mut idle: Vec<_> = each.collect();
        if !idle.is_empty() {
            for name in expected {
                let covers = |glob: &str| {
                    name.strip_suffix('*').is_some_and(|start| glob.starts_with(start))
                };
                idle.retain(|glob| {
                    let text = &glob.patterns()[0];
                    is_regex(text) || !(glob.matches(&name) || covers(text))
                });
            }
        }
        Self(idle)
    }

    pub fn check(&mut self, report: &RawReport, rules: &Rules, warnings: &mut Warnings) {
        let records = [&report.live, &report.finished];
        self.0.retain(|glob| {
            !records.iter().any(|records| records.names().has_metric(|name| glob.matches(name)))
        });
        let has_metrics = records.iter().any(|records| !records.values().is_empty());
        let unmatched = self.0.iter().flat_map(Globs::patterns);
        // A plugin that has nothing to report says nothing of a glob that could match.
        let included = unmatched.filter(|glob| is_regex(glob) || has_metrics);
        let excluded = rules.exclude.patterns().iter().filter(|glob| is_regex(glob));
        let idle =
            included.map(|glob| ("include", glob)).chain(excluded.map(|glob| ("exclude", glob)));
        for (key, glob) in idle {
            let fix = match is_regex(glob) {
                true => "it is no regular expression, so write `*` for any characters",
                false => "mend or remove it",
            };
            let glob = untrusted::name(glob);
            warnings.add(|| format!("the glob `{glob}` in `{key}` matches no metric; {fix}"));
        }
    }
}

/// No metric's name holds one of these, and they mean nothing in a glob.
fn is_regex(glob: &str) -> bool {
    glob.starts_with('^') || glob.contains(['.', '|', '(', '+', '$'])
}

//! Gives each pushed series the `job` and `instance` that a scrape would have added.

use std::borrow::Cow;

use crate::model::report::{Labels, Sample, Value};
use crate::snapshot::{Snapshot, View};

const JOB: &str = "gaugebox";

pub type Pairs<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

/// The samples of a view that won their clashes.
pub fn served(view: &View) -> impl Iterator<Item = (&Sample, &Value)> {
    let samples = view.layout().samples.iter().zip(&view.part.report.values).enumerate();
    samples.filter(|&(index, _)| view.serves(index)).map(|(_, sample)| sample)
}

/// The labels that each record of a view is pushed with. They can make two series one.
pub fn record_labels<'a>(snapshot: &Snapshot, view: &'a View, instance: &'a str) -> Vec<Pairs<'a>> {
    let source = view.source.map(|source| &snapshot.sources[source].state);
    let is_operators =
        |name: &str| source.is_none_or(|state| state.spec.rules.labels.contains_key(name));
    view.layout().records.iter().map(|labels| identified(labels, instance, is_operators)).collect()
}

/// Adds `job` and `instance`, unless the operator has set them. A plugin's own are renamed, as in a
/// scrape, or one plugin's series from all machines would be one series.
fn identified<'a>(
    labels: &'a Labels,
    instance: &'a str,
    is_operators: impl Fn(&str) -> bool,
) -> Pairs<'a> {
    let mut pairs: Pairs = labels.iter().map(|(name, value)| (name.into(), value)).collect();
    for (name, value) in [("job", JOB), ("instance", instance)] {
        if let Some(index) = pairs.iter().position(|(label, _)| label == name) {
            if is_operators(name) {
                continue;
            }
            let mut renamed = name.to_owned();
            while pairs.iter().any(|(label, _)| *label == renamed) {
                renamed.insert_str(0, "exported_");
            }
            pairs[index].0 = renamed.into();
        }
        pairs.push((name.into(), value.into()));
    }
    pairs
}

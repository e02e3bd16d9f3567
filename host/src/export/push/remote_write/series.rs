//! A snapshot as a store sees it: series, each with its sorted labels and a value.

use std::borrow::Cow;

use foldhash::HashSet;

use super::wire;
use crate::export::push::protocol::SeriesList;
use crate::model::report::{Family, Labels};
use crate::model::text::number::number_text;
use crate::snapshot::{Snapshot, View};

const JOB: &str = "gaugebox";

// In a list, each series is its length as a little-endian `u32`, and its labels as a request has
// them.

fn each_series(list: &SeriesList) -> impl Iterator<Item = &[u8]> {
    let mut rest = &*list.0;
    std::iter::from_fn(move || {
        let (length, after) = rest.split_first_chunk()?;
        let labels;
        (labels, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(labels)
    })
}

fn add_series(SeriesList(list): &mut SeriesList, labels: &[(&str, &str)]) {
    let start = list.len();
    list.extend([0; 4]);
    for (name, value) in labels {
        wire::write_label(list, name, value);
    }
    let (length, labels) = list[start..].split_at_mut(4);
    length.copy_from_slice(&(labels.len() as u32).to_le_bytes());
}

/// Every series, at one moment.
#[derive(Default)]
pub struct Samples {
    pub series: SeriesList,
    values: Vec<f64>,
}

type Pairs<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

impl Samples {
    pub fn new(snapshot: &Snapshot, instance: &str) -> Self {
        let mut samples = Self::default();
        for view in &snapshot.views {
            let source = view.source.map(|source| &snapshot.sources[source].state);
            let is_operators =
                |name: &str| source.is_none_or(|state| state.spec.rules.labels.contains_key(name));
            let records = view.part.report.records.iter();
            let records: Vec<_> =
                records.map(|labels| identified(labels, instance, is_operators)).collect();
            for (index, family) in view.part.report.families.iter().enumerate() {
                samples.add(view, index, family, &records);
            }
        }
        samples
    }

    fn add(&mut self, view: &View, index: usize, family: &Family, records: &[Pairs]) {
        for sample in
            family.samples.iter().filter(|sample| !view.hidden.contains(&(index, sample.record)))
        {
            sample.value.for_each_series(|suffix, point, value| {
                let name = [&family.name, suffix].concat();
                let point = point.map(|(label, number)| (label, number_text(number)));
                let mut labels = vec![("__name__", &*name)];
                labels
                    .extend(records[sample.record].iter().map(|(name, value)| (&**name, &**value)));
                labels.extend(point.iter().map(|(label, number)| (*label, &**number)));
                labels.sort_unstable_by_key(|&(name, _)| name);
                add_series(&mut self.series, &labels);
                // A plugin's NaN may have any bits, even those of the stale marker.
                self.values.push(if value.is_nan() { f64::NAN } else { value });
            });
        }
    }

    /// Its samples, and a stale marker for each of the `earlier` series that it lacks.
    pub fn with_stale_markers<'a>(
        &'a self,
        earlier: &'a SeriesList,
    ) -> impl Iterator<Item = (&'a [u8], f64)> {
        let own = each_series(&self.series).zip(self.values.iter().copied());
        // Adding `job` and `instance` can make two series one, and Prometheus would refuse the
        // whole request for that.
        let mut seen = HashSet::default();
        seen.reserve(self.values.len());
        own.chain(each_series(earlier).map(|labels| (labels, wire::STALE)))
            .filter(move |&(labels, _)| seen.insert(labels))
    }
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

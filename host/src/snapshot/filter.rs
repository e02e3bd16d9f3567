//! The part of a snapshot that a reader asks for.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::{Index, Snapshot, View};
use crate::model::report::{Labels, Layout};
use crate::model::text::globs::Globs;

#[derive(Default)]
pub struct Filter {
    /// A series must be of one of these sources, unless there are none.
    pub sources: Vec<String>,
    /// Its name must match one of these, unless there are none.
    pub metrics: Globs,
    /// It must have each of these labels, with one of the values. An empty value stands for an
    /// absent label.
    pub labels: BTreeMap<String, Vec<String>>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.sources.is_empty() && !self.looks_inside_reports()
    }

    pub fn looks_inside_reports(&self) -> bool {
        !self.metrics.is_empty() || !self.labels.is_empty()
    }

    pub fn wants_source(&self, name: &str) -> bool {
        self.sources.is_empty() || self.sources.iter().any(|wanted| wanted == name)
    }

    /// The samples of a view that are wanted, in order, whether or not they are served.
    pub fn select(&self, snapshot: &Snapshot, view: &View) -> Vec<usize> {
        let mut labels: Vec<_> = self.labels.iter().map(|(name, any)| (&**name, &**any)).collect();
        match view.source {
            Some(index) if !self.wants_source(snapshot.sources[index].state.name()) => {
                return Vec::new();
            }
            // The host's own metrics go with the source that they are about.
            None if !self.sources.is_empty() => labels.push(("source", &self.sources)),
            _ => {}
        }
        let layout = view.layout();
        if labels.is_empty() && self.metrics.is_empty() {
            return (0..layout.samples.len()).collect();
        }
        Search { metrics: &self.metrics, labels, layout, index: Index::of(layout) }.run()
    }
}

/// A filter at work on one layout. It starts from the names or from a label, whichever leaves less
/// to look at, so that its cost goes with what it finds.
struct Search<'a> {
    metrics: &'a Globs,
    labels: Vec<(&'a str, &'a [String])>,
    layout: &'a Layout,
    index: Index<'a>,
}

impl Search<'_> {
    fn run(&self) -> Vec<usize> {
        let mut samples = match self.rarest_label() {
            Some((records, name, values)) if self.has_more_samples_by_name(records) => {
                self.by_label(name, values)
            }
            _ => self.by_name(),
        };
        samples.sort_unstable();
        samples
    }

    /// How many records have it, its name and its values. No index lists what a record lacks.
    fn rarest_label(&self) -> Option<(usize, &str, &[String])> {
        let present = self.labels.iter().filter(|(_, values)| !values.contains(&String::new()));
        let counted = present.map(|&(name, values)| {
            let counts = values.iter().map(|value| self.index.records_with(name, value).len());
            (counts.sum(), name, values)
        });
        counted.min()
    }

    /// The families whose names may match. None comes twice.
    fn candidates(&self) -> impl Iterator<Item = usize> {
        let prefixes = self.metrics.prefixes().into_iter();
        prefixes.flat_map(|prefix| self.index.families_from(prefix)).copied()
    }

    fn has_more_samples_by_name(&self, than: usize) -> bool {
        let mut samples = 0;
        self.candidates().any(|family| {
            samples += self.layout.families[family].samples.len();
            samples > than
        })
    }

    fn by_name(&self) -> Vec<usize> {
        let families = self.candidates().map(|family| &self.layout.families[family]);
        let wanted = families.filter(|family| self.metrics.selects(&family.name));
        let mut samples: Vec<_> = wanted.flat_map(|family| family.samples.clone()).collect();
        if !self.labels.is_empty() {
            let mut verdicts = HashMap::default();
            samples.retain(|&sample| {
                let verdict = verdicts.entry(self.layout.samples[sample].record);
                *verdict.or_insert_with(|| self.wants_labels(self.layout.labels_of(sample)))
            });
        }
        samples
    }

    fn by_label(&self, name: &str, values: &[String]) -> Vec<usize> {
        let values: BTreeSet<_> = values.iter().collect();
        let records = values.iter().flat_map(|value| self.index.records_with(name, value));
        let mut records: BTreeSet<_> = records.collect();
        records.retain(|&record| self.wants_labels(&self.layout.records[record]));
        let samples = records.iter().flat_map(|&record| self.index.samples_of(record)).copied();
        samples
            .filter(|&sample| self.metrics.selects(&self.layout.family_of(sample).name))
            .collect()
    }

    fn wants_labels(&self, labels: &Labels) -> bool {
        self.labels.iter().all(|(name, values)| {
            let value = labels.get(name).unwrap_or_default();
            values.iter().any(|wanted| *wanted == value)
        })
    }
}

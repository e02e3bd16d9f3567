//! The part of a snapshot that a reader asks for.

use std::collections::BTreeMap;

use super::{Snapshot, View};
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

    pub fn wants_metric(&self, name: &str) -> bool {
        self.metrics.selects(name)
    }

    /// For each record of a view, whether it is wanted. `None` if all are.
    pub fn wanted_records(&self, snapshot: &Snapshot, view: &View) -> Option<Vec<bool>> {
        let records = &view.part.report.records;
        match view.source {
            Some(source) if !self.wants_source(snapshot.sources[source].state.name()) => {
                return Some(vec![false; records.len()]);
            }
            Some(_) if self.labels.is_empty() => return None,
            None if self.labels.is_empty() && self.sources.is_empty() => return None,
            _ => {}
        }
        let wanted = records.iter().map(|labels| {
            let value = |name| labels.get(name).unwrap_or_default();
            // The host's own metrics go with the source that they are about.
            (view.source.is_some() || self.wants_source(&value("source")))
                && self
                    .labels
                    .iter()
                    .all(|(name, values)| values.iter().any(|wanted| *wanted == value(name)))
        });
        Some(wanted.collect())
    }
}

//! The series of one call, which are gathered first so that two with the same labels are noticed.

use std::collections::{BTreeMap, BTreeSet};

use gaugebox_sdk::Report;

use crate::metric::{Kind, Metric};

/// What a series and a label take here, besides their text.
const SERIES_BYTES: usize = 160;
const LABEL_BYTES: usize = 40;

/// It does not replace help that the report already has.
const DEFAULT_HELP: &str = "A value from a JSON page.";

pub type Labels<'a> = Vec<(&'a str, String)>;

#[derive(Default)]
pub struct SeriesSet<'a> {
    /// By name and labels. The value is `None` where several items claim the series.
    series: BTreeMap<(&'a str, Labels<'a>), (Kind, Option<f64>)>,
}

pub fn series_bytes(name: &str) -> usize {
    SERIES_BYTES + name.len()
}

pub fn label_bytes(name: &str, value: &str) -> usize {
    LABEL_BYTES + name.len() + value.len()
}

impl<'a> SeriesSet<'a> {
    pub fn add(&mut self, metric: &'a Metric, labels: Labels<'a>, value: f64) {
        let entry = self.series.entry((&metric.name, labels));
        entry.and_modify(|(_, value)| *value = None).or_insert((metric.kind, Some(value)));
    }

    pub fn is_empty(&self) -> bool {
        self.series.is_empty()
    }

    pub fn report(self, report: &mut Report) {
        let mut ambiguous = BTreeSet::new();
        for ((name, labels), (kind, value)) in self.series {
            let labels: Vec<_> = labels.iter().map(|(name, value)| (*name, &**value)).collect();
            if value.is_none() && ambiguous.insert(name) {
                report.warn(explain_ambiguity(name, &labels));
            }
            let mut record = report.record(&labels);
            match kind {
                Kind::Gauge => record.gauge(name, DEFAULT_HELP, value),
                Kind::Counter => record.counter(name, DEFAULT_HELP, value),
                Kind::Untyped => record.untyped(name, DEFAULT_HELP, value),
            };
        }
    }
}

fn explain_ambiguity(name: &str, labels: &[(&str, &str)]) -> String {
    let labels: Vec<_> = labels.iter().map(|(name, value)| format!("{name}={value:?}")).collect();
    format!(
        "{name}: several items have the labels {{{:.200}}}, and are left out; add a label that \
         tells them apart, such as labels.item = \"~\" for the key or index",
        labels.join(",")
    )
}

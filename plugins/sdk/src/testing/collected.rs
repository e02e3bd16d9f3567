use crate::wit::model::{self, Value};

/// A report, to be looked into. A lookup matches the first record that has all the given labels.
#[derive(Debug)]
pub struct Collected(pub(super) model::Report);

impl Collected {
    /// The value of a live series. A histogram or summary `x` gives `x_count` and `x_sum`.
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        self.values(name, labels, false).next()
    }

    /// The value of a series in a finished record.
    pub fn finished_value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        self.values(name, labels, true).next()
    }

    /// How many live series have this name and these labels.
    pub fn count(&self, name: &str, labels: &[(&str, &str)]) -> usize {
        self.values(name, labels, false).count()
    }

    /// Whether there is no record, live or finished.
    pub fn is_empty(&self) -> bool {
        self.0.records.is_empty()
    }

    /// What the plugin could not measure.
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    fn values(
        &self,
        name: &str,
        labels: &[(&str, &str)],
        finished: bool,
    ) -> impl Iterator<Item = f64> {
        let has_labels = |record: &&model::MetricRecord| {
            labels.iter().all(|&(name, value)| {
                let found = record.labels.iter().find(|label| label.name == name);
                found.map_or("", |label| &label.value) == value
            })
        };
        let records = self.0.records.iter().filter(move |record| record.finished == finished);
        records.filter(has_labels).flat_map(|record| &record.metrics).filter_map(move |metric| {
            let (count, sum) = match &metric.value {
                Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => {
                    return (metric.name == name).then_some(*value);
                }
                Value::Histogram(histogram) => (histogram.count, histogram.sum),
                Value::Summary(summary) => (summary.count, summary.sum),
            };
            match name.strip_prefix(&metric.name)? {
                "_count" => Some(count),
                "_sum" => Some(sum),
                _ => None,
            }
        })
    }
}

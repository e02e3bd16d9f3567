//! What the plugins share that pass on metrics which they read as Prometheus text.

use exposition::{Family, Value};
use gaugebox_sdk::Report;

/// Adds one series, without help.
pub fn add(report: &mut Report, name: &str, labels: &[(&str, &str)], value: &Value) {
    let mut record = report.record(labels);
    match value {
        Value::Counter(value) => record.counter(name, "", *value),
        Value::Gauge(value) => record.gauge(name, "", *value),
        Value::Untyped(value) => record.untyped(name, "", *value),
        Value::Histogram(histogram) => {
            record.buckets(name, "", histogram.count, histogram.sum, &histogram.points)
        }
        Value::Summary(summary) => {
            record.summary(name, "", summary.count, summary.sum, &summary.points)
        }
    };
}

/// As the host counts them against `max-series`.
pub fn count_series(families: &[Family]) -> usize {
    let served = |(_, value): &(_, Value)| match value {
        Value::Counter(_) | Value::Gauge(_) | Value::Untyped(_) => 1,
        Value::Histogram(histogram) => histogram.points.len() + 3,
        Value::Summary(summary) => summary.points.len() + 2,
    };
    families.iter().flat_map(|family| &family.series).map(served).sum()
}

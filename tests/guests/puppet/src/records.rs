//! Records, as a script describes them.

use serde::Deserialize;

use crate::model::{self, Label, Metric, MetricRecord, Value};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Record {
    labels: Vec<(String, String)>,
    /// `(type, name, numbers)`. A distribution's numbers are its count, its sum, and pairs.
    metrics: Vec<(String, String, String)>,
    finished: bool,
}

pub fn single(labels: &[(&str, &str)], name: &str, value: Value) -> MetricRecord {
    let labels =
        labels.iter().map(|&(name, value)| Label { name: name.into(), value: value.into() });
    MetricRecord {
        labels: labels.collect(),
        metrics: vec![Metric { name: name.into(), value }],
        finished: false,
    }
}

pub fn record(record: Record) -> MetricRecord {
    let labels = record.labels.into_iter().map(|(name, value)| Label { name, value });
    let metrics = record
        .metrics
        .into_iter()
        .map(|(kind, name, numbers)| Metric { name, value: value(&kind, &numbers) });
    MetricRecord { labels: labels.collect(), metrics: metrics.collect(), finished: record.finished }
}

fn value(kind: &str, numbers: &str) -> Value {
    let numbers: Vec<f64> =
        numbers.split(' ').map(|number| number.parse().expect("a number")).collect();
    let pairs = numbers.chunks(2).skip(1);
    match kind {
        "counter" => Value::Counter(numbers[0]),
        "gauge" => Value::Gauge(numbers[0]),
        "histogram" => {
            let buckets =
                pairs.map(|pair| model::Bucket { upper_bound: pair[0], count: pair[1] }).collect();
            Value::Histogram(model::Histogram { count: numbers[0], sum: numbers[1], buckets })
        }
        "summary" => {
            let quantiles =
                pairs.map(|pair| model::Quantile { rank: pair[0], value: pair[1] }).collect();
            Value::Summary(model::Summary { count: numbers[0], sum: numbers[1], quantiles })
        }
        _ => Value::Untyped(numbers[0]),
    }
}

//! The WIT's types, and their conversion to the host's own.

use self::gaugebox::metrics::model;
use super::error::AccessError;
use crate::model::events::Event;
use crate::model::report::{Distribution, RawRecord, RawReport, Value};

wasmtime::component::bindgen!({
    path: ["wit", "wit/system"],
    world: "gaugebox:system/system-event-plugin",
    exports: { default: async },
    // Recordings hold some of these types.
    additional_derives: [serde::Serialize, serde::Deserialize],
});

pub use self::exports::gaugebox::metrics::{events, source};
pub use self::gaugebox::metrics::host;
pub use self::gaugebox::system::{files, kernel, tasks, tls};

impl From<model::Report> for RawReport {
    fn from(report: model::Report) -> Self {
        let record = |record: model::MetricRecord| RawRecord {
            labels: record.labels.into_iter().map(|label| (label.name, label.value)).collect(),
            metrics: record
                .metrics
                .into_iter()
                .map(|metric| (metric.name, metric.value.into()))
                .collect(),
            finished: record.finished,
        };
        Self {
            records: report.records.into_iter().map(record).collect(),
            help: report.help.into_iter().map(|entry| (entry.name, entry.help)).collect(),
            warnings: report.warnings,
        }
    }
}

impl From<model::Value> for Value {
    fn from(value: model::Value) -> Self {
        match value {
            model::Value::Counter(value) => Self::Counter(value),
            model::Value::Gauge(value) => Self::Gauge(value),
            model::Value::Untyped(value) => Self::Untyped(value),
            model::Value::Histogram(model::Histogram { count, sum, buckets }) => {
                let points =
                    buckets.into_iter().map(|bucket| (bucket.upper_bound, bucket.count)).collect();
                Self::Histogram(Box::new(Distribution { count, sum, points }))
            }
            model::Value::Summary(model::Summary { count, sum, quantiles }) => {
                let points =
                    quantiles.into_iter().map(|quantile| (quantile.rank, quantile.value)).collect();
                Self::Summary(Box::new(Distribution { count, sum, points }))
            }
        }
    }
}

impl From<&Event> for events::Event {
    fn from(event: &Event) -> Self {
        let label = |(name, value): &(_, _)| model::Label {
            name: String::clone(name),
            value: String::clone(value),
        };
        let field =
            |(name, value): &(_, f64)| events::Field { name: String::clone(name), value: *value };
        Self {
            kind: event.kind.clone(),
            labels: event.labels.iter().map(label).collect(),
            fields: event.fields.iter().map(field).collect(),
        }
    }
}

pub fn headers_as_text(headers: &hyper::HeaderMap) -> Vec<host::Header> {
    let headers = headers.iter().map(|(name, value)| host::Header {
        name: name.to_string(),
        value: String::from_utf8_lossy(value.as_bytes()).into(),
    });
    headers.collect()
}

impl From<AccessError> for host::IoError {
    fn from(error: AccessError) -> Self {
        match error {
            AccessError::NotFound | AccessError::NotADirectory => Self::NotFound,
            AccessError::Denied(why) => Self::Denied(why),
            AccessError::TooLarge => Self::TooLarge,
            AccessError::TimedOut => Self::TimedOut,
            AccessError::Unreachable(why) => Self::Unreachable(why),
            AccessError::Other(why) => Self::Other(why),
        }
    }
}

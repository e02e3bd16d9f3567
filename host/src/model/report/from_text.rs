//! Parsed Prometheus text as a report.

use super::{Distribution, RawReport, Value};
use crate::model::exposition::{self, Family};

impl From<Vec<Family<'_>>> for RawReport {
    fn from(families: Vec<Family<'_>>) -> Self {
        let mut report = Self::default();
        for Family { name, help, series } in families {
            report.help.push((name.to_string(), help.into()));
            for (labels, value) in series {
                report.live.add(labels, [(&name, value.into())]);
            }
        }
        report
    }
}

impl From<exposition::Value> for Value {
    fn from(value: exposition::Value) -> Self {
        let boxed = |exposition::Distribution { count, sum, points }| {
            Box::new(Distribution { count, sum, points })
        };
        match value {
            exposition::Value::Counter(value) => Self::Counter(value),
            exposition::Value::Gauge(value) => Self::Gauge(value),
            exposition::Value::Untyped(value) => Self::Untyped(value),
            exposition::Value::Histogram(histogram) => Self::Histogram(boxed(histogram)),
            exposition::Value::Summary(summary) => Self::Summary(boxed(summary)),
        }
    }
}

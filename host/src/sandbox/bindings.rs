//! The WIT's types, and their conversion to the host's own.

use std::sync::Arc;

use self::gaugebox::metrics::model;
use super::error::AccessError;
use crate::model::events::Event;
use crate::model::report::{Distribution, Names, RawRecords, RawReport, RecordSize, Value};

wasmtime::component::bindgen!({
    path: ["wit", "wit/system"],
    inline: "package gaugebox:host; world every-plugin {
        include gaugebox:system/system-event-plugin@1.0.0;
        export gaugebox:system/values@1.0.0;
    }",
    exports: { default: async },
    // Recordings hold some of these types.
    additional_derives: [serde::Serialize, serde::Deserialize],
});

pub use self::exports::gaugebox::metrics::{events, source};
pub use self::exports::gaugebox::system::values;
pub use self::gaugebox::metrics::host;
pub use self::gaugebox::system::{files, kernel, tasks, tls};

impl From<model::Report> for RawReport {
    fn from(report: model::Report) -> Self {
        let help = report.help.into_iter().map(|entry| (entry.name, entry.help)).collect();
        let mut raw = Self { help, warnings: report.warnings, ..Self::default() };
        for record in report.records {
            let records = if record.finished { &mut raw.finished } else { &mut raw.live };
            records.add(
                record.labels.iter().map(|label| (&label.name, &label.value)),
                record.metrics.into_iter().map(|metric| (metric.name, metric.value.into())),
            );
        }
        raw
    }
}

impl values::ValuesReport {
    /// `names` are the last that the instance gave. The error says what is wrong with the report.
    pub fn into_raw(
        self,
        names: &mut Option<Arc<Names>>,
        memory: usize,
    ) -> Result<RawReport, String> {
        if let Some(values::Names { records, text, lengths }) = self.names {
            let size = |values::RecordSize { labels, metrics }| RecordSize { labels, metrics };
            let records = records.into_iter().map(size).collect();
            let new = Names::new(records, text, lengths)?;
            if new.bytes_apart() > memory {
                return Err("its names take more than `memory`; if they should, raise that".into());
            }
            *names = Some(Arc::new(new));
        }
        if self.rest.records.iter().any(|record| !record.finished) {
            return Err("its `rest` has a live record".into());
        }
        let names = names.clone().ok_or("it has no names, and is this instance's first")?;
        let live = RawRecords::new(names, self.values.into_iter().map(Into::into).collect())?;
        Ok(RawReport { live, ..self.rest.into() })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn report(has_names: bool, values: usize, live_in_rest: usize) -> values::ValuesReport {
        let records = vec![values::RecordSize { labels: 0, metrics: 1 }];
        let live = model::MetricRecord { labels: Vec::new(), metrics: Vec::new(), finished: false };
        values::ValuesReport {
            names: has_names.then(|| values::Names {
                records,
                text: "up".into(),
                lengths: vec![2],
            }),
            values: vec![model::Value::Gauge(1.0); values],
            rest: model::Report {
                records: vec![live; live_in_rest],
                help: Vec::new(),
                warnings: Vec::new(),
            },
        }
    }

    #[test]
    fn values_are_taken_only_with_names_that_they_fit() {
        let mut names = None;
        let mut fault = |report: values::ValuesReport| report.into_raw(&mut names, 1000).err();
        assert_eq!(
            fault(report(false, 1, 0)).unwrap(),
            "it has no names, and is this instance's first"
        );
        assert_eq!(fault(report(true, 1, 0)), None);
        assert_eq!(fault(report(false, 1, 0)), None);
        assert_eq!(fault(report(false, 2, 0)).unwrap(), "it has 1 metrics, and 2 values");
        assert_eq!(fault(report(false, 1, 1)).unwrap(), "its `rest` has a live record");
        assert!(report(true, 1, 0).into_raw(&mut None, 20).unwrap_err().contains("`memory`"));
    }
}

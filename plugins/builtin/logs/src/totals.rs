//! What has been counted for one value of the label `path`.

use std::collections::BTreeMap;

use gaugebox_sdk::stats::Histogram;
use gaugebox_sdk::{Record, Report};
use serde::{Deserialize, Serialize};

use crate::config::Kind;
use crate::metric::{Definition, LINES_READ, Metric, UNREAD_BYTES};

/// A metric's series. The key has each label's value, ended by a line feed, which no line holds.
pub type Series = BTreeMap<String, Value>;

#[derive(Default, Deserialize, Serialize)]
pub struct Totals {
    pub lines: u64,
    /// In the order of `config.metrics`.
    pub series: Vec<Series>,
    /// When the log was found gone, in seconds since 1970.
    pub ended_at: Option<f64>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Value {
    Counter(f64),
    Gauge(f64),
    Histogram(Histogram),
}

impl Value {
    pub fn new(definition: &Definition) -> Self {
        match definition.kind {
            Kind::Counter => Self::Counter(0.0),
            Kind::Gauge => Self::Gauge(0.0),
            Kind::Histogram => Self::Histogram(Histogram::new(definition.buckets.iter().copied())),
        }
    }

    /// A sum that became infinite would stay so, and a number that would do that is left out.
    pub fn add(&mut self, number: f64) {
        match self {
            Self::Gauge(last) => *last = number,
            Self::Counter(sum) if (*sum + number).is_finite() => *sum += number,
            Self::Histogram(all) if (all.sum() + number).is_finite() => all.observe(number),
            _ => {}
        }
    }
}

impl Totals {
    /// If the log has ended, these are its last values.
    pub fn report(
        &self,
        path: &str,
        unread_bytes: Option<f64>,
        metrics: &[Metric],
        report: &mut Report,
    ) {
        let start: for<'a> fn(&'a mut Report, &[(&str, &str)]) -> Record<'a> =
            if self.ended_at.is_none() { Report::record } else { Report::finished_record };
        start(report, &[("path", path)])
            .counter(LINES_READ, "Lines read from the log, matched or not.", self.lines as f64)
            .gauge(UNREAD_BYTES, "What is left of the log for the next call.", unread_bytes);

        for (metric, series) in metrics.iter().zip(&self.series) {
            let name = &metric.definition.name;
            for (key, value) in series {
                let names = metric.labels.iter().map(|(_, name)| &**name);
                let labels: Vec<_> = names.zip(key.split('\n')).chain([("path", path)]).collect();
                let mut record = start(report, &labels);
                match value {
                    Value::Counter(sum) => record.counter(name, &metric.help, *sum),
                    Value::Gauge(last) => record.gauge(name, &metric.help, *last),
                    Value::Histogram(all) => record.histogram(name, &metric.help, all),
                };
            }
        }
    }
}

//! Builds what one call returns.

mod names;

use std::hash::BuildHasher;
use std::mem;

use foldhash::HashSet;
use names::Names;

use crate::__private::values::ValuesReport;
use crate::stats::Histogram;
use crate::wit::model::{self, Value};

/// What one call returns: records, each a label set with its metrics, and warnings.
pub struct Report {
    /// These two are of the live records.
    names: Names,
    values: Vec<Value>,
    finished: Vec<model::MetricRecord>,
    warnings: Vec<String>,
    /// The host remembers help, so each metric's is sent once. These are hashes of names, as
    /// comparing a name for each value would take a large report much longer.
    described: HashSet<u64>,
    unsent_help: Vec<model::MetricHelp>,
}

impl Report {
    pub(crate) fn new() -> Self {
        Self {
            names: Names::default(),
            values: Vec::new(),
            finished: Vec::new(),
            warnings: Vec::new(),
            described: HashSet::default(),
            unsent_help: Vec::new(),
        }
    }

    /// Starts the record of one thing, such as a disk or a queue, given its `(name, value)` labels.
    pub fn record(&mut self, labels: &[(&str, &str)]) -> Record<'_> {
        self.names.add_record(labels);
        Record { report: self, finished: None }
    }

    /// Starts the record of a thing that is gone. Report it once: the host keeps serving it for
    /// the source's `retain` time.
    pub fn finished_record(&mut self, labels: &[(&str, &str)]) -> Record<'_> {
        let labels = labels.iter().map(|&(name, value)| label(name, value)).collect();
        self.finished.push(model::MetricRecord { labels, metrics: Vec::new(), finished: true });
        Record { finished: Some(self.finished.len() - 1), report: self }
    }

    /// Says what could not be measured this time, which marks the source degraded.
    pub fn warn(&mut self, warning: impl ToString) {
        self.warnings.push(warning.to_string());
    }

    /// Sets a metric's help. That which comes with a value is sent only the first time, so use this
    /// for help that can change.
    pub fn describe(&mut self, name: &str, help: &str) {
        self.mark_described(name);
        self.unsent_help.push(model::MetricHelp { name: name.into(), help: help.into() });
    }

    /// Returns whether that is news.
    fn mark_described(&mut self, name: &str) -> bool {
        self.described.insert(self.described.hasher().hash_one(name))
    }

    /// What `get-values` returns.
    pub(crate) fn take_values(&mut self) -> ValuesReport {
        // The list keeps its room for the next call.
        let values = self.values.split_off(0);
        ValuesReport { names: self.names.take_if_changed(), values, rest: self.take_rest() }
    }

    /// What `get-metrics` returns, to a host that knows nothing of `get-values`.
    pub(crate) fn take(&mut self) -> model::Report {
        let names = self.names.take();
        let mut lengths = names.lengths.iter();
        let mut text = &*names.text;
        let mut next_word = || {
            let word;
            (word, text) = text.split_at(lengths.next().map_or(0, |&length| length as usize));
            word
        };
        let mut report = self.take_rest();
        let mut values = self.values.drain(..);
        let live = names.records.iter().map(|size| {
            let labels = (0..size.labels).map(|_| label(next_word(), next_word())).collect();
            let values = values.by_ref().take(size.metrics as usize);
            let metrics = values.map(|value| model::Metric { name: next_word().into(), value });
            model::MetricRecord { labels, metrics: metrics.collect(), finished: false }
        });
        report.records.extend(live.filter(|record| !record.metrics.is_empty()));
        report
    }

    fn take_rest(&mut self) -> model::Report {
        self.finished.retain(|record| !record.metrics.is_empty());
        model::Report {
            records: mem::take(&mut self.finished),
            help: mem::take(&mut self.unsent_help),
            warnings: mem::take(&mut self.warnings),
        }
    }

    /// Forgets a failed call's results. Its help goes out with the next report.
    pub(crate) fn discard(&mut self) {
        self.names.start_over();
        self.values.clear();
        self.finished.clear();
        self.warnings.clear();
    }
}

fn label(name: &str, value: &str) -> model::Label {
    model::Label { name: name.into(), value: value.into() }
}

/// The metrics of one thing. Each method takes a metric's full name, its help and its value; a
/// value of `None` leaves the metric out.
pub struct Record<'a> {
    report: &'a mut Report,
    /// Its place among the finished records, if it is one.
    finished: Option<usize>,
}

impl Record<'_> {
    /// Adds a total that only rises. Its name should end in `_total`.
    pub fn counter(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) -> &mut Self {
        self.add(name, help, value.into().map(Value::Counter))
    }

    /// Adds a level that rises and falls.
    pub fn gauge(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) -> &mut Self {
        self.add(name, help, value.into().map(Value::Gauge))
    }

    /// Adds a number of unknown kind.
    pub fn untyped(&mut self, name: &str, help: &str, value: impl Into<Option<f64>>) -> &mut Self {
        self.add(name, help, value.into().map(Value::Untyped))
    }

    /// Adds a histogram.
    pub fn histogram(&mut self, name: &str, help: &str, histogram: &Histogram) -> &mut Self {
        let buckets: Vec<_> =
            histogram.buckets().map(|(bound, count)| (bound, count as f64)).collect();
        self.buckets(name, help, histogram.count() as f64, histogram.sum(), &buckets)
    }

    /// Adds a histogram that was counted elsewhere: the count and sum of all observations, and each
    /// finite `(upper bound, cumulative count)` in rising order.
    pub fn buckets(
        &mut self,
        name: &str,
        help: &str,
        count: f64,
        sum: f64,
        buckets: &[(f64, f64)],
    ) -> &mut Self {
        let buckets = buckets
            .iter()
            .map(|&(upper_bound, count)| model::Bucket { upper_bound, count })
            .collect();
        self.add(name, help, Some(Value::Histogram(model::Histogram { count, sum, buckets })))
    }

    /// Adds a summary: the count and sum of all observations, and any `(rank, value)` quantiles.
    pub fn summary(
        &mut self,
        name: &str,
        help: &str,
        count: f64,
        sum: f64,
        quantiles: &[(f64, f64)],
    ) -> &mut Self {
        let quantiles =
            quantiles.iter().map(|&(rank, value)| model::Quantile { rank, value }).collect();
        self.add(name, help, Some(Value::Summary(model::Summary { count, sum, quantiles })))
    }

    fn add(&mut self, name: &str, help: &str, value: Option<Value>) -> &mut Self {
        let Some(value) = value else { return self };
        let report = &mut *self.report;
        let may_be_new = match self.finished {
            None => {
                report.values.push(value);
                report.names.add_metric(name, !help.is_empty())
            }
            Some(index) => {
                report.finished[index].metrics.push(model::Metric { name: name.into(), value });
                true
            }
        };
        if may_be_new && !help.is_empty() && report.mark_described(name) {
            report.describe(name, help);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_is_sent_once_and_survives_a_failed_call() {
        let mut report = Report::new();
        let mut help_entries = Vec::new();
        for succeeds in [false, true, true] {
            report.record(&[]).gauge("depth", "Jobs waiting.", 1.0);
            if succeeds {
                help_entries.push(report.take().help.len());
            } else {
                report.discard();
            }
        }
        assert_eq!(help_entries, [1, 0]);
    }

    #[test]
    fn names_are_sent_whenever_they_are_not_those_that_were_sent_last() {
        let mut report = Report::new();
        let mut call = |records: &[(&str, &[&str])], succeeds: bool| {
            for (disk, names) in records {
                let labels = [("disk", *disk)];
                let mut record = report.record(&labels[..usize::from(!disk.is_empty())]);
                names.iter().for_each(|name| _ = record.gauge(name, "", 1.0));
            }
            if !succeeds {
                report.discard();
                return None;
            }
            report.take_values().names.map(|names| names.text)
        };
        let usual: &[(&str, &[&str])] = &[("sda", &["disk_reads_total", "up"])];
        let others: [&[(&str, &[&str])]; 7] = [
            &[],
            &[("sdb", &["disk_reads_total", "up"])],
            &[("sda", &["dusk_reads_total", "up"])],
            &[("sda", &["disk_reads_total"])],
            &[("sda", &["disk_reads_total", "up", "more"])],
            &[("sda", &["disk_reads_total"]), ("", &["up"])],
            &[("", &["disk", "sda", "disk_reads_total", "up"])],
        ];
        let text = Some("disksdadisk_reads_totalup".to_owned());
        assert_eq!(call(usual, true), text);
        for other in others {
            assert_eq!(call(usual, true), None);
            assert!(call(other, true).is_some(), "{other:?}");
            assert_eq!(call(usual, true), text);
        }
        call(others[1], false);
        assert_eq!(call(others[1], true).unwrap(), "disksdbdisk_reads_totalup");
    }

    #[test]
    fn help_that_was_set_is_not_replaced_by_a_values() {
        let mut report = Report::new();
        report.describe("depth", "Set.");
        report.record(&[]).gauge("depth", "With a value.", 1.0);
        assert_eq!(report.take().help.pop().unwrap().help, "Set.");
    }

    #[test]
    fn a_record_with_nothing_measured_is_left_out() {
        let mut report = Report::new();
        report.record(&[("disk", "sda")]).gauge("depth", "Jobs waiting.", None);
        assert!(report.take().records.is_empty());
    }
}

//! The snapshot as JSON.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::timestamp;
use crate::report::{Labels, Value};
use crate::snapshot::{Filter, Snapshot, Source, View};

pub const CONTENT_TYPE: &str = "application/json";

#[derive(Serialize)]
struct Head<'a> {
    name: &'a str,
    status: &'a str,
    error: Option<&'a str>,
    warnings: &'a [String],
    collected_at: Option<String>,
}

#[derive(Serialize)]
struct Record<'a> {
    #[serde(serialize_with = "labels")]
    labels: &'a Labels,
    finished: bool,
    #[serde(serialize_with = "metrics")]
    metrics: Vec<(&'a str, &'a Value)>,
}

pub fn render(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    let mut out = br#"{"sources":["#.to_vec();
    for source in snapshot.sources.iter().filter(|source| filter.wants_source(source.state.name()))
    {
        separate(&mut out);
        write_source(&mut out, snapshot, source, filter);
    }
    out.extend_from_slice(b"]}\n");
    out
}

fn write_source(out: &mut Vec<u8>, snapshot: &Snapshot, source: &Source, filter: &Filter) {
    let state = &source.state;
    let (name, error, collected_at) =
        (state.name(), state.error(), state.collected_at.map(timestamp));
    write(
        out,
        &Head { name, status: source.status(), error, warnings: &source.warnings, collected_at },
    );
    // Reopen the object, to add records that are already rendered.
    out.pop();
    out.extend_from_slice(br#","records":["#);
    for view in source.views.iter().map(|&index| &snapshot.views[index]) {
        let render = || render_records(snapshot, view, filter);
        let records =
            match filter.looks_inside_reports() || !(view.finished || view.hidden.is_empty()) {
                true => Cow::Owned(render()),
                false => Cow::Borrowed(view.part.json.get_or_init(render)),
            };
        if !records.is_empty() {
            separate(out);
            out.extend_from_slice(&records);
        }
    }
    out.extend_from_slice(b"]}");
}

/// The records, with commas between them.
fn render_records(snapshot: &Snapshot, view: &View, filter: &Filter) -> Vec<u8> {
    let (report, wanted) = (&view.part.report, filter.wanted_records(snapshot, view));
    let empty = |labels| Record { labels, finished: view.finished, metrics: Vec::new() };
    let mut records: Vec<Record> = report.records.iter().map(empty).collect();
    for (index, family) in
        report.families.iter().enumerate().filter(|(_, it)| filter.wants_metric(&it.name))
    {
        for sample in &family.samples {
            let is_served = view.lists(index, sample.record);
            if is_served && wanted.as_ref().is_none_or(|wanted| wanted[sample.record]) {
                records[sample.record].metrics.push((&family.name, &sample.value));
            }
        }
    }
    let mut out = Vec::new();
    for record in records.iter().filter(|record| !record.metrics.is_empty()) {
        separate(&mut out);
        write(&mut out, record);
    }
    out
}

fn separate(out: &mut Vec<u8>) {
    if !matches!(out.last(), None | Some(b'[')) {
        out.push(b',');
    }
}

fn write(out: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(out, value).expect("all keys are strings, and a Vec takes every write");
}

fn labels<S: Serializer>(labels: &Labels, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(labels.iter())
}

fn metrics<S: Serializer>(metrics: &[(&str, &Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|&(name, value)| (name, Metric(value))))
}

struct Metric<'a>(&'a Value);

impl Serialize for Metric<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("type", self.0.kind().name())?;
        let (distribution, list, keys) = match self.0 {
            Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => {
                map.serialize_entry("value", &Number(*value))?;
                return map.end();
            }
            Value::Histogram(histogram) => (histogram, "buckets", ["le", "count"]),
            Value::Summary(summary) => (summary, "quantiles", ["quantile", "value"]),
        };
        map.serialize_entry("count", &Number(distribution.count))?;
        map.serialize_entry("sum", &Number(distribution.sum))?;
        let points: Vec<_> =
            distribution.points.iter().map(|&(a, b)| Point(keys, [a, b])).collect();
        map.serialize_entry(list, &points)?;
        map.end()
    }
}

struct Point([&'static str; 2], [f64; 2]);

impl Serialize for Point {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.into_iter().zip(self.1.map(Number)))
    }
}

/// Numbers that JSON lacks are strings.
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            f64::INFINITY => serializer.serialize_str("+Inf"),
            f64::NEG_INFINITY => serializer.serialize_str("-Inf"),
            value if value.is_nan() => serializer.serialize_str("NaN"),
            value => match super::as_integer(value) {
                Some(integer) => serializer.serialize_i64(integer),
                None => serializer.serialize_f64(value),
            },
        }
    }
}

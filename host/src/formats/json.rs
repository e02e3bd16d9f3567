//! The snapshot as JSON.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use utoipa::ToSchema;

use super::timestamp;
use crate::report::{Labels, Value};
use crate::snapshot::{Filter, Snapshot, Source, Status, View};
use crate::text::number::Number;

pub const CONTENT_TYPE: &str = "application/json";

#[derive(Serialize, ToSchema)]
#[schema(as = Snapshot)]
pub struct Reports<'a> {
    sources: Vec<Report<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Report<'a> {
    name: &'a str,
    status: Status,
    error: Option<&'a str>,
    warnings: &'a [String],
    #[schema(format = DateTime)]
    collected_at: Option<String>,
    records: Vec<Record<'a>>,
}

#[derive(Serialize, ToSchema)]
struct Record<'a> {
    #[serde(serialize_with = "labels")]
    #[schema(value_type = BTreeMap<String, String>)]
    labels: &'a Labels,
    finished: bool,
    #[serde(serialize_with = "metrics")]
    #[schema(value_type = BTreeMap<String, Metric>)]
    metrics: Vec<(&'a str, &'a Value)>,
}

pub fn render(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    let mut out = Vec::new();
    write_unclosed(&mut out, &Reports { sources: Vec::new() });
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
    let report = Report {
        name: state.name(),
        status: source.status(),
        error: state.error(),
        warnings: &source.warnings,
        collected_at: state.collected_at.map(timestamp),
        records: Vec::new(),
    };
    write_unclosed(out, &report);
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

/// Leaves open the list that ends an object, for items that are already rendered.
fn write_unclosed(out: &mut Vec<u8>, object: &impl Serialize) {
    write(out, object);
    out.truncate(out.len() - "]}".len());
}

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    write(&mut out, value);
    out
}

fn write(out: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(out, value).expect("all keys are strings, and a Vec takes every write");
}

pub(super) fn labels<S: Serializer>(labels: &Labels, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(labels.iter())
}

fn metrics<S: Serializer>(metrics: &[(&str, &Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|&(name, value)| (name, Metric::from(value))))
}

#[derive(Serialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum Metric {
    Counter { value: Number },
    Gauge { value: Number },
    Untyped { value: Number },
    Histogram { count: Number, sum: Number, buckets: Vec<Bucket> },
    Summary { count: Number, sum: Number, quantiles: Vec<Quantile> },
}

/// The infinite bucket is the histogram's `count`.
#[derive(Serialize, ToSchema)]
pub(super) struct Bucket {
    le: Number,
    count: Number,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Quantile {
    quantile: Number,
    value: Number,
}

impl From<&Value> for Metric {
    fn from(value: &Value) -> Self {
        let bucket = |&(le, count): &_| Bucket { le: Number(le), count: Number(count) };
        let quantile =
            |&(rank, value): &_| Quantile { quantile: Number(rank), value: Number(value) };
        match value {
            Value::Counter(value) => Self::Counter { value: Number(*value) },
            Value::Gauge(value) => Self::Gauge { value: Number(*value) },
            Value::Untyped(value) => Self::Untyped { value: Number(*value) },
            Value::Histogram(it) => Self::Histogram {
                count: Number(it.count),
                sum: Number(it.sum),
                buckets: it.points.iter().map(bucket).collect(),
            },
            Value::Summary(it) => Self::Summary {
                count: Number(it.count),
                sum: Number(it.sum),
                quantiles: it.points.iter().map(quantile).collect(),
            },
        }
    }
}

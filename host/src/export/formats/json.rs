//! The snapshot as JSON.

use std::sync::{Arc, OnceLock};

use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::timestamp;
use crate::model::report::{Labels, Value};
use crate::model::text::number::Number;
use crate::snapshot::{Filter, MergedSource, Snapshot, Status, View};

pub const CONTENT_TYPE: &str = "application/json";
const CANNOT_FAIL: &str = "all keys are strings, and a Vec takes every write";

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
    #[serde(serialize_with = "records")]
    #[schema(value_type = Vec<Record>)]
    records: Vec<Rendered>,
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

/// Records that are rendered already, and go into a reply as they are.
type Rendered = Arc<[Box<RawValue>]>;

/// What a report keeps of its records, for the next snapshot that serves it whole.
#[derive(Default)]
struct Kept(OnceLock<Rendered>);

pub fn render(snapshot: &Snapshot, filter: &Filter) -> Vec<u8> {
    let sources = snapshot.sources.iter().filter(|source| filter.wants_source(source.state.name()));
    let sources = sources.map(|source| report_of(snapshot, source, filter)).collect();
    let mut out = to_bytes(&Reports { sources });
    out.push(b'\n');
    out
}

fn report_of<'a>(snapshot: &Snapshot, source: &'a MergedSource, filter: &Filter) -> Report<'a> {
    let records_of = |&index: &usize| {
        let view = &snapshot.views[index];
        let render = || render_records(snapshot, view, filter);
        match filter.looks_inside_reports() || !(view.finished || view.hidden.is_empty()) {
            true => render(),
            false => view.part.renderings.get::<Kept>().0.get_or_init(render).clone(),
        }
    };
    Report {
        name: source.state.name(),
        status: source.status(),
        error: source.state.error(),
        warnings: &source.warnings,
        collected_at: source.state.collected_at.map(timestamp),
        records: source.views.iter().map(records_of).collect(),
    }
}

fn render_records(snapshot: &Snapshot, view: &View, filter: &Filter) -> Rendered {
    let report = &view.part.report;
    let wanted = filter.wanted_records(snapshot, view);
    let empty = |labels| Record { labels, finished: view.finished, metrics: Vec::new() };
    let mut records: Vec<Record> = report.records.iter().map(empty).collect();
    let families = report.families.iter().enumerate();
    for (index, family) in families.filter(|(_, family)| filter.wants_metric(&family.name)) {
        for sample in &family.samples {
            let is_served = view.lists(index, sample.record);
            if is_served && wanted.as_ref().is_none_or(|wanted| wanted[sample.record]) {
                records[sample.record].metrics.push((&family.name, &sample.value));
            }
        }
    }
    let served = records.iter().filter(|record| !record.metrics.is_empty());
    served.map(|record| to_raw_value(record).expect(CANNOT_FAIL)).collect()
}

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect(CANNOT_FAIL)
}

fn records<S: Serializer>(parts: &[Rendered], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(parts.iter().flat_map(|records| records.iter()))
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
            Value::Histogram(histogram) => Self::Histogram {
                count: Number(histogram.count),
                sum: Number(histogram.sum),
                buckets: histogram.points.iter().map(bucket).collect(),
            },
            Value::Summary(summary) => Self::Summary {
                count: Number(summary.count),
                sum: Number(summary.sum),
                quantiles: summary.points.iter().map(quantile).collect(),
            },
        }
    }
}

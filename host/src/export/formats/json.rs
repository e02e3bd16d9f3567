//! The snapshot as JSON.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use super::timestamp;
use crate::model::report::{Labels, Value};
use crate::model::text::number::Number;
use crate::snapshot::{Filter, Index, MergedSource, Part, Snapshot, Status, View};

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
    #[schema(value_type = BTreeMap<String, String>)]
    labels: &'a RawValue,
    finished: bool,
    #[serde(serialize_with = "metrics")]
    #[schema(value_type = BTreeMap<String, Metric>)]
    metrics: Vec<(&'a str, Metric)>,
}

/// Records that are rendered already, and go into a reply as they are.
type Rendered = Arc<[Box<RawValue>]>;

/// What a report keeps of its records, for the next snapshot that serves it whole.
#[derive(Default)]
struct Kept(OnceLock<Rendered>);

/// What a layout keeps: the labels of each record.
#[derive(Default)]
struct KeptLabels(OnceLock<Vec<Box<RawValue>>>);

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
        if filter.looks_inside_reports() {
            render_selection(view, filter.select(snapshot, view))
        } else if view.lists_all() {
            view.part.renderings.get::<Kept>().0.get_or_init(|| render_all(view)).clone()
        } else {
            render_all(view)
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

fn render_all(view: &View) -> Rendered {
    let layout = view.layout();
    let kept = layout.renderings.get::<KeptLabels>();
    let labels = kept.0.get_or_init(|| layout.records.iter().map(render_labels).collect());
    render_records(view, Index::of(layout).samples_by_record(), |record| {
        Cow::Borrowed(&*labels[record])
    })
}

fn render_selection(view: &View, mut samples: Vec<usize>) -> Rendered {
    let layout = view.layout();
    samples.sort_by_key(|&sample| layout.samples[sample].record);
    render_records(view, &samples, |record| Cow::Owned(render_labels(&layout.records[record])))
}

/// The samples come record by record.
fn render_records<'a>(
    view: &View,
    samples: &[usize],
    labels_of: impl Fn(usize) -> Cow<'a, RawValue>,
) -> Rendered {
    let layout = view.layout();
    let record_of = |sample: &usize| layout.samples[*sample].record;
    let Part { report, rates, .. } = &*view.part;
    let metric = |&sample: &usize| {
        (&*layout.family_of(sample).name, Metric::new(&report.values[sample], rates.of(sample)))
    };
    let render = |samples: &[usize]| {
        let listed = samples.iter().filter(|&&sample| view.lists(sample));
        let labels = &labels_of(record_of(&samples[0]));
        let record =
            Record { labels, finished: view.finished, metrics: listed.map(metric).collect() };
        (!record.metrics.is_empty()).then(|| to_raw_value(&record).expect(CANNOT_FAIL))
    };
    samples.chunk_by(|one, other| record_of(one) == record_of(other)).filter_map(render).collect()
}

fn render_labels(labels: &Labels) -> Box<RawValue> {
    to_raw_value(labels).expect(CANNOT_FAIL)
}

pub fn to_bytes(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect(CANNOT_FAIL)
}

fn records<S: Serializer>(parts: &[Rendered], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(parts.iter().flat_map(|records| records.iter()))
}

fn metrics<S: Serializer>(metrics: &[(&str, Metric)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|(name, metric)| (name, metric)))
}

/// A counter's `rate` is its growth in a second between two reports of its source. It is null at
/// first, and after a reset.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Metric {
    Counter { value: Number, rate: Option<Number> },
    Gauge { value: Number },
    Untyped { value: Number },
    Histogram { count: Number, sum: Number, buckets: Vec<Bucket> },
    Summary { count: Number, sum: Number, quantiles: Vec<Quantile> },
}

/// The infinite bucket is the histogram's `count`.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Bucket {
    le: Number,
    count: Number,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Quantile {
    quantile: Number,
    value: Number,
}

impl Metric {
    pub(super) fn new(value: &Value, rate: Option<f64>) -> Self {
        let bucket = |&(le, count): &_| Bucket { le: Number(le), count: Number(count) };
        let quantile =
            |&(rank, value): &_| Quantile { quantile: Number(rank), value: Number(value) };
        match value {
            Value::Counter(value) => {
                Self::Counter { value: Number(*value), rate: rate.map(Number) }
            }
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

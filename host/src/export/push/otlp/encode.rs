//! Makes OTLP's message of some points.

use foldhash::fast::RandomState;

use super::messages::{
    AnyValue, Attribute, CUMULATIVE, ExportRequest, HistogramPoint, Metric, NO_RECORDED_VALUE,
    NumberPoint, Quantile, RESOURCE_KEYS, Resource, ResourceMetrics, ScopeMetrics, SummaryPoint,
    belongs_to_resource,
};
use crate::export::push::points::Point;
use crate::export::push::protocol::pushed_value;
use crate::model::report::{Distribution, Value};

type IndexMap<K, V> = indexmap::IndexMap<K, V, RandomState>;
/// The values of [`RESOURCE_KEYS`].
type Service<'a> = [Option<&'a str>; 2];
/// Metrics by name and kind, as a name may end as one kind and begin as another in one round.
type Metrics<'a> = IndexMap<(&'a str, &'a str), Metric>;

pub fn message<'a>(
    points: impl IntoIterator<Item = &'a Point>,
    milliseconds: u64,
) -> ExportRequest {
    let mut services = IndexMap::<Service, Metrics>::default();
    for point in points {
        let metrics = services.entry(service(point)).or_default();
        let metric = metrics.entry((&point.name, point.value.kind().name()));
        let metric = metric.or_insert_with(|| empty_metric(point));
        if metric.description.is_empty() {
            metric.description.extend(point.help.as_deref());
        }
        add_point(metric, point, milliseconds.saturating_mul(1_000_000));
    }
    let resources = services.into_iter().map(|(service, metrics)| ResourceMetrics {
        resource: resource(service),
        scopes: vec![ScopeMetrics { metrics: metrics.into_values().collect() }],
    });
    ExportRequest { resources: resources.collect(), padding: String::new() }
}

fn service(point: &Point) -> Service<'_> {
    RESOURCE_KEYS.map(|(label, _)| {
        point.labels.iter().find(|(name, _)| name == label).map(|(_, value)| &**value)
    })
}

fn resource(service: Service) -> Resource {
    let pairs = RESOURCE_KEYS.into_iter().zip(service);
    let attributes = pairs.filter_map(|((_, key), value)| Some(attribute(key, value?)));
    Resource { attributes: attributes.collect() }
}

fn attribute(key: &str, text: &str) -> Attribute {
    Attribute { key: key.into(), value: AnyValue { text: text.into() } }
}

fn empty_metric(point: &Point) -> Metric {
    let mut metric = Metric { name: point.name.to_string(), ..Metric::default() };
    // OTLP has no untyped kind. OpenTelemetry's rules for Prometheus mark such a gauge this way.
    if let Value::Untyped(_) = point.value {
        metric.metadata.push(attribute("prometheus.type", "unknown"));
    }
    metric
}

fn add_point(metric: &mut Metric, point: &Point, nanoseconds: u64) {
    match &point.value {
        Value::Gauge(value) | Value::Untyped(value) => {
            metric.gauge.get_or_insert_default().points.push(number(point, *value, nanoseconds));
        }
        Value::Counter(value) => {
            let sum = metric.sum.get_or_insert_default();
            sum.temporality = CUMULATIVE;
            sum.is_monotonic = true;
            sum.points.push(number(point, *value, nanoseconds));
        }
        Value::Histogram(value) => {
            let data = metric.histogram.get_or_insert_default();
            data.temporality = CUMULATIVE;
            data.points.push(histogram(point, value, nanoseconds));
        }
        Value::Summary(value) => {
            metric.summary.get_or_insert_default().points.push(summary(point, value, nanoseconds));
        }
    }
}

fn number(point: &Point, value: f64, nanoseconds: u64) -> NumberPoint {
    NumberPoint {
        nanoseconds,
        value: pushed_value(value, point.is_stale),
        attributes: attributes(point),
        flags: flags(point),
    }
}

/// A stale marker keeps its bounds, so that a store can end each bucket's series.
fn histogram(point: &Point, value: &Distribution, nanoseconds: u64) -> HistogramPoint {
    // Rounding the cumulative counts, and not their differences, keeps the buckets' total right.
    let cumulative = value.points.iter().map(|&(_, count)| count).chain([value.count]);
    let mut below = 0;
    let bucket_counts = cumulative.map(|count| {
        let own = whole_count(point, count).saturating_sub(below);
        below += own;
        own
    });
    HistogramPoint {
        nanoseconds,
        bucket_counts: bucket_counts.collect(),
        count: below,
        sum: pushed_value(value.sum, point.is_stale),
        bounds: value.points.iter().map(|&(bound, _)| bound).collect(),
        attributes: attributes(point),
        flags: flags(point),
    }
}

fn summary(point: &Point, value: &Distribution, nanoseconds: u64) -> SummaryPoint {
    let quantile = |&(rank, value)| Quantile { rank, value: pushed_value(value, point.is_stale) };
    let mut quantiles: Vec<_> = value.points.iter().map(quantile).collect();
    // OTLP demands rising ranks, and a plugin may give them in any order.
    quantiles.sort_by(|a, b| a.rank.total_cmp(&b.rank));
    SummaryPoint {
        nanoseconds,
        count: whole_count(point, value.count),
        sum: pushed_value(value.sum, point.is_stale),
        quantiles,
        attributes: attributes(point),
        flags: flags(point),
    }
}

fn whole_count(point: &Point, count: f64) -> u64 {
    if point.is_stale { 0 } else { count.round() as u64 }
}

fn attributes(point: &Point) -> Vec<Attribute> {
    let own = point.labels.iter().filter(|(name, _)| !belongs_to_resource(name));
    own.map(|(name, value)| attribute(name, value)).collect()
}

fn flags(point: &Point) -> u32 {
    if point.is_stale { NO_RECORDED_VALUE } else { 0 }
}

//! Reads the points back out of a message that `encode` made.

use std::sync::Arc;

use prost::Message;

use super::messages::{
    Attribute, ExportRequest, HistogramPoint, Metric, NO_RECORDED_VALUE, RESOURCE_KEYS, Resource,
    SummaryPoint,
};
use crate::export::push::points::{Batch, Point};
use crate::model::report::{Distribution, Value};

pub fn batch(message: &[u8]) -> Option<Batch> {
    let mut batch = Batch::default();
    for of_resource in ExportRequest::decode(message).ok()?.resources {
        let service = service_labels(&of_resource.resource);
        for metric in of_resource.scopes.into_iter().flat_map(|scope| scope.metrics) {
            add_metric(&mut batch, metric, &service);
        }
    }
    Some(batch)
}

fn service_labels(resource: &Resource) -> Vec<(String, String)> {
    let label = |attribute: &Attribute| {
        let (label, _) = RESOURCE_KEYS.into_iter().find(|&(_, key)| key == attribute.key)?;
        Some((label.into(), attribute.value.text.clone()))
    };
    resource.attributes.iter().filter_map(label).collect()
}

fn add_metric(batch: &mut Batch, metric: Metric, service: &[(String, String)]) {
    let name: Arc<str> = metric.name.into();
    let help = Some(metric.description).filter(|text| !text.is_empty()).map(Arc::from);
    let mut add = |value, attributes: Vec<Attribute>, flags, nanoseconds: u64| {
        let own = attributes.into_iter().map(|attribute| (attribute.key, attribute.value.text));
        let mut labels: Vec<_> = own.chain(service.iter().cloned()).collect();
        labels.sort_unstable();
        batch.milliseconds = nanoseconds / 1_000_000;
        batch.points.push(Point {
            name: name.clone(),
            help: help.clone(),
            labels: labels.into(),
            value,
            is_stale: flags == NO_RECORDED_VALUE,
        });
    };
    let gauge = if metric.metadata.is_empty() { Value::Gauge } else { Value::Untyped };
    for point in metric.gauge.unwrap_or_default().points {
        add(gauge(point.value), point.attributes, point.flags, point.nanoseconds);
    }
    for point in metric.sum.unwrap_or_default().points {
        add(Value::Counter(point.value), point.attributes, point.flags, point.nanoseconds);
    }
    for point in metric.histogram.unwrap_or_default().points {
        add(histogram(&point), point.attributes, point.flags, point.nanoseconds);
    }
    for point in metric.summary.unwrap_or_default().points {
        add(summary(&point), point.attributes, point.flags, point.nanoseconds);
    }
}

fn histogram(point: &HistogramPoint) -> Value {
    let cumulative = point.bucket_counts.iter().scan(0, |below: &mut u64, &own| {
        *below = below.saturating_add(own);
        Some(*below as f64)
    });
    let points = point.bounds.iter().copied().zip(cumulative).collect();
    Value::Histogram(Distribution { count: point.count as f64, sum: point.sum, points }.into())
}

fn summary(point: &SummaryPoint) -> Value {
    let points = point.quantiles.iter().map(|quantile| (quantile.rank, quantile.value)).collect();
    Value::Summary(Distribution { count: point.count as f64, sum: point.sum, points }.into())
}

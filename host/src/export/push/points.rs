//! Samples in a form that belongs to no protocol. A buffered request passes through it when its
//! push has changed protocol.

use std::sync::Arc;

use foldhash::HashSet;

use super::identity::{Pairs, record_labels, served};
use crate::model::report::Value;
use crate::snapshot::Snapshot;

/// They are sorted by name, and include `job` and `instance`.
pub type PointLabels = Arc<[(String, String)]>;

/// Some points of one round.
#[derive(Debug, Default)]
pub struct Batch {
    pub milliseconds: u64,
    pub points: Vec<Point>,
}

/// One metric of one record. A whole histogram is one point.
#[derive(Clone, Debug)]
pub struct Point {
    pub name: Arc<str>,
    pub help: Option<Arc<str>>,
    pub labels: PointLabels,
    pub value: Value,
    /// The series has ended. Of its value, only the kind and the bounds or ranks count.
    pub is_stale: bool,
}

impl Point {
    /// Two points of a round that agree in this would collide in a store. A gauge that has become a
    /// counter, or a histogram with new buckets, is therefore still the same series.
    pub fn series(&self) -> (Arc<str>, PointLabels, bool) {
        let is_distribution = matches!(self.value, Value::Histogram(_) | Value::Summary(_));
        (self.name.clone(), self.labels.clone(), is_distribution)
    }
}

/// A point for each series that the snapshot serves.
pub fn of_snapshot(snapshot: &Snapshot, instance: &str) -> Vec<Point> {
    let mut points = Vec::new();
    for view in &snapshot.views {
        let records: Vec<_> =
            record_labels(snapshot, view, instance).into_iter().map(sorted).collect();
        let families = &view.layout().families;
        let names: Vec<Arc<str>> = families.iter().map(|family| (*family.name).into()).collect();
        points.extend(served(view).map(|(sample, value)| Point {
            name: names[sample.family].clone(),
            help: families[sample.family].help.clone(),
            labels: records[sample.record].clone(),
            value: value.clone(),
            is_stale: false,
        }));
    }
    let mut seen = HashSet::default();
    points.retain(|point| seen.insert(point.series()));
    points
}

fn sorted(mut pairs: Pairs) -> PointLabels {
    pairs.sort_unstable();
    pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

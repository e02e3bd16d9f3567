//! The checks of a report's values, which every call needs.

use crate::model::report::{Distribution, Kind, Value};

/// All that a layout depends on in the values that it was made for. Each entry is of the value at
/// that index.
#[derive(Default, PartialEq)]
pub struct Shapes {
    kinds: Vec<Kind>,
    /// The bits of each bound and each rank.
    points: Vec<(usize, u64)>,
    faults: Vec<(usize, &'static str)>,
}

impl Shapes {
    pub fn of(values: &[Value]) -> Self {
        let mut shapes =
            Self { kinds: values.iter().map(Value::kind).collect(), ..Self::default() };
        for (index, value) in values.iter().enumerate() {
            if let Value::Histogram(distribution) | Value::Summary(distribution) = value {
                let points = distribution.points.iter();
                shapes.points.extend(points.map(|(point, _)| (index, point.to_bits())));
            }
            if let Err(why) = check(value) {
                shapes.faults.push((index, why));
            }
        }
        shapes
    }

    /// How much memory it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.kinds) + size_of_val(&*self.points) + size_of_val(&*self.faults)
    }
}

pub fn check(value: &Value) -> Result<(), &'static str> {
    match value {
        Value::Counter(total) if *total < 0.0 => Err("a counter cannot be negative; use a gauge"),
        Value::Counter(_) | Value::Gauge(_) | Value::Untyped(_) => Ok(()),
        Value::Histogram(distribution) | Value::Summary(distribution)
            if !(0.0..f64::INFINITY).contains(&distribution.count) =>
        {
            Err("its count must be a finite number, 0 or more")
        }
        Value::Histogram(histogram) => check_buckets(histogram),
        Value::Summary(summary) => check_quantiles(summary),
    }
}

fn check_buckets(histogram: &Distribution) -> Result<(), &'static str> {
    let bounds = histogram.points.iter().map(|point| point.0);
    let counts = histogram.points.iter().map(|point| point.1);
    if !bounds.clone().all(f64::is_finite) {
        Err("bucket bounds must be finite; the host adds the infinite bucket")
    } else if !bounds.is_sorted_by(|a, b| a < b) {
        Err("its buckets are out of order; give them with rising bounds")
    } else if ![0.0].into_iter().chain(counts).chain([histogram.count]).is_sorted() {
        Err("bucket counts must be cumulative, rising from 0 to at most the histogram's count")
    } else {
        Ok(())
    }
}

fn check_quantiles(summary: &Distribution) -> Result<(), &'static str> {
    let mut ranks: Vec<f64> = summary.points.iter().map(|&(rank, _)| rank).collect();
    ranks.sort_by(f64::total_cmp);
    if ranks.iter().all(|rank| (0.0..=1.0).contains(rank)) && ranks.is_sorted_by(|a, b| a < b) {
        Ok(())
    } else {
        Err("quantile ranks must be from 0 to 1, each given once")
    }
}

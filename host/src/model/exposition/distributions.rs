//! Gathers one family's buckets or quantiles, sums and counts into histograms or summaries.

use std::collections::HashMap;

use super::line::{Sample, number};
use super::{Distribution, Family, Labels, Value, excerpt};

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Histogram,
    Summary,
}

/// Each has its index among the family's series.
#[derive(Default)]
pub struct Distributions<'a>(HashMap<Labels<'a>, (usize, Pieces)>);

#[derive(Default)]
struct Pieces {
    count: Option<f64>,
    sum: Option<f64>,
    /// The count of the `+Inf` bucket.
    all: Option<f64>,
    points: Vec<(f64, f64)>,
}

enum Piece {
    Count,
    Sum,
    All,
    /// A bucket with this bound, or a quantile of this rank.
    Point(f64),
}

impl Shape {
    /// A point is a sample with this suffix, placed by this label.
    fn suffix_and_label(self) -> (&'static str, &'static str) {
        match self {
            Self::Histogram => ("_bucket", "le"),
            Self::Summary => ("", "quantile"),
        }
    }
}

impl<'a> Distributions<'a> {
    pub fn add(&mut self, family: &str, shape: Shape, sample: Sample<'a>) -> Result<(), String> {
        let Sample { name, mut labels, value } = sample;
        let (suffix, label) = shape.suffix_and_label();
        let place = labels.iter().position(|(name, _)| name == label);
        let place = place.map(|index| number(&labels.remove(index).1)).transpose()?;
        let piece = match (&name[family.len()..], place) {
            ("_sum", None) => Piece::Sum,
            ("_count", None) => Piece::Count,
            ("_bucket", Some(f64::INFINITY)) => Piece::All,
            (found, Some(place)) if found == suffix => Piece::Point(place),
            _ => {
                return Err(format!(
                    "{} does not fit its type; write NAME{suffix}{{{label}=\"…\"}}, and NAME_sum \
                     and NAME_count without that label",
                    excerpt(&name)
                ));
            }
        };
        let next = self.0.len();
        let (_, pieces) = self.0.entry(labels).or_insert((next, Pieces::default()));
        pieces.add(piece, value).map_err(|fault| format!("{} {fault}", excerpt(&name)))
    }

    /// Whether each has a sum and a count.
    pub fn are_whole(&self) -> bool {
        self.0.values().all(|(_, pieces)| pieces.sum.and(pieces.count.or(pieces.all)).is_some())
    }

    pub fn into_series(self, shape: Shape) -> impl Iterator<Item = (Labels<'a>, Value)> {
        self.in_order().map(move |(labels, pieces)| (labels, pieces.finish(shape)))
    }

    /// Gives the samples back as they came, in an untyped family for each of their names.
    pub fn into_samples(self, of: &Family<'a>, shape: Shape) -> Vec<Family<'a>> {
        let (suffix, label) = shape.suffix_and_label();
        let [mut points, mut sums, mut counts] = [suffix, "_sum", "_count"].map(|suffix| Family {
            name: [&of.name, suffix].concat().into(),
            help: of.help.clone(),
            series: Vec::new(),
        });
        for (labels, pieces) in self.in_order() {
            let finite = pieces.points.iter().map(|&(place, value)| (place.to_string(), value));
            for (place, value) in finite.chain(pieces.all.map(|all| ("+Inf".into(), all))) {
                let (before, after) =
                    labels.split_at(labels.partition_point(|own| &*own.0 < label));
                let placed = [before, &[(label.into(), place.into())], after].concat();
                points.series.push((placed, Value::Untyped(value)));
            }
            sums.series.extend(pieces.sum.map(|sum| (labels.clone(), Value::Untyped(sum))));
            counts.series.extend(pieces.count.map(|count| (labels, Value::Untyped(count))));
        }
        [points, sums, counts].into_iter().filter(|family| !family.series.is_empty()).collect()
    }

    fn in_order(self) -> impl Iterator<Item = (Labels<'a>, Pieces)> {
        let mut in_order = Vec::new();
        in_order.resize_with(self.0.len(), || None);
        for (labels, (index, pieces)) in self.0 {
            in_order[index] = Some((labels, pieces));
        }
        in_order.into_iter().flatten()
    }
}

impl Pieces {
    fn add(&mut self, piece: Piece, value: f64) -> Result<(), &'static str> {
        let (total, count_and_all) = match piece {
            Piece::Point(place) => {
                self.points.push((place, value));
                return Ok(());
            }
            Piece::Sum => (&mut self.sum, None),
            Piece::Count => (&mut self.count, self.all.map(|all| (value, all))),
            Piece::All => (&mut self.all, self.count.map(|count| (count, value))),
        };
        if total.is_some() {
            return Err("is repeated with the same labels; give it once");
        }
        if count_and_all.is_some_and(|(count, all)| count != all && !count.is_nan()) {
            return Err("makes the count differ from the +Inf bucket; give both the same value");
        }
        *total = Some(value);
        Ok(())
    }

    fn finish(self, shape: Shape) -> Value {
        let Self { count, sum, all, mut points } = self;
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let sum = sum.unwrap_or(0.0);
        if shape == Shape::Summary {
            return Value::Summary(Distribution { count: count.unwrap_or(0.0), sum, points });
        }
        let count = count.or(all).or(points.last().map(|&(_, count)| count)).unwrap_or(0.0);
        Value::Histogram(Distribution { count, sum, points })
    }
}

//! What one metric measures.

use serde::{Deserialize, Serialize};

/// Finished records are stored as this type stands, so a change to it is a new version of their log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Counter(f64),
    Gauge(f64),
    Untyped(f64),
    Histogram(Box<Distribution>),
    Summary(Box<Distribution>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Distribution {
    pub count: f64,
    pub sum: f64,
    /// A histogram's `(upper bound, count)`, or a summary's `(rank, value)`.
    pub points: Vec<(f64, f64)>,
}

impl Value {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Counter(_) => Kind::Counter,
            Self::Gauge(_) => Kind::Gauge,
            Self::Untyped(_) => Kind::Untyped,
            Self::Histogram(_) => Kind::Histogram,
            Self::Summary(_) => Kind::Summary,
        }
    }

    /// Gives each series' suffix to the name, its `le` or `quantile` if it has one, and its value.
    pub fn for_each_series(&self, mut visit: impl FnMut(&str, Option<(&'static str, f64)>, f64)) {
        let Distribution { count, sum, .. } = match self {
            Self::Counter(value) | Self::Gauge(value) | Self::Untyped(value) => {
                return visit("", None, *value);
            }
            Self::Histogram(histogram) => {
                let infinite = (f64::INFINITY, histogram.count);
                for &(bound, count) in histogram.points.iter().chain([&infinite]) {
                    visit("_bucket", Some(("le", bound)), count);
                }
                &**histogram
            }
            Self::Summary(summary) => {
                for &(rank, value) in &summary.points {
                    visit("", Some(("quantile", rank)), value);
                }
                &**summary
            }
        };
        visit("_sum", None, *sum);
        visit("_count", None, *count);
    }

    /// How many series it is served as.
    pub fn series(&self) -> usize {
        match self {
            Self::Counter(_) | Self::Gauge(_) | Self::Untyped(_) => 1,
            Self::Histogram(histogram) => histogram.points.len() + 3,
            Self::Summary(summary) => summary.points.len() + 2,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Counter,
    Gauge,
    Untyped,
    Histogram,
    Summary,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Gauge => "gauge",
            Self::Untyped => "untyped",
            Self::Histogram => "histogram",
            Self::Summary => "summary",
        }
    }

    /// The endings of the further names that a metric of this kind is served under.
    pub fn suffixes(self) -> &'static [&'static str] {
        match self {
            Self::Histogram => &["_bucket", "_sum", "_count"],
            Self::Summary => &["_sum", "_count"],
            Self::Counter | Self::Gauge | Self::Untyped => &[],
        }
    }
}

/// The histogram or summary that derives `name`, as `x` does `x_count`.
pub fn deriving_metric(name: &str, kind_of: impl Fn(&str) -> Option<Kind>) -> Option<(&str, Kind)> {
    Kind::Histogram.suffixes().iter().find_map(|suffix| {
        let base = name.strip_suffix(suffix)?;
        kind_of(base).filter(|kind| kind.suffixes().contains(suffix)).map(|kind| (base, kind))
    })
}

//! The metric model: a report as a plugin gave it, and as it is served.

mod advice;
mod from_text;
mod help;
mod idle_globs;
mod labels;
mod rules;
mod stored;
#[cfg(test)]
pub mod testing;
mod validate;
mod warnings;

use std::borrow::Cow;
use std::sync::Arc;

pub use labels::{Labels, check_label_name};
pub use rules::Rules;
use serde::{Deserialize, Serialize};
pub use validate::{Validated, Validator};
pub use warnings::Warnings;

/// What a plugin returned. Nothing in it is checked yet.
#[derive(Debug, Default)]
pub struct RawReport {
    pub records: Vec<RawRecord>,
    /// Each entry is a metric's name and its help.
    pub help: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// Finished records are stored as this type stands, so a change to it or to [`Value`] is a new
/// version of their log.
#[derive(Debug, Serialize, Deserialize)]
pub struct RawRecord {
    pub labels: Vec<(String, String)>,
    pub metrics: Vec<(String, Value)>,
    #[serde(skip)]
    pub finished: bool,
}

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

/// A validated report. Every name is legal, and every series is unique.
#[derive(Debug, Default)]
pub struct Report {
    /// No set of labels is repeated.
    pub records: Vec<Labels>,
    pub families: Vec<Family>,
    pub size: Size,
}

/// All the values of one metric name.
#[derive(Debug)]
pub struct Family {
    pub name: String,
    pub kind: Kind,
    pub help: Option<Arc<str>>,
    pub samples: Vec<Sample>,
}

impl Family {
    /// The names of its other series, such as a histogram's `_count`.
    pub fn derived_names(&self) -> impl Iterator<Item = String> {
        self.kind.suffixes().iter().map(|suffix| [&self.name, *suffix].concat())
    }

    /// Its own name, and the derived ones.
    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        std::iter::once(Cow::from(&self.name)).chain(self.derived_names().map(Cow::from))
    }
}

#[derive(Debug)]
pub struct Sample {
    /// An index into [`Report::records`].
    pub record: usize,
    pub value: Value,
}

/// How large a report is as served.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub series: usize,
    /// The length of the names and labels. A record's labels are held once, and served on each of
    /// its series.
    pub bytes: usize,
}

impl Size {
    /// What a cap on series allows.
    pub fn allowed_by(series: usize) -> Self {
        Self { series, bytes: series.saturating_mul(1024).max(16 << 20) }
    }

    fn of(name: &str, labels: &Labels, value: &Value) -> Self {
        let series = value.series();
        Self { series, bytes: series.saturating_mul(name.len() + labels.as_text().len()) }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { series: self.series + other.series, bytes: self.bytes.saturating_add(other.bytes) }
    }

    pub fn fits(self, cap: Self) -> bool {
        self.series <= cap.series && self.bytes <= cap.bytes
    }
}

//! All of a valid report but its numbers.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::{Kind, Labels, Value};
use crate::model::Renderings;

/// Every name is legal, and every series is unique. Reports share a layout for as long as they have
/// the same series, down to their types, buckets and help. So whatever is made from it is made once.
#[derive(Debug, Default)]
pub struct Layout {
    /// No set of labels is repeated.
    pub records: Vec<Labels>,
    pub families: Vec<Family>,
    /// Those of one family stand together.
    pub samples: Vec<Sample>,
    pub size: Size,
    pub renderings: Renderings,
}

impl Layout {
    pub fn family_of(&self, sample: usize) -> &Family {
        &self.families[self.samples[sample].family]
    }

    pub fn labels_of(&self, sample: usize) -> &Labels {
        &self.records[self.samples[sample].record]
    }

    /// What tells a sample from all others, in any layout.
    pub fn series(&self, sample: usize) -> (&str, &Labels) {
        (&self.family_of(sample).name, self.labels_of(sample))
    }
}

/// All the samples of one metric name.
#[derive(Debug)]
pub struct Family {
    pub name: String,
    pub kind: Kind,
    pub help: Option<Arc<str>>,
    /// Indexes into [`Layout::samples`].
    pub samples: Range<usize>,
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

/// One metric of one record, as indexes into their layout's lists.
#[derive(Debug)]
pub struct Sample {
    pub family: usize,
    pub record: usize,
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

    pub fn of(name: &str, labels: &Labels, value: &Value) -> Self {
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

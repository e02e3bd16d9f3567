//! The rows of the tables, and how a row and a bean become series.

use gaugebox_sdk::{Record, Report};
use yarn::beans::Bean;

pub type Labels<'a> = &'a [(&'a str, &'a str)];

/// What Hadoop measures an attribute in.
#[derive(Clone, Copy)]
pub enum Unit {
    Base,
    MiB,
    GiB,
    Millis,
    /// Milliseconds since 1970, where 0 means never.
    Timestamp,
}

impl Unit {
    fn to_base(self, value: f64) -> Option<f64> {
        match self {
            Self::Base => Some(value),
            Self::MiB => Some((value * f64::from(1 << 20)).round()),
            Self::GiB => Some(value * f64::from(1 << 30)),
            Self::Millis => Some(value / 1e3),
            Self::Timestamp => (value > 0.0).then_some(value / 1e3),
        }
    }
}

pub enum Attributes {
    One(&'static str),
    /// A label's name, and each of its values with the attribute for that.
    By(&'static str, Labels<'static>),
}

/// A name, where its values are, their unit, and its help. It is a counter if its name ends in
/// `_total`.
pub struct Metric(pub &'static str, pub Attributes, pub Unit, pub &'static str);

impl Metric {
    fn add_to(&self, record: &mut Record, bean: &Bean, attribute: &str) {
        let Self(name, _, unit, help) = self;
        let value = bean.amount(attribute).and_then(|value| unit.to_base(value));
        match name.ends_with("_total") {
            true => record.counter(name, help, value),
            false => record.gauge(name, help, value),
        };
    }
}

pub fn add(table: &[Metric], bean: &Bean, labels: Labels, report: &mut Report) {
    let mut shared = report.record(labels);
    for metric in table {
        if let Attributes::One(attribute) = metric.1 {
            metric.add_to(&mut shared, bean, attribute);
        }
    }
    for metric in table {
        let Attributes::By(label, values) = metric.1 else { continue };
        for &(value, attribute) in values {
            let mut own = report.record(&[labels, &[(label, value)]].concat());
            metric.add_to(&mut own, bean, attribute);
        }
    }
}

/// The two metrics, each a name and its help, that tell of operations by the label `op`.
pub struct Timings {
    pub count: (&'static str, &'static str),
    pub mean: (&'static str, &'static str),
}

/// An `op`, the start of its attributes' names, and how many of their units make a second.
pub type Op = (&'static str, &'static str, f64);

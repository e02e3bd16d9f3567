//! An attribute that is one series.

use std::rc::Rc;

/// The series of one thing share these, so that telling that they are alike costs nothing.
pub type Labels = Rc<[(&'static str, String)]>;

pub fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    pairs.iter().map(|&(name, value)| (name, value.to_owned())).collect()
}

/// When an attribute is read again, besides each time that its device is found.
#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    EachCall,
    /// For a count of rare events, which on most machines stays 0 for good.
    EachCallUnlessZero,
    Never,
}

pub struct Series {
    /// It is empty if the value was known when the device was found.
    pub path: String,
    pub labels: Labels,
    pub name: String,
    pub help: &'static str,
    pub is_counter: bool,
    pub parse: fn(&str) -> Option<f64>,
    pub to_base_unit: fn(f64) -> f64,
    pub pace: Pace,
    /// Some drivers keep the attribute for root, or for writing, so a refusal is no fault.
    pub may_be_refused: bool,
    pub value: Option<f64>,
}

impl Series {
    /// It is a counter if its name ends as a counter's does, and is read at each call.
    pub fn new(path: String, labels: &Labels, name: &str, help: &'static str) -> Self {
        Self {
            path,
            labels: labels.clone(),
            name: name.into(),
            help,
            is_counter: name.ends_with("_total"),
            parse: |text| text.parse().ok(),
            to_base_unit: |value| value,
            pace: Pace::EachCall,
            may_be_refused: false,
            value: None,
        }
    }

    pub fn known(value: Option<f64>, labels: &Labels, name: &str, help: &'static str) -> Self {
        Self { value, pace: Pace::Never, ..Self::new(String::new(), labels, name, help) }
    }

    /// A series whose labels are all that it has to say.
    pub fn info(pairs: &[(&'static str, &str)], name: &str, help: &'static str) -> Self {
        Self::known(Some(1.0), &labels(pairs), name, help)
    }
}

/// The number that starts a text such as `4: ACTIVE` or `2.5 Gb/sec (1X SDR)`.
pub fn leading_number(text: &str) -> Option<f64> {
    text.split([' ', ':']).next()?.parse().ok()
}

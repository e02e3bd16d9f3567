//! The metric model: a report as a plugin gave it, and as it is served.

mod advice;
mod from_text;
mod help;
mod idle_globs;
mod labels;
mod layout;
mod raw;
mod rules;
mod stored;
#[cfg(test)]
pub mod testing;
mod validate;
mod value;
mod warnings;

use std::sync::Arc;

pub(super) use labels::is_identifier;
pub use labels::{Labels, check_label_name};
pub use layout::{Family, Layout, Sample, Size};
pub use raw::{Names, RawRecords, RawReport, RecordSize};
pub use rules::Rules;
pub use stored::StoredReport;
pub use validate::{Validated, Validator};
pub use value::{Distribution, Kind, Value, deriving_metric};
pub use warnings::Warnings;

/// A validated report.
#[derive(Debug, Default)]
pub struct Report {
    pub layout: Arc<Layout>,
    /// There is one for each of the layout's samples.
    pub values: Vec<Value>,
}

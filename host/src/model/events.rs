//! What applications post, on its way to a plugin.

mod parse;

use std::hash::{Hash, Hasher};

pub use parse::{Posted, parse};
use serde::{Deserialize, Serialize};

pub const NOT_TAKEN: &str =
    "this source's plugin takes no events; post to one that exports gaugebox:metrics/events";

/// It is stored as it stands, so a change to its fields is a new version of the log of events.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub kind: String,
    /// Labels and fields are each in name order, and no name is repeated.
    pub labels: Vec<(String, String)>,
    pub fields: Vec<(String, f64)>,
}

/// What a plugin says to a batch. It takes all of it or none.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Taken,
    Refused(String),
}

impl Event {
    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let labels =
            self.labels.iter().map(|label| size_of_val(label) + label.0.len() + label.1.len());
        let fields = self.fields.iter().map(|field| size_of_val(field) + field.0.len());
        size_of::<Self>() + self.kind.len() + labels.chain(fields).sum::<usize>()
    }
}

impl Hash for Event {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.kind, &self.labels, self.fields.len()).hash(hasher);
        self.fields.iter().for_each(|(name, value)| (name, value.to_bits()).hash(hasher));
    }
}

//! What applications post, on its way to a plugin.

mod inbox;
mod parse;

pub use inbox::{Batch, Delivery, Inbox, Rejection};
pub use parse::{Posted, parse};

pub const NOT_TAKEN: &str =
    "this source's plugin takes no events; post to one that exports gaugebox:metrics/events";

#[derive(Debug, PartialEq)]
pub struct Event {
    pub kind: String,
    /// In name order, each name once. So are the fields.
    pub labels: Vec<(String, String)>,
    pub fields: Vec<(String, f64)>,
}

impl Event {
    /// About how much memory it takes.
    fn bytes(&self) -> usize {
        let labels = self.labels.iter().map(|it| size_of_val(it) + it.0.len() + it.1.len());
        let fields = self.fields.iter().map(|it| size_of_val(it) + it.0.len());
        size_of::<Self>() + self.kind.len() + labels.chain(fields).sum::<usize>()
    }
}

//! Turn what applications post to `/v1/sources/NAME/events` into metrics.
//!
//! ```
//! use gaugebox_sdk::events::{Event, EventPlugin};
//! use gaugebox_sdk::{Call, Plugin, Report, Result, config::NoConfig, state::State};
//!
//! #[derive(Default, serde::Serialize, serde::Deserialize)]
//! struct Uploads {
//!     bytes: f64,
//! }
//!
//! impl State for Uploads {
//!     const VERSION: u32 = 1;
//! }
//!
//! impl Plugin for Uploads {
//!     type Config = NoConfig;
//!
//!     fn new(_: NoConfig) -> Result<Self> {
//!         Ok(Self::load())
//!     }
//!
//!     fn collect(&mut self, _: &Call, report: &mut Report) -> Result<()> {
//!         report.record(&[]).counter("uploaded_bytes_total", "Bytes uploaded.", self.bytes);
//!         self.save()
//!     }
//! }
//!
//! impl EventPlugin for Uploads {
//!     type Parsed = f64;
//!
//!     fn parse(&self, event: &Event) -> Result<f64> {
//!         let bytes = event.field("bytes").filter(|bytes| (0.0..f64::INFINITY).contains(bytes));
//!         Ok(bytes.ok_or("give `bytes`, 0 or more")?)
//!     }
//!
//!     fn apply(&mut self, bytes: f64) {
//!         self.bytes += bytes;
//!     }
//! }
//!
//! gaugebox_sdk::export!(Uploads, events);
//!
//! let mut uploads = gaugebox_sdk::testing::FakeHost::new().start::<Uploads>("{}")?;
//! let upload = |bytes| Event::new("upload").with_field("bytes", bytes);
//! uploads.post([upload(3.0), upload(4.0)])?;
//! let refusal = uploads.post([upload(5.0), upload(-1.0)]).unwrap_err();
//! assert_eq!(refusal.to_string(), "event 2 of 2: give `bytes`, 0 or more");
//! assert_eq!(uploads.collect()?.value("uploaded_bytes_total", &[]), Some(7.0));
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```

use crate::__private::events as wit;
use crate::{Plugin, Result};

/// A plugin that takes events. Export it with `export!(Type, events)`.
///
/// A batch is taken whole or not at all: every event is parsed before any is applied.
///
/// Save your [`State`](crate::state::State) in every call of `collect`. After a trap, the host
/// gives a new instance that state and the events since then, and no earlier ones.
pub trait EventPlugin: Plugin {
    /// What is needed of an event, once it is known to be good.
    type Parsed;

    /// An error refuses the batch, and its text goes to the sender.
    fn parse(&self, event: &Event) -> Result<Self::Parsed>;

    /// Counts an event.
    fn apply(&mut self, parsed: Self::Parsed);
}

/// Something that happened in an application. Anyone who may post can put anything in it, so bound
/// how many label values you keep.
#[derive(Clone, Debug)]
pub struct Event(pub(crate) wit::Event);

impl Event {
    /// What happened, such as `duration`.
    pub fn kind(&self) -> &str {
        &self.0.kind
    }

    /// The value of a label.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels().find(|label| label.0 == name).map(|label| label.1)
    }

    /// The value of a field. It may be negative, infinite or NaN.
    pub fn field(&self, name: &str) -> Option<f64> {
        self.fields().find(|field| field.0 == name).map(|field| field.1)
    }

    /// Each label's name and value.
    pub fn labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.labels.iter().map(|label| (&*label.name, &*label.value))
    }

    /// Each field's name and value.
    pub fn fields(&self) -> impl Iterator<Item = (&str, f64)> {
        self.0.fields.iter().map(|field| (&*field.name, field.value))
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Event {
    /// Makes an event, for a test.
    pub fn new(kind: &str) -> Self {
        Self(wit::Event { kind: kind.into(), labels: Vec::new(), fields: Vec::new() })
    }

    /// Adds a label.
    pub fn with_label(mut self, name: &str, value: &str) -> Self {
        self.0.labels.push(wit::Label { name: name.into(), value: value.into() });
        self
    }

    /// Adds a field.
    pub fn with_field(mut self, name: &str, value: f64) -> Self {
        self.0.fields.push(wit::Field { name: name.into(), value });
        self
    }
}

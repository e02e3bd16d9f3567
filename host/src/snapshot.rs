//! The latest report of every source, merged and immutable.

mod board;
mod claims;
mod filter;
mod host;
mod merge;
mod own;
mod state;

use std::sync::{Arc, OnceLock};

pub use board::{Board, Slot};
use bytes::Bytes;
pub use filter::Filter;
use foldhash::HashSet;
pub use host::{HostState, PushState};
pub use state::{EventCounts, PastFailure, Phase, SourceState, Status};

use crate::report::Report;

/// A report, with room for its renderings, so that each is made at most once.
#[derive(Default)]
pub struct Part {
    pub report: Report,
    pub text: OnceLock<Text>,
    pub json: OnceLock<Vec<u8>>,
}

impl Part {
    pub fn new(report: Report) -> Arc<Self> {
        Arc::new(Self { report, ..Self::default() })
    }
}

/// A report in the text format, with the offsets at which it can be cut.
pub struct Text {
    pub bytes: Vec<u8>,
    /// For each family, where its header and then each of its samples start. Last, the end.
    pub cuts: Vec<usize>,
    /// For each family, its header's index in `cuts`.
    pub headers: Vec<usize>,
}

pub struct Snapshot {
    /// In name order.
    pub sources: Vec<Source>,
    /// Each source's live part and finished parts, and last the host's own.
    pub views: Vec<View>,
    /// What is served under each metric name, as `(view, family)`, grouped by name.
    pub families: Vec<Vec<(usize, usize)>>,
    pub host: HostState,
    /// Whole unfiltered replies, for whoever serves them.
    pub replies: [OnceLock<Bytes>; 4],
}

pub struct Source {
    pub state: Arc<SourceState>,
    /// Its own warnings, and what it lost to other sources.
    pub warnings: Vec<String>,
    /// How many live series are served.
    pub series: usize,
    /// Indexes into [`Snapshot::views`].
    pub views: Vec<usize>,
}

impl Source {
    pub fn status(&self) -> Status {
        match self.state.phase {
            Phase::Starting => Status::Starting,
            Phase::Running if self.warnings.is_empty() => Status::Ok,
            Phase::Running => Status::Degraded,
            Phase::Failed(_) => Status::Failed,
            Phase::Disabled => Status::Disabled,
        }
    }
}

/// A part as this snapshot serves it.
pub struct View {
    pub part: Arc<Part>,
    /// An index into [`Snapshot::sources`], or `None` for the host's own metrics.
    pub source: Option<usize>,
    pub finished: bool,
    /// The `(family, record)` pairs that gave way to another part.
    pub hidden: HashSet<(usize, usize)>,
}

impl View {
    /// Whether a sample shows in a format that lists each source's records apart. There a finished
    /// one clashes with nothing.
    pub fn lists(&self, family: usize, record: usize) -> bool {
        self.finished || !self.hidden.contains(&(family, record))
    }
}

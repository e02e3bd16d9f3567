//! The latest report of every source, merged and immutable.

mod claims;
mod filter;
mod host;
mod merge;
mod own;
mod registry;
mod renderings;
mod state;
#[cfg(test)]
pub mod testing;

use std::sync::Arc;

pub use filter::Filter;
use foldhash::HashSet;
pub use host::{HostState, PushState};
pub use registry::{Registration, Registry};
pub use renderings::Renderings;
pub use state::{EventCounts, Needs, PastFailure, Phase, SourceState, Status};

use crate::model::report::Report;

/// One report of a source, or the host's own. It outlasts any snapshot that serves it.
#[derive(Default)]
pub struct Part {
    pub report: Report,
    pub renderings: Renderings,
}

impl Part {
    pub fn new(report: Report) -> Arc<Self> {
        Arc::new(Self { report, renderings: Renderings::default() })
    }
}

pub struct Snapshot {
    /// These are in name order.
    pub sources: Vec<MergedSource>,
    /// Each source's live part and finished parts, and last the host's own.
    pub views: Vec<View>,
    /// What is served under each metric name, as `(view, family)`, grouped by name.
    pub families: Vec<Vec<(usize, usize)>>,
    pub host: HostState,
    pub renderings: Renderings,
}

/// A source as this snapshot serves it.
pub struct MergedSource {
    pub state: Arc<SourceState>,
    /// Its own warnings, and what it lost to other sources.
    pub warnings: Vec<String>,
    /// How many live series are served.
    pub series: usize,
    /// Indexes into [`Snapshot::views`].
    pub views: Vec<usize>,
}

impl MergedSource {
    pub fn status(&self) -> Status {
        match self.state.phase {
            Phase::Starting => Status::Starting,
            Phase::Running | Phase::Idle if self.warnings.is_empty() => Status::Ok,
            Phase::Running | Phase::Idle => Status::Degraded,
            Phase::Failed(_) => Status::Failed,
            Phase::Disabled => Status::Disabled,
        }
    }

    /// Why it has no series though nothing is wrong, if its manifest tells.
    pub fn idle(&self) -> Option<&str> {
        let state = &self.state;
        let has_empty_report = state.live.as_ref().is_some_and(|live| live.report.size.series == 0);
        let is_idle = state.phase == Phase::Idle || has_empty_report;
        state
            .idle_hint()
            .filter(|_| is_idle && state.finished.is_empty() && self.warnings.is_empty())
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

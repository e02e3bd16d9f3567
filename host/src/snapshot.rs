//! The latest report of every source, merged and immutable.

mod arrangement;
mod claims;
mod filter;
mod host;
mod index;
mod merge;
mod own;
mod registry;
mod state;
#[cfg(test)]
pub mod testing;

use std::sync::Arc;

pub use arrangement::{Arrangement, Member, Placement};
pub use filter::Filter;
pub use host::{HostState, PushState, PushTally};
pub use index::Index;
pub use registry::{Registration, Registry};
pub use state::{EventCounts, Needs, PastFailure, Phase, SourceState, SourceTally, Status};

use crate::model::Renderings;
use crate::model::rates::Rates;
use crate::model::report::{Family, Layout, Report};

/// One report of a source, or the host's own. It outlasts any snapshot that serves it.
#[derive(Default)]
pub struct Part {
    pub report: Report,
    /// Only a source's live report has any.
    pub rates: Rates,
    pub renderings: Renderings,
}

impl Part {
    pub fn new(report: Report) -> Arc<Self> {
        Self::with_rates(report, Rates::default())
    }

    pub fn with_rates(report: Report, rates: Rates) -> Arc<Self> {
        Arc::new(Self { report, rates, renderings: Renderings::default() })
    }
}

pub struct Snapshot {
    /// These are in name order.
    pub sources: Vec<MergedSource>,
    /// Each source's live part and finished parts, and last the host's own.
    pub views: Vec<View>,
    pub arrangement: Arc<Arrangement>,
    pub host: HostState,
    pub renderings: Renderings,
}

impl Snapshot {
    pub fn family(&self, member: Member) -> &Family {
        &self.views[member.view].layout().families[member.family]
    }

    /// A counter's growth in a second, where that is known.
    pub fn rate(&self, view: &View, sample: usize) -> Option<f64> {
        if view.source.is_some() {
            return view.part.rates.of(sample);
        }
        let (name, labels) = view.layout().series(sample);
        own::rate(self, name, labels)
    }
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
        let has_empty_report =
            state.live.as_ref().is_some_and(|live| live.report.values.is_empty());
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
    pub placement: Arc<Placement>,
}

impl View {
    pub fn layout(&self) -> &Layout {
        &self.part.report.layout
    }

    /// Whether a sample is served, and has not given way to another part's.
    pub fn serves(&self, sample: usize) -> bool {
        !self.placement.hidden.contains(&sample)
    }

    /// Whether a sample shows in a format that lists each source's records apart. There a finished
    /// one clashes with nothing.
    pub fn lists(&self, sample: usize) -> bool {
        self.finished || self.serves(sample)
    }

    pub fn lists_all(&self) -> bool {
        self.finished || self.placement.hidden.is_empty()
    }
}

//! Short ways for tests to make snapshots.

use std::sync::Arc;

use super::own::OwnMetrics;
use super::{HostState, Part, Phase, Snapshot, SourceState, merge};
use crate::config::SourceSpec;
use crate::model::Rank;
use crate::model::journal::Journal;
use crate::model::report::RawReport;
use crate::model::report::testing::{name, valid};

/// A source that is running, and has given this report.
pub fn source(name: &str, rank: Rank, report: RawReport) -> SourceState {
    let spec =
        SourceSpec { has_table: rank != Rank::DroppedIn, ..SourceSpec::from_lines(name, "") };
    SourceState {
        is_builtin: rank == Rank::Builtin,
        phase: Phase::Running,
        live: Some(Part::new(valid(report))),
        ..SourceState::new(Arc::new(spec), Arc::new(Journal::new(name)))
    }
}

/// The sources must be in name order.
pub fn merged(sources: impl IntoIterator<Item = SourceState>) -> Snapshot {
    let states: Vec<_> = sources.into_iter().map(Arc::new).collect();
    merge::merge(&states, HostState::default(), &mut OwnMetrics::default(), None)
}

/// Each sample that the sources serve as `source: name{labels}`, in order.
pub fn served(snapshot: &Snapshot) -> Vec<String> {
    let mut lines = Vec::new();
    for &member in snapshot.arrangement.groups.iter().flatten() {
        let view = &snapshot.views[member.view];
        let Some(source) = view.source.map(|source| snapshot.sources[source].state.name()) else {
            continue;
        };
        let served = snapshot.family(member).samples.clone().filter(|&sample| view.serves(sample));
        lines.extend(served.map(|sample| format!("{source}: {}", name(&view.part.report, sample))));
    }
    lines.sort();
    lines
}

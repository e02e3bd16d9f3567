//! Short ways for tests to make snapshots.

use std::sync::Arc;

use super::{HostState, Part, Phase, Snapshot, SourceState, merge};
use crate::config::SourceSpec;
use crate::model::Rank;
use crate::model::journal::Journal;
use crate::model::report::RawReport;
use crate::model::report::testing::valid;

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
    merge::merge(sources.into_iter().map(Arc::new).collect(), HostState::default())
}

/// Each sample that the sources serve as `source: name{labels}`, in order.
pub fn served(snapshot: &Snapshot) -> Vec<String> {
    let mut lines = Vec::new();
    for &(view, index) in snapshot.families.iter().flatten() {
        let view = &snapshot.views[view];
        let Some(source) = view.source.map(|source| snapshot.sources[source].state.name()) else {
            continue;
        };
        let family = &view.part.report.families[index];
        for sample in
            family.samples.iter().filter(|sample| !view.hidden.contains(&(index, sample.record)))
        {
            let labels = view.part.report.records[sample.record].as_text();
            lines.push(format!("{source}: {}{{{labels}}}", family.name));
        }
    }
    lines.sort();
    lines
}

//! Makes one snapshot of all reports.

mod clashes;
mod host_series;

use std::sync::Arc;

use clashes::Merger;

use super::arrangement::{Arrangement, Placement, Share};
use super::own::OwnMetrics;
use super::{HostState, MergedSource, Part, Snapshot, SourceState, View};
use crate::model::Renderings;
use crate::model::report::Report;

/// `known` is the arrangement of earlier states, each of which
/// [is arranged like](SourceState::is_arranged_like) one of these.
pub fn merge(
    states: &[Arc<SourceState>],
    host: HostState,
    own_metrics: &mut OwnMetrics,
    known: Option<Arc<Arrangement>>,
) -> Snapshot {
    if let Some(known) = known {
        let sources = merged_sources(states, &known.shares);
        let own = own_metrics.report(&sources, &host);
        if Arc::ptr_eq(&own.layout, &known.own_layout) {
            return assemble(known, sources, own, host);
        }
    }
    let mut merger = Merger::new(states);
    let shares = merger.add_sources();
    let sources = merged_sources(states, &shares);
    let own = own_metrics.report(&sources, &host);
    let (groups, placements) = host_series::add(merger, &own.layout);
    let arrangement = Arrangement::new(groups, placements, shares, own.layout.clone());
    assemble(Arc::new(arrangement), sources, own, host)
}

fn merged_sources(states: &[Arc<SourceState>], shares: &[Share]) -> Vec<MergedSource> {
    let source = |(state, share): (&Arc<SourceState>, &Share)| MergedSource {
        state: state.clone(),
        warnings: [&*state.warnings, &share.clashes].concat(),
        series: share.series,
        views: share.views.clone(),
    };
    states.iter().zip(shares).map(source).collect()
}

fn assemble(
    arrangement: Arc<Arrangement>,
    sources: Vec<MergedSource>,
    own: Report,
    host: HostState,
) -> Snapshot {
    let own = Part::new(own);
    let view = |placement: &Arc<Placement>| {
        let part = match (placement.source.map(|index| &sources[index].state), placement.finished) {
            (None, _) => &own,
            (Some(state), None) => state.live.as_ref().expect("it was placed, so it is there"),
            (Some(state), Some(index)) => &state.finished[index],
        };
        View {
            part: part.clone(),
            source: placement.source,
            finished: placement.finished.is_some(),
            placement: placement.clone(),
        }
    };
    let views = arrangement.placements.iter().map(view).collect();
    Snapshot { sources, views, arrangement, host, renderings: Renderings::default() }
}

#[cfg(test)]
mod tests;

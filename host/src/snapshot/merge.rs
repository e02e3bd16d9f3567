//! Settles clashes between reports. The winner is fixed: the higher rank, then live records
//! before finished ones, then by source name.

mod host_series;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::claims::Claims;
use super::{HostState, MergedSource, Part, Renderings, Snapshot, SourceState, View, own};
use crate::model::report::{Family, Kind, Labels, Warnings, deriving_metric};
use crate::model::text::untrusted;

pub fn merge(states: Vec<Arc<SourceState>>, host: HostState) -> Snapshot {
    let mut by_rank: Vec<(usize, &SourceState)> =
        states.iter().map(|state| &**state).enumerate().collect();
    by_rank.sort_by_key(|(_, state)| Reverse(state.rank()));

    let mut merger = Merger {
        states: &states,
        claims: Claims::new(&states),
        views: Vec::new(),
        names: HashMap::default(),
        groups: Vec::new(),
        series: HashMap::default(),
    };
    merger.names.reserve(
        states
            .iter()
            .flat_map(|state| &state.live)
            .map(|part| part.report.families.len())
            .max()
            .unwrap_or(0),
    );
    let source = |state: &Arc<SourceState>| MergedSource {
        state: state.clone(),
        warnings: state.warnings.clone(),
        series: 0,
        views: Vec::new(),
    };
    let mut sources: Vec<MergedSource> = states.iter().map(source).collect();

    for peers in by_rank.chunk_by(|(_, one), (_, other)| one.rank() == other.rank()) {
        let mut clashes: Vec<_> = peers.iter().map(|_| Warnings::default()).collect();
        for (&(index, state), clashes) in peers.iter().zip(&mut clashes) {
            let Some(live) = &state.live else { continue };
            sources[index].views.push(merger.views.len());
            sources[index].series = merger.add(index, live, false, &[], clashes);
        }
        for (&(index, state), mut clashes) in peers.iter().zip(clashes) {
            let first_view = merger.views.len();
            merger.add_finished(index, state, &mut clashes);
            sources[index].views.extend(first_view..merger.views.len());
            sources[index].warnings.extend(clashes.into_lines());
        }
    }

    let Merger { mut views, names, groups, .. } = merger;
    let mut families: Vec<_> = groups.into_iter().map(|group| group.members).collect();
    host_series::add(own::report(&sources, &host), &names, &mut views, &mut families);
    Snapshot { sources, views, families, host, renderings: Renderings::default() }
}

struct Merger<'a> {
    states: &'a [Arc<SourceState>],
    claims: Claims<'a>,
    views: Vec<View>,
    /// Indexes into `groups`.
    names: HashMap<&'a str, usize>,
    groups: Vec<Group<'a>>,
    /// Which source has each `(group, labels)`. Filled only for names that sources share.
    series: HashMap<(usize, &'a Labels), usize>,
}

/// Everything that is served under one name.
struct Group<'a> {
    kind: Kind,
    /// The source that had the name first.
    owner: usize,
    members: Vec<(usize, usize)>,
    /// The owner's families, until another source joins and their series must be looked up.
    unshared: Vec<(&'a Part, &'a Family)>,
}

impl<'a> Merger<'a> {
    /// A record gives way to a live or a newer one of its own source that has the same labels.
    fn add_finished(&mut self, source: usize, state: &'a SourceState, clashes: &mut Warnings) {
        if state.finished.is_empty() {
            return;
        }
        let mut seen: HashSet<&Labels> =
            state.live.iter().flat_map(|live| &live.report.records).collect();
        for part in &state.finished {
            let superseded: Vec<bool> =
                part.report.records.iter().map(|labels| !seen.insert(labels)).collect();
            self.add(source, part, true, &superseded, clashes);
        }
    }

    /// Adds a part, less its `superseded` records, and returns how many of its series are served.
    fn add(
        &mut self,
        source: usize,
        part: &'a Arc<Part>,
        finished: bool,
        superseded: &[bool],
        clashes: &mut Warnings,
    ) -> usize {
        let mut view =
            View { part: part.clone(), source: Some(source), finished, hidden: HashSet::default() };
        let mut served = part.report.size.series;
        for (index, family) in part.report.families.iter().enumerate() {
            let name = || untrusted::name(&family.name);
            let group = self.claims.check(&self.states[source], family).and_then(|()| {
                let joined = self.join(source, part, family);
                joined.map_err(|why| format!("{why}; rename or exclude one of them"))
            });
            match &group {
                Ok((group, _)) => self.groups[*group].members.push((self.views.len(), index)),
                Err(why) => clashes.add(|| format!("dropped `{}`: {why}", name())),
            }
            if matches!(group, Ok((_, false))) && superseded.is_empty() {
                continue;
            }
            for sample in &family.samples {
                let labels = &part.report.records[sample.record];
                let is_served = match group {
                    _ if superseded.get(sample.record) == Some(&true) => false,
                    Err(_) => false,
                    Ok((_, false)) => true,
                    // A thing that has moved to another source is no fault of either.
                    Ok((group, true)) if finished => {
                        self.claim(source, group, family, labels, &mut Warnings::default())
                    }
                    Ok((group, true)) => self.claim(source, group, family, labels, clashes),
                };
                if !is_served {
                    view.hidden.insert((index, sample.record));
                    served -= sample.value.series();
                }
            }
        }
        self.views.push(view);
        served
    }

    /// Whether a series under a shared name is this source's to serve.
    fn claim(
        &mut self,
        source: usize,
        group: usize,
        family: &Family,
        labels: &'a Labels,
        clashes: &mut Warnings,
    ) -> bool {
        let owner = *self.series.entry((group, labels)).or_insert(source);
        if owner != source {
            clashes.add(|| {
                let [name, labels] = [&family.name, labels.as_text()].map(untrusted::name);
                let owner = self.states[owner].name();
                format!(
                    "dropped `{name}{{{labels}}}`: the source `{owner}` has the same series; set \
                     `labels` on one of them"
                )
            });
        }
        owner == source
    }

    /// The group that a family belongs in and whether sources share it, or why it may join none.
    fn join(
        &mut self,
        source: usize,
        part: &'a Part,
        family: &'a Family,
    ) -> Result<(usize, bool), String> {
        let index = match self.names.get(&*family.name) {
            Some(&index) => index,
            None => {
                self.check_derived_names(family)?;
                self.names.insert(&family.name, self.groups.len());
                self.groups.push(Group {
                    kind: family.kind,
                    owner: source,
                    members: Vec::new(),
                    unshared: vec![(part, family)],
                });
                return Ok((self.groups.len() - 1, false));
            }
        };
        let group = &mut self.groups[index];
        if group.kind != family.kind {
            let owner = self.states[group.owner].name();
            let theirs = group.kind.name();
            let ours = family.kind.name();
            return Err(format!("its type is {ours} here, and {theirs} in the source `{owner}`"));
        }
        if group.owner == source && !group.unshared.is_empty() {
            group.unshared.push((part, family));
            return Ok((index, false));
        }
        for (part, family) in group.unshared.drain(..) {
            let labels = family.samples.iter().map(|sample| &part.report.records[sample.record]);
            self.series.extend(labels.map(|labels| ((index, labels), group.owner)));
        }
        Ok((index, true))
    }

    fn check_derived_names(&self, family: &Family) -> Result<(), String> {
        let group = |name: &str| self.names.get(name).map(|&index| &self.groups[index]);
        let owner = |name: &str| group(name).map_or("", |group| self.states[group.owner].name());
        if let Some((base, kind)) = deriving_metric(&family.name, |name| Some(group(name)?.kind)) {
            let kind = kind.name();
            let owner = owner(base);
            let base = untrusted::name(base);
            return Err(format!("the {kind} `{base}` of the source `{owner}` derives that name"));
        }
        match family.derived_names().find(|name| group(name).is_some()) {
            Some(name) => Err(format!(
                "it derives `{}`, which the source `{}` has",
                untrusted::name(&name),
                owner(&name)
            )),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests;

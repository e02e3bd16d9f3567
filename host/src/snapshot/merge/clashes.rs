//! Settles clashes between reports. The winner is fixed: the higher rank, then live records
//! before finished ones, then by source name.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::model::report::{Family, Kind, Labels, Layout, Report, Warnings, deriving_metric};
use crate::model::text::untrusted;
use crate::snapshot::SourceState;
use crate::snapshot::arrangement::{Member, Placement, Share};
use crate::snapshot::claims::Claims;

pub struct Merger<'a> {
    states: &'a [Arc<SourceState>],
    claims: Claims<'a>,
    /// These two have an entry for each view.
    pub placements: Vec<Placement>,
    pub layouts: Vec<&'a Layout>,
    /// Indexes into `groups`.
    pub names: HashMap<&'a str, usize>,
    pub groups: Vec<Group<'a>>,
    /// Which source has each `(group, labels)`. Filled only for names that sources share.
    series: HashMap<(usize, &'a Labels), usize>,
}

/// Everything that is served under one name.
pub struct Group<'a> {
    kind: Kind,
    /// The source that had the name first.
    owner: usize,
    pub members: Vec<Member>,
    /// The owner's families, until another source joins and their series must be looked up.
    unshared: Vec<(&'a Layout, &'a Family)>,
}

impl<'a> Merger<'a> {
    pub fn new(states: &'a [Arc<SourceState>]) -> Self {
        Self {
            states,
            claims: Claims::new(states),
            placements: Vec::new(),
            layouts: Vec::new(),
            names: HashMap::default(),
            groups: Vec::new(),
            series: HashMap::default(),
        }
    }

    /// Adds all their parts, and returns what each source gets.
    pub fn add_sources(&mut self) -> Vec<Share> {
        let mut by_rank: Vec<(usize, &SourceState)> =
            self.states.iter().map(|state| &**state).enumerate().collect();
        by_rank.sort_by_key(|(_, state)| Reverse(state.rank()));

        let mut shares: Vec<_> = self.states.iter().map(|_| Share::default()).collect();
        for peers in by_rank.chunk_by(|(_, one), (_, other)| one.rank() == other.rank()) {
            let mut clashes: Vec<_> = peers.iter().map(|_| Warnings::default()).collect();
            for (&(index, state), clashes) in peers.iter().zip(&mut clashes) {
                let Some(live) = &state.live else { continue };
                shares[index].views.push(self.placements.len());
                shares[index].series = self.add(index, &live.report, None, &[], clashes);
            }
            for (&(index, state), mut clashes) in peers.iter().zip(clashes) {
                let first_view = self.placements.len();
                self.add_finished(index, state, &mut clashes);
                shares[index].views.extend(first_view..self.placements.len());
                shares[index].clashes = clashes.into_lines();
            }
        }
        shares
    }

    /// A record gives way to a live or a newer one of its own source that has the same labels.
    fn add_finished(&mut self, source: usize, state: &'a SourceState, clashes: &mut Warnings) {
        if state.finished.is_empty() {
            return;
        }
        let mut seen: HashSet<&Labels> =
            state.live.iter().flat_map(|live| &live.report.layout.records).collect();
        for (index, part) in state.finished.iter().enumerate() {
            let superseded: Vec<bool> =
                part.report.layout.records.iter().map(|labels| !seen.insert(labels)).collect();
            self.add(source, &part.report, Some(index), &superseded, clashes);
        }
    }

    /// Adds a part, less its `superseded` records, and returns how many of its series are served.
    fn add(
        &mut self,
        source: usize,
        Report { layout, values }: &'a Report,
        finished: Option<usize>,
        superseded: &[bool],
        clashes: &mut Warnings,
    ) -> usize {
        let view = self.placements.len();
        let mut placement = Placement::new(Some(source), finished, layout);
        let mut served = layout.size.series;
        for (index, family) in layout.families.iter().enumerate() {
            let name = || untrusted::name(&family.name);
            let group = self.claims.check(&self.states[source], family).and_then(|()| {
                let joined = self.join(source, layout, family);
                joined.map_err(|why| format!("{why}; rename or exclude one of them"))
            });
            match &group {
                Ok((group, _)) => self.groups[*group].members.push(Member { view, family: index }),
                Err(why) => clashes.add(|| format!("dropped `{}`: {why}", name())),
            }
            if matches!(group, Ok((_, false))) && superseded.is_empty() {
                continue;
            }
            for sample in family.samples.clone() {
                let labels = layout.labels_of(sample);
                let is_served = match group {
                    _ if superseded.get(layout.samples[sample].record) == Some(&true) => false,
                    Err(_) => false,
                    Ok((_, false)) => true,
                    // A thing that has moved to another source is no fault of either.
                    Ok((group, true)) if finished.is_some() => {
                        self.claim(source, group, family, labels, &mut Warnings::default())
                    }
                    Ok((group, true)) => self.claim(source, group, family, labels, clashes),
                };
                if !is_served {
                    placement.hidden.insert(sample);
                    served -= values[sample].series();
                }
            }
        }
        self.placements.push(placement);
        self.layouts.push(layout);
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
        layout: &'a Layout,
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
                    unshared: vec![(layout, family)],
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
            group.unshared.push((layout, family));
            return Ok((index, false));
        }
        for (layout, family) in group.unshared.drain(..) {
            let labels = family.samples.clone().map(|sample| layout.labels_of(sample));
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

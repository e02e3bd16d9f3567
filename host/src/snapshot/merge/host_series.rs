//! Adds the host's own series to those of the sources, which may have the `process_*` names too.
//! The host's series then joins theirs, or gives way if one of them has its labels or another type.

use super::clashes::Merger;
use crate::model::report::{Labels, Layout};
use crate::snapshot::arrangement::{Member, Placement};

/// Returns all groups and all placements.
pub fn add(merger: Merger, own: &Layout) -> (Vec<Vec<Member>>, Vec<Placement>) {
    let Merger { names, groups, mut placements, layouts, .. } = merger;
    let mut groups: Vec<_> = groups.into_iter().map(|group| group.members).collect();
    let mut placement = Placement::new(None, None, own);
    for (index, family) in own.families.iter().enumerate() {
        let member = Member { view: placements.len(), family: index };
        let Some(&group) = names.get(&*family.name) else {
            groups.push(vec![member]);
            continue;
        };
        let is_ours =
            |labels: &Labels| family.samples.clone().any(|ours| own.labels_of(ours) == labels);
        let clashes = |theirs: &Member| {
            let layout = layouts[theirs.view];
            let theirs = &layout.families[theirs.family];
            theirs.kind != family.kind
                || theirs.samples.clone().any(|sample| is_ours(layout.labels_of(sample)))
        };
        if groups[group].iter().any(clashes) {
            placement.hidden.extend(family.samples.clone());
        } else {
            groups[group].push(member);
        }
    }
    placements.push(placement);
    (groups, placements)
}

//! Adds the host's own series to those of the sources, which may have the `process_*` names too.
//! The host's series then joins theirs, or gives way if one of them has its labels or another type.

use foldhash::{HashMap, HashSet};

use crate::model::report::{Labels, Report};
use crate::snapshot::{Part, View};

/// `names` holds indexes into `families`.
pub fn add(
    own: Report,
    names: &HashMap<&str, usize>,
    views: &mut Vec<View>,
    families: &mut Vec<Vec<(usize, usize)>>,
) {
    let mut hidden = HashSet::default();
    for (index, family) in own.families.iter().enumerate() {
        let Some(&group) = names.get(&*family.name) else {
            families.push(vec![(views.len(), index)]);
            continue;
        };
        let is_ours =
            |labels: &Labels| family.samples.iter().any(|ours| own.records[ours.record] == *labels);
        let clashes = |&(view, theirs): &(usize, usize)| {
            let report = &views[view].part.report;
            let theirs = &report.families[theirs];
            theirs.kind != family.kind
                || theirs.samples.iter().any(|sample| is_ours(&report.records[sample.record]))
        };
        if families[group].iter().any(clashes) {
            hidden.extend(family.samples.iter().map(|sample| (index, sample.record)));
        } else {
            families[group].push((views.len(), index));
        }
    }
    views.push(View { part: Part::new(own), source: None, finished: false, hidden });
}

//! Puts the whole of `/metrics` together from sections, so that a source with no new report is not
//! rendered or compressed again. A section is all the names that one source has to itself.

use std::ops::Range;
use std::sync::{Arc, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::gzip::{Assembly, Checksum, Encoding};
use crate::export::formats::text::Writer;
use crate::snapshot::{Part, Placement, Snapshot, View};

/// A smaller source goes in with its neighbours, as each section starts the compressor afresh.
const FEWEST_SERIES: usize = 100;

/// A source's live part keeps these, so that they go when it does.
#[derive(Default)]
struct Sections(Mutex<HashMap<Encoding, Section>>);

struct Section {
    made_from: Vec<(Weak<Part>, Arc<Placement>)>,
    /// It is a slice of the latest reply, and so takes no memory of its own.
    encoded: Bytes,
    checksum: Checksum,
}

pub fn render(snapshot: &Snapshot, encoding: Encoding) -> Bytes {
    let writer = Writer::new(snapshot);
    let mut reply = Assembly::new(encoding, writer.expected_bytes());
    let add_groups = |reply: &mut Assembly, groups: Range<usize>| {
        reply.add(|out| writer.write_groups(out, groups))
    };
    let mut added = Vec::new();
    let mut next_group = 0;
    for (source, groups) in snapshot.sources.iter().zip(&snapshot.arrangement.sole_groups) {
        let is_large = source.series >= FEWEST_SERIES && !groups.is_empty();
        let Some(live) = source.state.live.as_ref().filter(|_| is_large) else { continue };
        add_groups(&mut reply, next_group..groups.start);
        next_group = groups.end;

        let start = reply.len();
        let views: Vec<_> = source.views.iter().map(|&index| &snapshot.views[index]).collect();
        let home = live.renderings.get::<Sections>();
        let kept = home.0.lock().remove(&encoding).filter(|kept| kept.is_of(&views));
        let checksum = match kept {
            Some(kept) => reply.add_again(&kept.encoded, kept.checksum),
            None => add_groups(&mut reply, groups.clone()),
        };
        added.push((home, views, start..reply.len(), checksum));
    }
    add_groups(&mut reply, next_group..snapshot.arrangement.groups.len());

    let reply = reply.finish();
    for (home, views, range, checksum) in added {
        let made_from =
            views.iter().map(|view| (Arc::downgrade(&view.part), view.placement.clone()));
        let section =
            Section { made_from: made_from.collect(), encoded: reply.slice(range), checksum };
        home.0.lock().insert(encoding, section);
    }
    reply
}

impl Section {
    fn is_of(&self, views: &[&View]) -> bool {
        self.made_from.len() == views.len()
            && self.made_from.iter().zip(views).all(|((part, placement), view)| {
                part.as_ptr() == Arc::as_ptr(&view.part) && placement.is_like(&view.placement)
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Rank::Configured;
    use crate::model::report::testing::raw;
    use crate::snapshot::testing::{merged, source};

    #[test]
    fn a_section_outlasts_any_report_of_another_source() {
        let metrics: Vec<_> = (0..FEWEST_SERIES).map(|index| format!("gauge m{index} 1")).collect();
        let large = source("large", Configured, raw(&[("", &metrics.join("; "))]));
        let beside = |metric| {
            let other = source("other", Configured, raw(&[("", metric)]));
            String::from_utf8(render(&merged([large.clone(), other]), Encoding::Identity).into())
                .unwrap()
        };
        beside("gauge before 1");
        let sections = large.live.as_ref().unwrap().renderings.get::<Sections>();
        sections.0.lock().get_mut(&Encoding::Identity).unwrap().encoded = "as kept\n".into();
        assert!(beside("counter after 2").starts_with("as kept\n# TYPE after counter\nafter 2\n"));
    }
}

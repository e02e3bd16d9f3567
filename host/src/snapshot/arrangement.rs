//! What a merge has settled. It follows from layouts alone, so snapshots share it for as long as
//! only numbers change.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use crate::model::Renderings;
use crate::model::report::Layout;

pub struct Arrangement {
    /// What is served under each metric name.
    pub groups: Vec<Vec<Member>>,
    /// For each source, the groups that it has to itself. They follow each other, and after them
    /// come those that are shared, and the host's.
    pub sole_groups: Vec<Range<usize>>,
    /// There is one for each view.
    pub(super) placements: Vec<Arc<Placement>>,
    /// There is one for each source.
    pub(super) shares: Vec<Share>,
    /// That of the host's own metrics.
    pub(super) own_layout: Arc<Layout>,
    pub renderings: Renderings,
}

/// One family of one view.
#[derive(Clone, Copy)]
pub struct Member {
    pub view: usize,
    pub family: usize,
}

/// Where one part goes.
#[derive(Default)]
pub struct Placement {
    /// An index into the snapshot's sources, or `None` for the host's own metrics.
    pub(super) source: Option<usize>,
    /// An index into its source's finished parts, or `None` for the live one.
    pub(super) finished: Option<usize>,
    /// The samples that gave way to another part.
    pub(super) hidden: HashSet<usize>,
    /// For each family, an index into [`Arrangement::groups`] unless it is dropped.
    pub groups: Vec<Option<usize>>,
    /// The families whose names its source does not have to itself.
    shared: Vec<usize>,
}

/// What one source gets.
#[derive(Default)]
pub struct Share {
    /// What it lost to other sources.
    pub clashes: Vec<String>,
    /// How many live series are served.
    pub series: usize,
    pub views: Vec<usize>,
}

impl Placement {
    pub(super) fn new(source: Option<usize>, finished: Option<usize>, layout: &Layout) -> Self {
        Self { source, finished, groups: vec![None; layout.families.len()], ..Self::default() }
    }

    /// Whether a part has the same series in its source's sole groups under both.
    pub fn is_like(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || (self.hidden == other.hidden && self.shared == other.shared)
    }
}

impl Arrangement {
    /// Puts the groups in order, and tells each placement where its families are.
    pub(super) fn new(
        mut groups: Vec<Vec<Member>>,
        mut placements: Vec<Placement>,
        shares: Vec<Share>,
        own_layout: Arc<Layout>,
    ) -> Self {
        let others = shares.len();
        let owner_of = |placements: &[Placement], members: &[Member]| {
            let mut sources = members.iter().map(|member| placements[member.view].source);
            let first = sources.next().flatten();
            first.filter(|_| sources.all(|source| source == first)).unwrap_or(others)
        };
        groups.sort_by_cached_key(|members| owner_of(&placements, members));
        let owners: Vec<_> = groups.iter().map(|members| owner_of(&placements, members)).collect();
        for (index, members) in groups.iter().enumerate() {
            for &Member { view, family } in members {
                placements[view].groups[family] = Some(index);
                if owners[index] == others {
                    placements[view].shared.push(family);
                }
            }
        }
        let first_of = |source| owners.partition_point(|&owner| owner < source);
        Self {
            sole_groups: (0..others).map(|source| first_of(source)..first_of(source + 1)).collect(),
            groups,
            placements: placements.into_iter().map(Arc::new).collect(),
            shares,
            own_layout,
            renderings: Renderings::default(),
        }
    }
}

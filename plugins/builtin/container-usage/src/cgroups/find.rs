//! Walks the hierarchies for containers.

use std::rc::Rc;

use foldhash::HashMap;
use gaugebox_sdk::directories;
use gaugebox_sdk::host::{self, ErrorKind};
use kernel_files::Problems;
use serde::{Deserialize, Serialize};

use super::layout::{Hierarchy, Layout, ROOT};
use crate::identity::{Classifier, Identity};

/// This is far deeper than any runtime goes. It bounds a walk that a tenant's own groups would
/// prolong.
const MAX_DEPTH: usize = 16;

/// A container's cgroup.
#[derive(Clone)]
pub struct Group {
    /// Its path within each hierarchy.
    pub id: String,
    pub identity: Identity,
    pub inodes: Inodes,
    /// One of its processes, once it has been read.
    pub pid: Option<u32>,
}

impl Group {
    /// Its path in the first hierarchy that has it.
    pub fn directory(&self, layout: &Layout) -> Option<String> {
        Some([layout.mount(self.inodes.first()?)?, &self.id].concat())
    }
}

/// What a walk has found.
pub struct Found {
    pub layout: Layout,
    /// Every container, in order of `id`.
    pub groups: Vec<Group>,
    /// The groups of the watched hierarchy in which a container could appear.
    pub parents: Vec<String>,
    /// Every directory whose entries have had a say in the above.
    directories: Vec<String>,
}

/// Walks the hierarchies only when they may have changed.
#[derive(Default)]
pub struct Finder {
    /// The last walk, unless it met an error.
    last: Option<Rc<Found>>,
}

impl Finder {
    pub fn find(&mut self, classifier: &Classifier, problems: &mut Problems) -> Rc<Found> {
        let earlier_problems = problems.count();
        let unchanged = self.last.take().filter(|last| !directories::changed(&last.directories));
        let found = unchanged.unwrap_or_else(|| Rc::new(find(classifier, problems)));
        self.last = (problems.count() == earlier_problems).then(|| found.clone());
        found
    }
}

/// A group's inode in each hierarchy that has it.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Inodes([Option<u64>; Hierarchy::ALL.len()]);

impl Inodes {
    pub fn only(hierarchy: Hierarchy, inode: Option<u64>) -> Self {
        Self(Hierarchy::ALL.map(|each| inode.filter(|_| each == hierarchy)))
    }

    pub fn first(&self) -> Option<Hierarchy> {
        Hierarchy::ALL.into_iter().find(|&hierarchy| self.is_in(hierarchy))
    }

    pub fn is_in(&self, hierarchy: Hierarchy) -> bool {
        self.0[hierarchy as usize].is_some()
    }

    /// It is equal for groups that are in the same hierarchies.
    pub fn hierarchies(&self) -> [bool; Hierarchy::ALL.len()] {
        self.0.map(|inode| inode.is_some())
    }

    pub fn counts_cpu(&self) -> bool {
        self.is_in(Hierarchy::Cpuacct) || self.is_in(Hierarchy::Unified)
    }

    /// A runtime makes a group in one hierarchy after another, so only those in both can differ.
    pub fn agree_with(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(other.0)
            .filter_map(|(ours, theirs)| ours.zip(theirs))
            .all(|(a, b)| a == b)
    }

    /// Lower for an older group, as cgroup inodes only rise.
    pub fn age_rank(&self) -> Option<u64> {
        self.0.into_iter().flatten().next()
    }
}

fn find(classifier: &Classifier, problems: &mut Problems) -> Found {
    let layout = Layout::detect(problems);
    let mut directories = vec![ROOT.to_owned()];
    let (mut groups, mut places) = (Vec::<Group>::new(), HashMap::<String, usize>::default());
    let mut parents = vec![String::new()];
    for mount in layout.distinct_mounts() {
        let is_here = Hierarchy::ALL.map(|hierarchy| layout.mount(hierarchy) == Some(mount));
        let is_watched = layout.watched().is_some_and(|(_, watched)| watched == mount);
        // Says whether to look inside: a service may hold containers, and a container is not
        // entered.
        let mut visit = |id: &str, inode| {
            let place = places.get(id).copied().unwrap_or(groups.len());
            if place == groups.len() {
                let Some(identity) = classifier.identify(id) else { return true };
                places.insert(id.into(), place);
                groups.push(Group {
                    id: id.into(),
                    identity,
                    inodes: Inodes::default(),
                    pid: None,
                });
            }
            let Group { identity, inodes, .. } = &mut groups[place];
            for (known, _) in inodes.0.iter_mut().zip(is_here).filter(|(_, is_here)| *is_here) {
                *known = Some(inode);
            }
            identity.is_service()
        };
        directories.push(mount.into());
        walk(mount, problems, |id, inode| {
            let is_entered = visit(id, inode);
            parents.extend((is_entered && is_watched).then(|| id.into()));
            directories.extend(is_entered.then(|| [mount, id].concat()));
            is_entered
        });
    }
    groups.sort_unstable_by(|a, b| a.id.cmp(&b.id));
    Found { layout, groups, parents, directories }
}

/// Visits groups a level at a time, entering those for which `visit` returns true.
fn walk(mount: &str, problems: &mut Problems, mut visit: impl FnMut(&str, u64) -> bool) {
    let mut level = vec![mount.to_owned()];
    for _ in 0..MAX_DEPTH {
        let mut below = Vec::new();
        for directory in &level {
            let entries = problems.note(host::list_dir(directory)).unwrap_or_default();
            for entry in entries.iter().filter(|entry| entry.is_dir) {
                let path = [directory, "/", &entry.name].concat();
                if visit(&path[mount.len()..], entry.inode) {
                    below.push(path);
                }
            }
        }
        if below.is_empty() {
            return;
        }
        // One batch tells which have no subdirectory, for far less than listing each.
        let is_leaf =
            host::stat_many(&below).into_iter().map(|info| info.is_ok_and(|info| info.links == 2));
        level = below
            .into_iter()
            .zip(is_leaf)
            .filter(|(_, leaf)| !leaf)
            .map(|(path, _)| path)
            .collect();
    }
}

/// For each id, whether every hierarchy says that it has no such group. An error is no such word.
pub fn confirm_gone(layout: &Layout, ids: &[String]) -> Vec<bool> {
    let mut gone = vec![layout.is_known(); ids.len()];
    for mount in layout.distinct_mounts().into_iter().filter(|_| !ids.is_empty()) {
        let paths: Vec<String> = ids.iter().map(|id| [mount, id].concat()).collect();
        for (gone, info) in gone.iter_mut().zip(host::stat_many(&paths)) {
            *gone &= info.is_err_and(|error| error.kind() == ErrorKind::NotFound);
        }
    }
    gone
}

//! What outlives a swap or a restart, and when a container has ended.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use gaugebox_sdk::Report;
use gaugebox_sdk::state::State;
use serde::{Deserialize, Serialize};

use crate::cgroups::{self, Group, Inodes, Layout, Removed};
use crate::container::{Container, Ending};
use crate::identity::{Classifier, Runtime};
use crate::trees::{self, Trees};
use crate::usage::Usage;
use crate::utilization::Utilization;

/// systemd makes a unit for each connection to some sockets, each under a name of its own. One that
/// no call has seen gets a record only if it lived this long, or was killed.
const SHORTEST_UNIT_SECONDS: f64 = 1.0;

#[derive(Default, Serialize, Deserialize)]
pub struct Known {
    boot_id: Option<String>,
    /// The key is the `id`: a cgroup's path, or a process tree's container id.
    pub containers: BTreeMap<String, Container>,
    /// Those whose records are yet to be reported, each with its `id`, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ended: Vec<(String, Container)>,
    /// The cgroups that have held a container.
    pub parents: BTreeSet<String>,
    #[serde(default)]
    pub utilization: Utilization,
    #[serde(default)]
    pub trees: Trees,
    /// The globs by which the containers' labels were chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    label_globs: Vec<String>,
}

impl State for Known {
    const VERSION: u32 = 1;
}

impl Known {
    /// What was saved, less the groups that `classifier` counts in a container above them.
    pub fn restore(classifier: &Classifier, label_globs: &[String]) -> Self {
        let mut known = Self::load();
        known.parents.retain(|id| !classifier.is_within_container(id));
        known.containers.retain(|id, _| !classifier.is_below_container(id));
        for container in known.containers.values_mut() {
            // Version 0.1 saved only the time of the call as a whole.
            container.last_seen = container.last_seen.or(known.utilization.sampled_at());
            if known.label_globs != label_globs {
                container.identity.labels.clear();
            }
        }
        known.label_globs = label_globs.into();
        known
    }

    /// With no container, these are all that is worth saving.
    pub fn parents_if_idle(&self) -> Option<BTreeSet<String>> {
        (self.containers.is_empty() && self.ended.is_empty()).then(|| self.parents.clone())
    }

    pub fn live_and_ended(&mut self) -> impl Iterator<Item = (&str, &mut Container)> {
        let ended = self.ended.iter_mut().map(|(id, container)| (&*id, container));
        self.containers.iter_mut().chain(ended).map(|(id, container)| (id.as_str(), container))
    }

    /// Gives the container that a group is now. Any earlier one at its path has ended.
    pub fn update(&mut self, group: &Group, usage: &Usage, now: f64) -> &mut Container {
        if self.containers.get(&group.id).is_some_and(|known| !known.is_still(group, usage)) {
            self.end(&group.id, now);
        }
        let container = self.containers.entry(group.id.clone());
        let container =
            container.or_insert_with(|| Container::new(group.identity.clone(), group.inodes));
        container.update(group, usage, now);
        container
    }

    fn end(&mut self, id: &str, now: f64) {
        if let Some((id, mut container)) = self.containers.remove_entry(id) {
            container.ending.get_or_insert_with(|| Ending::unseen(now));
            self.ended.push((id, container));
        }
    }

    fn end_those(&mut self, has_ended: impl Fn(&Self, &str) -> bool, now: f64) {
        let ids = self.containers.keys().filter(|id| has_ended(self, id));
        ids.cloned().collect::<Vec<_>>().iter().for_each(|id| self.end(id, now));
    }

    /// A service has the same path, and often the same inode, after a reboot.
    pub fn end_earlier_boot(&mut self, boot_id: Option<&str>, now: f64) {
        if self.boot_id.as_deref().zip(boot_id).is_some_and(|(saved, ours)| saved != ours) {
            (self.utilization, self.trees) = Default::default();
            self.end_those(|_, _| true, now);
            // This boot's counters know nothing of them.
            self.age_endings();
        }
        self.boot_id = boot_id.map(String::from);
    }

    /// A container is known as a tree if its cgroup could not be listed when it was first seen.
    pub fn move_into_group(&mut self, group: &Group) {
        if group.identity.runtime == Runtime::Yarn
            && let Some(tree) = self.containers.remove(&group.identity.container_id)
        {
            self.containers.entry(group.id.clone()).or_insert(tree);
        }
    }

    pub fn end_lost_trees(&mut self, now: f64) {
        self.end_those(|known, id| trees::is_tree(id) && !known.trees.is_following(id), now);
    }

    /// Ends the containers whose cgroups are confirmed gone.
    pub fn end_departed_groups(
        &mut self,
        layout: &Layout,
        found: &[Group],
        classifier: &Classifier,
        now: f64,
    ) {
        // Both are in order, so one pass compares them.
        let mut found = found.iter().map(|group| &group.id).peekable();
        let mut is_found = |id: &String| loop {
            match found.peek().map(|next| next.cmp(&id)) {
                Some(Ordering::Less) => found.next(),
                Some(Ordering::Equal) => break found.next().is_some(),
                _ => break false,
            };
        };
        let missing = self.containers.keys().filter(|id| !trees::is_tree(id) && !is_found(id));
        let missing: Vec<String> = missing.cloned().collect();
        for (id, is_gone) in missing.iter().zip(cgroups::confirm_gone(layout, &missing)) {
            if is_gone {
                self.end(id, now);
            } else if classifier.identify(id).is_none() {
                // It lives on, but the operator's globs no longer name it.
                self.containers.remove(id);
            }
        }
    }

    /// Gives a removed group's last values to its container, which no call need have seen. One that
    /// this call has found live is ended by the next.
    pub fn take_last_values(&mut self, removed: Removed, classifier: &Classifier) {
        let Some(identity) = classifier.identify(&removed.id) else { return };
        let ended = self.ended.iter_mut().filter(|(id, _)| *id == removed.id);
        let mut at_its_path =
            ended.map(|(_, container)| container).chain(self.containers.get_mut(&removed.id));
        // A group that was gone before the host could look has no inode, and so agrees with any.
        let has_inode = |inodes: &Inodes| inodes.first().is_some();
        let is_it = |known: &Inodes| has_inode(known) && known.agree_with(&removed.inodes);
        match at_its_path.find(|container| is_it(&container.inodes)) {
            Some(_) if !has_inode(&removed.inodes) => {}
            Some(container) => container.end(removed),
            None if classifier.is_below_container(&removed.id) => {}
            None => {
                let (id, mut container) =
                    (removed.id.clone(), Container::new(identity, removed.inodes));
                container.end(removed);
                container.is_unseen = true;
                self.ended.push((id, container));
            }
        }
    }

    /// A report can have only one finished record with given labels. So where a container restarts
    /// faster than calls come, its oldest life is reported now, and only its newest waits its turn.
    pub fn report_ended(&mut self, report: &mut Report) {
        self.age_endings();
        let mut reported = BTreeSet::new();
        let mut waiting = BTreeMap::new();
        for (id, container) in std::mem::take(&mut self.ended) {
            if is_passing_unit(&container) {
                continue;
            } else if reported.insert(id.clone()) {
                container.report_finished(&id, report);
            } else {
                waiting.insert(id, container);
            }
        }
        self.ended.extend(waiting);
    }

    fn age_endings(&mut self) {
        let endings = self.live_and_ended().filter_map(|(_, container)| container.ending.as_mut());
        endings.for_each(|ending| ending.is_new = false);
    }
}

fn is_passing_unit(container: &Container) -> bool {
    let life = container.ending.as_ref().zip(container.started_at).map(|(end, at)| end.at - at);
    container.is_unseen
        && container.identity.is_service()
        && container.kills() == 0.0
        && life < Some(SHORTEST_UNIT_SECONDS)
}

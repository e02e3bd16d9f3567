//! What outlives a swap or a restart, and when a container is dropped from it.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use gaugebox_sdk::Report;
use gaugebox_sdk::state::State;
use serde::{Deserialize, Serialize};

use crate::cgroups::{self, Group, Layout};
use crate::container::Container;
use crate::identity::{Classifier, Runtime};
use crate::trees::{self, Trees};
use crate::utilization::Utilization;

#[derive(Default, Serialize, Deserialize)]
pub struct Known {
    boot_id: Option<String>,
    /// The key is the `id`: a cgroup's path, or a process tree's container id.
    pub containers: BTreeMap<String, Container>,
    /// The cgroups that have held a container.
    pub parents: BTreeSet<String>,
    #[serde(default)]
    pub utilization: Utilization,
    #[serde(default)]
    pub trees: Trees,
}

impl State for Known {
    const VERSION: u32 = 1;
}

impl Known {
    /// What was saved, less the groups that `classifier` counts in a container above them.
    pub fn restore(classifier: &Classifier) -> Self {
        let mut known = Self::load();
        known.parents.retain(|id| !classifier.is_within_container(id));
        known.containers.retain(|id, _| {
            id.rsplit_once('/').is_none_or(|(parent, _)| !classifier.is_within_container(parent))
        });
        // Version 0.1 saved only the time of the call as a whole.
        for container in known.containers.values_mut() {
            container.last_seen = container.last_seen.or(known.utilization.sampled_at());
        }
        known
    }

    /// A service has the same path, and often the same inode, after a reboot.
    pub fn finish_earlier_boot(&mut self, boot_id: Option<&str>, now: f64, report: &mut Report) {
        if self.boot_id.as_deref().zip(boot_id).is_some_and(|(saved, ours)| saved != ours) {
            (self.utilization, self.trees) = Default::default();
            for (id, container) in std::mem::take(&mut self.containers) {
                container.report_finished(&id, now, report);
            }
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

    pub fn finish_ended_trees(&mut self, now: f64, report: &mut Report) {
        let has_ended = |id: &String| trees::is_tree(id) && !self.trees.is_following(id);
        for (id, container) in self.containers.extract_if(.., |id, _| has_ended(id)) {
            container.report_finished(&id, now, report);
        }
    }

    /// Reports and forgets the containers whose cgroups are confirmed gone.
    pub fn finish_departed_groups(
        &mut self,
        layout: &Layout,
        found: &[Group],
        classifier: &Classifier,
        now: f64,
        report: &mut Report,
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
                if let Some(container) = self.containers.remove(id) {
                    container.report_finished(id, now, report);
                }
            } else if classifier.identify(id).is_none() {
                // It lives on, but the operator's globs no longer name it.
                self.containers.remove(id);
            }
        }
    }
}

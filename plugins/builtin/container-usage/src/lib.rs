//! Each container's use of the machine, under cAdvisor's names, with memory statistics over its
//! life and a final record when it ends.

mod cgroups;
mod container;
mod hidden;
mod identity;
mod known;
mod machine;
mod names;
mod network;
mod parents;
mod starts;
#[cfg(test)]
mod tests;
mod trees;
mod usage;
mod utilization;

use std::collections::BTreeMap;
use std::time::Duration;

use cgroups::{Finder, Found, Group, Layout, Removed};
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result, host, schedule};
use identity::Classifier;
use kernel_files::Problems;
use known::Known;
use machine::Machine;
use names::Names;
use network::Networks;
use parents::Parents;
use serde::Deserialize;
use trees::LocalDirs;
use usage::Usage;
use utilization::Coverage;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Config {
    cgroups: Vec<String>,
    #[serde(deserialize_with = "gaugebox_sdk::config::duration")]
    window: Duration,
    #[serde(deserialize_with = "gaugebox_sdk::config::strings")]
    docker_socket: Vec<String>,
    kubernetes_url: Option<String>,
    container_labels: Vec<String>,
    docker_dir: Option<String>,
    yarn_local_dirs: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cgroups: Vec::new(),
            window: Duration::from_secs(60),
            docker_socket: Vec::new(),
            kubernetes_url: None,
            container_labels: Vec::new(),
            docker_dir: None,
            yarn_local_dirs: Vec::new(),
        }
    }
}

struct ContainerUsage {
    classifier: Classifier,
    finder: Finder,
    names: Names,
    local_dirs: LocalDirs,
    window: Duration,
    boot_id: Option<String>,
    known: Known,
    networks: Networks,
    parents: Parents,
    machine: Machine,
    /// Whether the last call could set the watch.
    is_watching: bool,
}

impl Plugin for ContainerUsage {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        if config.window.is_zero() {
            return Err("config.window: must be longer than 0, such as \"60s\"".into());
        }
        let classifier = Classifier::new(&config.cgroups)?;
        Ok(Self {
            names: Names::new(&config)?,
            local_dirs: LocalDirs::new(config.yarn_local_dirs)?,
            window: config.window,
            boot_id: kernel_files::boot_id(),
            known: Known::restore(&classifier, &config.container_labels),
            finder: Finder::default(),
            networks: Networks::default(),
            parents: Parents::default(),
            machine: Machine::default(),
            is_watching: false,
            classifier,
        })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let now = host::unix_seconds();
        let mut problems = Problems::default();
        let was_idle = self.known.parents_if_idle();

        self.known.end_earlier_boot(self.boot_id.as_deref(), now);
        // YARN makes a container's cgroup before its pid file. So with the trees read first, none
        // is taken for a container without a cgroup when it has one.
        let trees = self.known.trees.read(&self.local_dirs, &mut problems);
        let found = self.finder.find(&self.classifier, &mut problems);
        let layout = &found.layout;
        let (live, removed) = self.survey(&found, trees, now, &mut problems);
        let coverage = if self.known.trees.are_some_hidden() {
            Coverage::Partial
        } else if problems.is_empty() {
            Coverage::Whole
        } else {
            Coverage::Doubtful
        };
        // Where nothing signals a container's end, each reading may be its last.
        let are_ends_signalled = self.is_watching && layout.has_v2_memory();
        if !self.local_dirs.is_empty() || !(live.is_empty() || are_ends_signalled) {
            schedule::keep_next_tick();
        }
        self.remember(&live, layout, now, call.scheduled);
        for removed in removed {
            self.known.take_last_values(removed, &self.classifier);
        }
        self.parents.report(&mut self.known, layout, report, &mut problems);
        self.names.fill_in(&mut self.known, &mut problems);

        for (group, usage) in &live {
            self.known.containers[&group.id].report_live(&group.id, usage, report);
        }
        self.known.report_ended(report);
        self.known.utilization.report(&live, call.scheduled, coverage, report);
        self.machine.report(layout, now, report, &mut problems);

        problems.warn(report);
        // While it has containers, each call adds to statistics that are served and must not go back.
        if (was_idle.is_none() || was_idle != self.known.parents_if_idle())
            && let Err(error) = self.known.save()
        {
            report.warn(format_args!("statistics will not survive a restart: {error}"));
        }
        Ok(())
    }
}

impl ContainerUsage {
    /// Reads the containers that run, and ends those that have gone. Also gives what the host read
    /// between calls of the groups that have been removed.
    fn survey(
        &mut self,
        found: &Found,
        mut trees: BTreeMap<String, Usage>,
        now: f64,
        problems: &mut Problems,
    ) -> (Vec<(Group, Usage)>, Vec<Removed>) {
        let layout = &found.layout;
        let mut readings = cgroups::read(layout, &found.groups, problems);
        self.networks.read(&found.groups, &mut readings, problems);
        let calls_early = self.names.go_with_their_containers();
        let removed = cgroups::watch(found, &self.networks, calls_early, problems);

        let mut groups = found.groups.clone();
        for (group, reading) in groups.iter_mut().zip(&mut readings) {
            group.pid = reading.pid.filter(|_| !reading.has_foreign_pids);
            self.known.move_into_group(group);
            // YARN may use cgroups for CPU alone, or for memory alone.
            if let Some(tree) = trees.remove(&group.identity.container_id)
                && !reading.usage.is_empty()
            {
                reading.usage.fill_in(&tree, !group.inodes.counts_cpu());
            }
        }
        // Nor is a container new whose cgroup went just now.
        for (_, known) in self.known.containers.iter().filter(|(id, _)| !trees::is_tree(id)) {
            trees.remove(&known.identity.container_id);
        }
        self.known.end_lost_trees(now);
        // After a watch has failed once, the last values of those that have gone may yet come.
        if !std::mem::replace(&mut self.is_watching, removed.is_some()) || removed.is_some() {
            self.known.end_departed_groups(layout, &found.groups, &self.classifier, now);
        }

        let usages = readings.into_iter().map(|reading| reading.usage);
        // With no reading it went after it was listed, or is unreadable for now.
        let groups = groups.into_iter().zip(usages).filter(|(_, usage)| !usage.is_empty());
        let as_group = |(id, usage): (String, _)| Some((self.known.trees.group(&id)?, usage));
        let live = groups.chain(trees.into_iter().filter_map(as_group)).collect();
        (live, removed.unwrap_or_default())
    }

    fn remember(&mut self, live: &[(Group, Usage)], layout: &Layout, now: f64, scheduled: bool) {
        let mut new = Vec::new();
        for (group, usage) in live {
            let container = self.known.update(group, usage, now);
            container.sample_memory(usage, now, self.window, scheduled);
            if self.networks.is_counted_elsewhere(&group.id) {
                container.forget_traffic();
            }
            new.extend(container.started_at.is_none().then_some(group));
        }
        for (group, started_at) in new.iter().zip(starts::of(&new, layout)) {
            self.known.containers.entry(group.id.clone()).and_modify(|container| {
                container.started_at = started_at;
            });
        }
    }
}

gaugebox_sdk::export!(ContainerUsage);

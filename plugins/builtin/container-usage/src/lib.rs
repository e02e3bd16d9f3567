//! Each container's use of the machine, under cAdvisor's names, with memory statistics over its
//! life and a final record when it ends.

mod cgroups;
mod container;
mod hidden;
mod identity;
mod known;
mod names;
mod network;
mod parents;
#[cfg(test)]
mod tests;
mod trees;
mod usage;
mod utilization;

use std::time::Duration;

use cgroups::{Group, Layout};
use container::Container;
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result, host};
use identity::Classifier;
use kernel_files::Problems;
use known::Known;
use names::Names;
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
    docker_dir: Option<String>,
    yarn_local_dirs: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cgroups: Vec::new(),
            window: Duration::from_secs(60),
            docker_dir: None,
            yarn_local_dirs: Vec::new(),
        }
    }
}

struct ContainerUsage {
    classifier: Classifier,
    names: Names,
    local_dirs: LocalDirs,
    window: Duration,
    boot_id: Option<String>,
    known: Known,
}

impl Plugin for ContainerUsage {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        if config.window.is_zero() {
            return Err("config.window: must be longer than 0, such as \"60s\"".into());
        }
        let classifier = Classifier::new(&config.cgroups)?;
        Ok(Self {
            names: Names::new(config.docker_dir)?,
            local_dirs: LocalDirs::new(config.yarn_local_dirs)?,
            window: config.window,
            boot_id: kernel_files::boot_id(),
            known: Known::restore(&classifier),
            classifier,
        })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let now = host::unix_seconds();
        let mut problems = Problems::default();
        let had_state = !self.known.containers.is_empty() || !self.known.parents.is_empty();

        let layout = Layout::detect(&mut problems);
        let live = self.read_live(&layout, now, &mut problems, report);
        let coverage = if self.known.trees.are_some_hidden() {
            Coverage::Partial
        } else if problems.is_empty() {
            Coverage::Whole
        } else {
            Coverage::Doubtful
        };

        for (group, usage) in &live {
            let container = self.known.containers.entry(group.id.clone());
            let container = container.or_insert_with(|| Container::new(group));
            if !container.is_still(group, usage) {
                container.report_finished(&group.id, now, report);
                *container = Container::new(group);
            }
            container.update(group, usage, now);
            container.sample_memory(usage, now, self.window, call.scheduled);
        }
        self.names.fill_in(&mut self.known.containers, &mut problems);
        for (group, usage) in &live {
            self.known.containers[&group.id].report_live(&group.id, usage, report);
        }
        self.known.utilization.report(&live, call.scheduled, coverage, report);
        parents::report(&mut self.known.parents, &live, &layout, report, &mut problems);

        problems.warn(report);
        if (had_state || !live.is_empty())
            && let Err(error) = self.known.save()
        {
            report.warn(format_args!("statistics will not survive a restart: {error}"));
        }
        Ok(())
    }
}

impl ContainerUsage {
    /// Reads the containers that run, and finishes those that have gone.
    fn read_live(
        &mut self,
        layout: &Layout,
        now: f64,
        problems: &mut Problems,
        report: &mut Report,
    ) -> Vec<(Group, Usage)> {
        self.known.finish_earlier_boot(self.boot_id.as_deref(), now, report);
        // YARN makes a container's cgroup before its pid file. So with the trees read first, none
        // is taken for a container without a cgroup when it has one.
        let mut trees = self.known.trees.read(&self.local_dirs, problems);
        let groups = cgroups::find(layout, &self.classifier, problems);
        let mut readings = cgroups::read(layout, &groups, problems);
        network::read(&groups, &mut readings, problems);

        for (group, reading) in groups.iter().zip(&mut readings) {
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
        self.known.finish_ended_trees(now, report);
        self.known.finish_departed_groups(layout, &groups, &self.classifier, now, report);

        let groups = groups.into_iter().zip(readings.into_iter().map(|reading| reading.usage));
        let trees = trees.into_iter().filter_map(|(id, usage)| Some((trees::group(&id)?, usage)));
        // With no reading it went after it was listed, or is unreadable for now.
        groups.filter(|(_, usage)| !usage.is_empty()).chain(trees).collect()
    }
}

gaugebox_sdk::export!(ContainerUsage);

//! Each container's use of the machine, under cAdvisor's names, with memory statistics over its
//! life and a final record when it ends.

mod cgroups;
mod container;
mod identity;
mod names;
mod network;
mod parents;
#[cfg(test)]
mod tests;
mod usage;
mod utilization;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cgroups::{Group, Layout};
use container::Container;
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result, host};
use identity::Classifier;
use kernel_files::Problems;
use names::Names;
use serde::{Deserialize, Serialize};
use utilization::Utilization;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Config {
    cgroups: Vec<String>,
    #[serde(deserialize_with = "gaugebox_sdk::config::duration")]
    window: Duration,
    docker_dir: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self { cgroups: Vec::new(), window: Duration::from_secs(60), docker_dir: None }
    }
}

/// What outlives a swap or a restart.
#[derive(Default, Serialize, Deserialize)]
struct Known {
    boot_id: Option<String>,
    /// By cgroup path.
    containers: BTreeMap<String, Container>,
    /// The cgroups that have held a container.
    parents: BTreeSet<String>,
    #[serde(default)]
    utilization: Utilization,
}

impl State for Known {
    const VERSION: u32 = 1;
}

struct ContainerUsage {
    classifier: Classifier,
    names: Names,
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
        Ok(Self {
            classifier: Classifier::new(&config.cgroups)?,
            names: Names::new(config.docker_dir)?,
            window: config.window,
            boot_id: kernel_files::boot_id(),
            known: Known::load(),
        })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let now = host::unix_seconds();
        let mut problems = Problems::default();
        let had_state = !self.known.containers.is_empty() || !self.known.parents.is_empty();

        let layout = Layout::detect(&mut problems);
        let groups = cgroups::find(&layout, &self.classifier, &mut problems);
        self.finish_departed(&layout, &groups, now, report);

        let mut readings = cgroups::read(&layout, &groups, &mut problems);
        network::read(&groups, &mut readings, &mut problems);
        let mut live = Vec::with_capacity(groups.len());
        for (group, reading) in groups.into_iter().zip(readings) {
            // With no reading it went after it was listed, or is unreadable for now.
            if !reading.usage.is_empty() {
                live.push((group, reading.usage));
            }
        }

        for (group, usage) in &live {
            if self.known.containers.get(&group.id).is_some_and(|old| !old.is_still(group, usage))
                && let Some(old) = self.known.containers.remove(&group.id)
            {
                old.report_finished(&group.id, now, report);
            }
            let container = self.known.containers.entry(group.id.clone());
            let container = container.or_insert_with(|| Container::new(group));
            container.update(group, usage);
            container.sample_memory(usage, now, self.window, call.scheduled);
        }
        self.names.fill_in(&mut self.known.containers, &mut problems);
        for (group, usage) in &live {
            self.known.containers[&group.id].report_live(&group.id, usage, now, report);
        }
        self.known.utilization.report(&live, call.scheduled, problems.is_empty(), report);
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
    /// Reports and forgets the containers that are confirmed gone.
    fn finish_departed(&mut self, layout: &Layout, found: &[Group], now: f64, report: &mut Report) {
        // A service has the same path, and often the same inode, after a reboot.
        let rebooted = self.known.boot_id.is_some()
            && self.boot_id.is_some()
            && self.known.boot_id != self.boot_id;
        self.known.boot_id.clone_from(&self.boot_id);
        if rebooted {
            self.known.utilization = Utilization::default();
        }

        let is_found = |id: &String| found.binary_search_by(|group| group.id.cmp(id)).is_ok();
        let missing = self.known.containers.keys().filter(|id| rebooted || !is_found(id));
        let missing: Vec<String> = missing.cloned().collect();
        for (id, is_gone) in missing.iter().zip(cgroups::confirm_gone(layout, &missing)) {
            if rebooted || is_gone {
                if let Some(container) = self.known.containers.remove(id) {
                    container.report_finished(id, now, report);
                }
            } else if self.classifier.identify(id).is_none() {
                // It lives on, but the operator's globs no longer name it.
                self.known.containers.remove(id);
            }
        }
    }
}

gaugebox_sdk::export!(ContainerUsage);

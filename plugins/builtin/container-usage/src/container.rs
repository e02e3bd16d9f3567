//! One container's life: what is remembered of it, and its live and final records.

use std::time::Duration;

use gaugebox_sdk::stats::{RunningStats, Window};
use gaugebox_sdk::{Record, Report};
use serde::{Deserialize, Serialize};

use crate::cgroups::Hierarchy::Cpuacct;
use crate::cgroups::{Group, Inodes};
use crate::identity::{Identity, Runtime};
use crate::usage::{Metric, Usage};

#[derive(Serialize, Deserialize)]
pub struct Container {
    pub identity: Identity,
    inodes: Inodes,
    /// Its counters and peak as last seen.
    totals: Usage,
    lifetime: RunningStats,
    recent: Window,
    /// The Unix time of its last reading.
    #[serde(default)]
    pub last_seen: Option<f64>,
}

impl Container {
    pub fn new(group: &Group) -> Self {
        Self {
            identity: group.identity.clone(),
            inodes: group.inodes,
            totals: Usage::default(),
            lifetime: RunningStats::default(),
            recent: Window::default(),
            last_seen: None,
        }
    }

    /// Returns false if the group at its path was made again.
    pub fn is_still(&self, group: &Group, usage: &Usage) -> bool {
        let cpu = self.totals.get(Metric::CpuSeconds).zip(usage.get(Metric::CpuSeconds));
        // On a hybrid tree, v1's count takes over from v2's when the group joins that controller.
        let cpu = cpu.filter(|_| self.inodes.is_in(Cpuacct) == group.inodes.is_in(Cpuacct));
        self.inodes.agree_with(&group.inodes) && cpu.is_none_or(|(before, now)| now >= before)
    }

    pub fn update(&mut self, group: &Group, usage: &Usage, now: f64) {
        self.inodes = group.inodes;
        self.last_seen = Some(now);
        // The operator's globs can make a scope a container, or stop doing so. A path can tell more
        // than it did when it was saved, but never more than Docker's own files.
        if ![Runtime::Docker, group.identity.runtime].contains(&self.identity.runtime) {
            self.identity = group.identity.clone();
        }
        self.totals.keep_totals_of(usage);
    }

    pub fn sample_memory(&mut self, usage: &Usage, now: f64, window: Duration, scheduled: bool) {
        if scheduled && let Some(bytes) = usage.get(Metric::WorkingSet) {
            self.lifetime.add(bytes);
            self.recent.add(now, bytes);
        }
        self.recent.forget_before(now - window.as_secs_f64());
    }

    pub fn report_live(&self, id: &str, usage: &Usage, report: &mut Report) {
        let min = self.recent.min();
        let max = self.recent.max();
        usage.report(&self.identity.labels(id), false, report, |record| {
            self.add_lifetime(record)
                .gauge("container_memory_window_min_bytes", "Least memory sampled lately.", min)
                .gauge("container_memory_window_max_bytes", "Most memory sampled lately.", max);
        });
    }

    pub fn report_finished(&self, id: &str, now: f64, report: &mut Report) {
        self.totals.report(&self.identity.labels(id), true, report, |record| {
            let help = "Unix time at which it was found to be gone.";
            self.add_lifetime(record).gauge("container_finished_timestamp_seconds", help, now);
        });
    }

    #[rustfmt::skip]
    fn add_lifetime<'a, 'r>(&self, record: &'a mut Record<'r>) -> &'a mut Record<'r> {
        let stats = &self.lifetime;
        if stats.count() > 0 {
            let help = "Samples of its physical memory, one each interval of its life.";
            record.summary("container_memory_observed_bytes", help, stats.count() as f64, stats.sum(), &[]);
        }
        record
            .gauge("container_last_seen", "Unix time at which it was last read.", self.last_seen.map(f64::floor))
            .gauge("container_memory_observed_min_bytes", "Least memory ever sampled.", stats.min())
            .gauge("container_memory_observed_max_bytes", "Most memory ever sampled.", stats.max())
            .gauge("container_memory_observed_mean_bytes", "Mean of the memory samples.", stats.mean())
            .gauge("container_memory_observed_stddev_bytes", "Standard deviation of the memory samples.", stats.stddev())
    }
}

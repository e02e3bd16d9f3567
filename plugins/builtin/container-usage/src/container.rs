//! One container's life: what is remembered of it, and its live and final records.

use std::time::Duration;

use gaugebox_sdk::stats::{RunningStats, Window};
use gaugebox_sdk::{Record, Report};
use serde::{Deserialize, Serialize};

use crate::cgroups::Hierarchy::Cpuacct;
use crate::cgroups::{Group, Inodes, Removed};
use crate::identity::{Identity, Runtime};
use crate::usage::{Metric, Usage};

#[derive(Serialize, Deserialize)]
pub struct Container {
    pub identity: Identity,
    pub inodes: Inodes,
    /// Its counters and peak as last seen.
    totals: Usage,
    lifetime: RunningStats,
    recent: Window,
    /// The Unix time of its last reading.
    #[serde(default)]
    pub last_seen: Option<f64>,
    #[serde(default)]
    pub started_at: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    /// It came and went between two calls.
    #[serde(skip)]
    pub is_unseen: bool,
    /// The OOM kills that this call has learnt of.
    #[serde(skip)]
    pub new_kills: f64,
}

#[derive(Serialize, Deserialize)]
pub struct Ending {
    /// The Unix time at which it was found to be gone.
    pub at: f64,
    /// The totals that are known not to have grown since they were read.
    settled: Usage,
    is_exact: bool,
    /// It is false once a call has passed, as the parent's counters then tell no more of it.
    #[serde(skip)]
    pub is_new: bool,
}

impl Ending {
    pub fn unseen(at: f64) -> Self {
        Self { at, settled: Usage::default(), is_exact: false, is_new: true }
    }
}

impl Container {
    pub fn new(identity: Identity, inodes: Inodes) -> Self {
        Self {
            identity,
            inodes,
            totals: Usage::default(),
            lifetime: RunningStats::default(),
            recent: Window::default(),
            last_seen: None,
            started_at: None,
            ending: None,
            is_unseen: false,
            new_kills: 0.0,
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
        // than it did when it was saved, but never more than Docker itself.
        if ![Runtime::Docker, group.identity.runtime].contains(&self.identity.runtime) {
            self.identity = group.identity.clone();
        }
        // It has left one hierarchy of v1, and goes on in the others.
        self.ending.take_if(|_| group.pid.is_some());
        self.change_totals(|totals| totals.keep_totals_of(usage));
    }

    /// Takes what the host read of its group between calls.
    pub fn end(&mut self, removed: Removed) {
        self.started_at = self.started_at.or(removed.appeared_at);
        let seen = self.last_seen.into_iter().chain(removed.last_read_at).reduce(f64::max);
        self.last_seen = seen.or(removed.appeared_at);
        self.change_totals(|totals| totals.keep_larger_totals_of(&removed.usage));
        let mut ending = Ending::unseen(removed.removed_at);
        if !self.identity.can_fill_again() {
            ending.is_exact = removed.is_whole && removed.when_empty.has_all_of(&self.totals);
            ending.settled = removed.when_empty;
        }
        self.ending = Some(ending);
    }

    fn change_totals(&mut self, change: impl FnOnce(&mut Usage)) {
        let before = self.kills();
        change(&mut self.totals);
        self.new_kills += self.kills() - before;
    }

    pub fn kills(&self) -> f64 {
        self.totals.get(Metric::OomKills).unwrap_or(0.0)
    }

    /// Whether this call has found it gone, and an OOM kill may have gone with it.
    pub fn may_have_lost_a_kill(&self) -> bool {
        let is_open = |ending: &Ending| ending.settled.get(Metric::OomKills).is_none();
        self.ending.as_ref().is_some_and(|ending| ending.is_new && is_open(ending))
    }

    /// Its network namespace turns out to be counted elsewhere.
    pub fn forget_traffic(&mut self) {
        self.totals.forget_interfaces();
    }

    /// It is known from elsewhere that it had this many more kills than were read, and no others.
    pub fn settle_kills(&mut self, more: f64) {
        let kills = Some(self.kills() + more);
        self.totals.set(Metric::OomKills, kills);
        if let Some(ending) = &mut self.ending {
            ending.settled.set(Metric::OomKills, kills);
        }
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

    #[rustfmt::skip]
    pub fn report_finished(mut self, id: &str, report: &mut Report) {
        let Some(Ending { at, settled, is_exact, .. }) = self.ending.take() else { return };
        if !is_exact {
            self.totals.unset_zeros_but_for(&settled);
        }
        self.totals.report(&self.identity.labels(id), true, report, |record| {
            self.add_lifetime(record)
                .gauge("container_finished_timestamp_seconds", "Unix time at which it was found to be gone.", at)
                .gauge("container_finished_exact", "1 if its totals were read after its last process ended; 0 if they may be too low.", f64::from(is_exact));
        });
    }

    #[rustfmt::skip]
    fn add_lifetime<'a, 'r>(&self, record: &'a mut Record<'r>) -> &'a mut Record<'r> {
        let stats = &self.lifetime;
        if stats.count() > 0 {
            let help = "Samples of its physical memory, one each interval of its life.";
            record.summary("container_memory_observed_bytes", help, stats.count() as f64, stats.sum(), &[]);
        }
        add_times(record, self.started_at, self.last_seen);
        record
            .gauge("container_memory_observed_min_bytes", "Least memory ever sampled.", stats.min())
            .gauge("container_memory_observed_max_bytes", "Most memory ever sampled.", stats.max())
            .gauge("container_memory_observed_mean_bytes", "Mean of the memory samples.", stats.mean())
            .gauge("container_memory_observed_stddev_bytes", "Standard deviation of the memory samples.", stats.stddev())
    }
}

#[rustfmt::skip]
pub fn add_times(record: &mut Record, started_at: Option<f64>, last_seen: Option<f64>) {
    record
        .gauge("container_start_time_seconds", "Unix time at which it started.", started_at.map(f64::floor))
        .gauge("container_last_seen", "Unix time at which it was last read.", last_seen.map(f64::floor));
}

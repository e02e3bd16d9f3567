//! What all live containers use together, services aside.

use std::collections::BTreeMap;

use gaugebox_sdk::{Report, host};
use serde::{Deserialize, Serialize};

use crate::cgroups::Group;
use crate::usage::{Metric, Usage};

#[derive(Default, Serialize, Deserialize)]
pub struct Utilization {
    /// When the last scheduled call was made: in Unix time, and if this instance took it, by the
    /// clock that cannot be set.
    sampled_at: f64,
    #[serde(skip)]
    sampled_at_monotonic: Option<f64>,
    /// Each container's CPU seconds at the last scheduled call.
    cpu_seconds: BTreeMap<String, f64>,
    /// Whether that call, in this instance, could read everything. If so, what it did not see is
    /// new.
    #[serde(skip)]
    saw_all: bool,
    cpu_cores: Option<f64>,
}

/// How much of the machine a call could read.
#[derive(Clone, Copy, PartialEq)]
pub enum Coverage {
    Whole,
    /// Some file could not be read.
    Doubtful,
    /// Some containers are hidden, so any sum would be too low.
    Partial,
}

impl Utilization {
    pub fn sampled_at(&self) -> Option<f64> {
        Some(self.sampled_at).filter(|&time| time > 0.0)
    }

    pub fn report(
        &mut self,
        live: &[(Group, Usage)],
        scheduled: bool,
        coverage: Coverage,
        report: &mut Report,
    ) {
        let containers = || live.iter().filter(|(group, _)| !group.identity.is_service());
        if scheduled {
            let cpu = |(group, usage): &(Group, Usage)| {
                Some((group.id.clone(), usage.get(Metric::CpuSeconds)?))
            };
            self.close_window(containers().filter_map(cpu).collect());
            self.saw_all = coverage == Coverage::Whole;
        }
        if coverage != Coverage::Partial && containers().next().is_some() {
            let sum = |metric| {
                containers().filter_map(|(_, values)| values.get(metric)).reduce(|a, b| a + b)
            };
            report
                .record(&[])
                .gauge(
                    "containers_utilization_cpu_cores",
                    "CPUs that containers kept busy over the last interval.",
                    self.cpu_cores,
                )
                .gauge(
                    "containers_utilization_pmem_bytes",
                    "Physical memory of all containers.",
                    sum(Metric::WorkingSet),
                )
                .gauge(
                    "containers_utilization_vmem_bytes",
                    "Virtual memory of the containers whose processes are followed.",
                    sum(Metric::Virtual),
                );
        }
    }

    fn close_window(&mut self, cpu_seconds: BTreeMap<String, f64>) {
        let now = host::unix_seconds();
        let monotonic = host::monotonic_seconds();
        let used = cpu_seconds.iter().filter_map(|(id, &seconds)| {
            let before = self.cpu_seconds.get(id).copied().or(self.saw_all.then_some(0.0))?;
            // A fall means a new container under the old name, which began at 0.
            Some(if seconds >= before { seconds - before } else { seconds })
        });
        let elapsed =
            self.sampled_at_monotonic.map_or(now - self.sampled_at, |then| monotonic - then);
        self.cpu_cores =
            used.reduce(|a, b| a + b).filter(|_| elapsed > 0.0).map(|used| used / elapsed);
        self.sampled_at = now;
        self.sampled_at_monotonic = Some(monotonic);
        self.cpu_seconds = cpu_seconds;
    }
}

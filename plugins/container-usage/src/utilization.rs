//! What all live containers use together, services aside.

use std::collections::HashMap;

use gaugebox_sdk::{Report, host};

use crate::cgroups::Group;
use crate::usage::{Metric, Usage};

#[derive(Default)]
pub struct Utilization {
    sampled_at: f64,
    /// Each container's CPU seconds at the last scheduled call.
    cpu_seconds: HashMap<String, f64>,
    cpu_cores: Option<f64>,
}

impl Utilization {
    pub fn report(&mut self, live: &[(Group, Usage)], scheduled: bool, report: &mut Report) {
        let containers = || live.iter().filter(|(group, _)| !group.identity.is_service());
        if scheduled {
            let cpu = |(group, usage): &(Group, Usage)| {
                Some((group.id.clone(), usage.get(Metric::CpuSeconds)?))
            };
            self.close_window(containers().filter_map(cpu).collect());
        }
        if containers().next().is_some() {
            let memory = containers().filter_map(|(_, usage)| usage.get(Metric::WorkingSet));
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
                    memory.reduce(|a, b| a + b),
                );
        }
    }

    fn close_window(&mut self, cpu_seconds: HashMap<String, f64>) {
        let now = host::monotonic_seconds();
        let used = cpu_seconds.iter().filter_map(|(id, &seconds)| {
            let before = *self.cpu_seconds.get(id)?;
            // A fall means a new container under the old name, which began at 0.
            Some(if seconds >= before { seconds - before } else { seconds })
        });
        let elapsed = now - self.sampled_at;
        self.cpu_cores =
            used.reduce(|a, b| a + b).filter(|_| elapsed > 0.0).map(|used| used / elapsed);
        (self.sampled_at, self.cpu_seconds) = (now, cpu_seconds);
    }
}

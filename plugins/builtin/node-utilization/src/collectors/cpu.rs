//! Time that each CPU spent in each mode, as counters that the kernel's slips do not disturb.

mod steady;

use std::collections::BTreeMap;

use gaugebox_sdk::host;
use gaugebox_sdk::state::State;
use serde::{Deserialize, Serialize};

use super::{Collector, Scrape};

pub const PATH: &str = "/proc/stat";
/// `USER_HZ`, which is 100 on every architecture that runs gaugebox.
pub const TICKS_PER_SECOND: f64 = 100.0;

const MODES: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];
const GUEST_MODES: [&str; 2] = ["user", "nice"];
const IDLE: usize = 3;
const IOWAIT: usize = 4;

/// The `cpuN` lines as `(N, ticks)`. The line for all CPUs together has an empty `N`.
pub fn parse(stat: &str) -> impl Iterator<Item = (&str, Vec<u64>)> {
    kernel_files::lines(stat).map_while(|line| line.strip_prefix("cpu")).filter_map(|line| {
        let (cpu, ticks) = line.split_once(' ')?;
        Some((cpu, ticks.split_ascii_whitespace().map_while(|n| n.parse().ok()).collect()))
    })
}

#[derive(Default, Serialize, Deserialize)]
pub struct Cpu {
    boot_id: Option<String>,
    /// What was last served for each CPU.
    ticks: BTreeMap<String, Vec<u64>>,
    /// For how many calls in a row a CPU's reading has been far from that, if it is.
    #[serde(default)]
    doubts: BTreeMap<String, u8>,
    /// When this instance last read them, on the monotonic clock.
    #[serde(skip)]
    read_at: Option<f64>,
    /// The ticks that this instance last saved.
    #[serde(skip)]
    saved: BTreeMap<String, Vec<u64>>,
}

impl State for Cpu {
    const VERSION: u32 = 1;
}

impl Cpu {
    pub fn restore() -> Self {
        let saved = Self::load();
        let boot_id = kernel_files::boot_id();
        if saved.boot_id == boot_id { saved } else { Self { boot_id, ..Self::default() } }
    }
}

impl Collector for Cpu {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let now = host::monotonic_seconds();
        let elapsed = self.read_at.replace(now).map(|then| now - then);
        let stat = scrape.files.text(PATH);
        let does_a_task_wait = kernel_files::pick(stat, ["procs_blocked"]) != [Some(0.0)];
        let mut worth_saving = !self.doubts.is_empty();
        let earlier_doubts = std::mem::take(&mut self.doubts);
        for (cpu, ticks) in parse(stat).filter(|(cpu, _)| !cpu.is_empty()) {
            let served = self.ticks.entry(cpu.to_owned()).or_default();
            let doubts = earlier_doubts.get(cpu).copied().unwrap_or(0);
            let doubts = steady::follow(served, &ticks, elapsed, doubts);
            if doubts > 0 {
                self.doubts.insert(cpu.to_owned(), doubts);
                worth_saving = true;
            }
            worth_saving |= !self.saved.get(cpu).is_some_and(|saved| {
                steady::outlasts_a_restart(served, saved, &ticks, does_a_task_wait)
            });

            let mut seconds = served.iter().map(|&ticks| ticks as f64 / TICKS_PER_SECOND);
            for mode in MODES {
                scrape.report.record(&[("cpu", cpu), ("mode", mode)]).counter(
                    "node_cpu_seconds_total",
                    "Time that a CPU spent in a mode.",
                    seconds.next(),
                );
            }
            for mode in GUEST_MODES {
                scrape.report.record(&[("cpu", cpu), ("mode", mode)]).counter(
                    "node_cpu_guest_seconds_total",
                    "The part of a mode's time in which a CPU ran virtual machines.",
                    seconds.next(),
                );
            }
        }
        if worth_saving {
            match self.save() {
                Ok(()) => self.saved.clone_from(&self.ticks),
                Err(error) => scrape.report.warn(error),
            }
        }
    }
}

//! The machine as cAdvisor shows it: the root group, and the totals that dashboards divide by.

use gaugebox_sdk::{Report, host};
use kernel_files::{Problems, number};

use crate::cgroups::{Layout, RootGroup};
use crate::starts;

/// CPUs and memory are seldom added, so they are counted again only after this long.
const SIZE_LIFE_SECONDS: f64 = 60.0;

#[derive(Default)]
pub struct Machine {
    size: Option<Size>,
    root: RootGroup,
}

struct Size {
    /// This is on the clock that cannot be set.
    read_at: f64,
    cpus: Option<f64>,
    memory_bytes: Option<f64>,
    swap_bytes: Option<f64>,
    boot_time: Option<f64>,
}

impl Machine {
    pub fn report(
        &mut self,
        layout: &Layout,
        now: f64,
        report: &mut Report,
        problems: &mut Problems,
    ) {
        self.size.take_if(|size| host::monotonic_seconds() - size.read_at >= SIZE_LIFE_SECONDS);
        let size = self.size.get_or_insert_with(Size::read);
        report
            .record(&[])
            .gauge("machine_cpu_cores", "Logical CPUs that are online.", size.cpus)
            .gauge("machine_memory_bytes", "The machine's memory.", size.memory_bytes)
            .gauge("machine_swap_bytes", "The machine's swap space.", size.swap_bytes);

        let usage = self.root.read(layout, problems);
        if usage.is_empty() {
            return;
        }
        // The root is systemd's `-.slice`, so a query that leaves out units leaves it out too.
        usage.report(&[("id", "/"), ("runtime", "systemd")], false, report, |record| {
            crate::container::add_times(record, size.boot_time, Some(now));
        });
    }
}

impl Size {
    fn read() -> Self {
        let texts =
            host::read_many(&["/proc/meminfo", "/sys/devices/system/cpu/online", "/proc/stat"]);
        let mut texts = texts.into_iter().map(Result::unwrap_or_default);
        let [meminfo, online, stat] = std::array::from_fn(|_| texts.next().unwrap_or_default());
        let bytes = |key: &str| {
            let line = kernel_files::lines(&meminfo).find_map(|line| line.strip_prefix(key))?;
            Some(number(line.strip_suffix("kB")?)? * 1024.0)
        };
        Self {
            read_at: host::monotonic_seconds(),
            cpus: count(&online),
            memory_bytes: bytes("MemTotal:"),
            swap_bytes: bytes("SwapTotal:"),
            boot_time: starts::boot_time_in(&stat),
        }
    }
}

/// Counts a list such as `0-3,6`.
fn count(list: &str) -> Option<f64> {
    let length = |range: &str| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(number(last)? - number(first)? + 1.0)
    };
    list.split(',').map(length).sum()
}

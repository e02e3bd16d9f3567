//! What a YARN NodeManager would report for this node, by the formulas of its `SysInfoLinux`.

use gaugebox_sdk::host;

use super::{Collector, Scrape, cpu, meminfo};

#[derive(Default)]
pub struct Utilization {
    /// The time of the last scheduled call, and the CPUs' busy seconds by then.
    last_sample: Option<(f64, f64)>,
    cpu_cores: Option<f64>,
}

impl Collector for Utilization {
    fn paths(&self) -> &'static [&'static str] {
        &[cpu::PATH, meminfo::PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        if scrape.scheduled {
            let busy = busy_seconds(scrape.files.text(cpu::PATH));
            let sample = busy.map(|busy| (host::monotonic_seconds(), busy));
            self.cpu_cores =
                self.last_sample.zip(sample).and_then(|((then, before), (now, busy))| {
                    (now > then && busy >= before).then(|| (busy - before) / (now - then))
                });
            self.last_sample = sample;
        }
        let (pmem, vmem) = memory_used(scrape.files.text(meminfo::PATH)).unzip();
        scrape
            .report
            .record(&[])
            .gauge(
                "node_utilization_cpu_cores",
                "CPUs busy over the last interval.",
                self.cpu_cores,
            )
            .gauge("node_utilization_pmem_bytes", "Memory neither free nor inactive cache.", pmem)
            .gauge("node_utilization_vmem_bytes", "Used memory and used swap.", vmem);
    }
}

/// User, nice and system time, over all CPUs.
fn busy_seconds(stat: &str) -> Option<f64> {
    let (_, ticks) = cpu::parse(stat).find(|(cpu, _)| cpu.is_empty())?;
    Some(ticks.get(..3)?.iter().map(|&ticks| ticks as f64).sum::<f64>() / cpu::TICKS_PER_SECOND)
}

/// Physical and virtual memory in use.
fn memory_used(meminfo: &str) -> Option<(f64, f64)> {
    let fields: Vec<_> = meminfo::parse(meminfo).collect();
    let get = |key| fields.iter().find(|field| field.key == key).map(|field| field.value);
    let or_zero = |key| get(key).unwrap_or(0.0);

    let huge_pages = or_zero("HugePages_Total") * or_zero("Hugepagesize");
    let usable = get("MemTotal")? - or_zero("HardwareCorrupted") - huge_pages;
    let available = get("MemFree")? + get("Inactive(file)").or_else(|| get("Inactive"))?;
    let physical = (usable - available).max(0.0);
    Some((physical, physical + or_zero("SwapTotal") - or_zero("SwapFree")))
}

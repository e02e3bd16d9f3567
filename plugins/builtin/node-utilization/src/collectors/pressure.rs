use kernel_files::Pressure;

use super::{Collector, Scrape};

const PATHS: [&str; 4] =
    ["/proc/pressure/cpu", "/proc/pressure/io", "/proc/pressure/memory", "/proc/pressure/irq"];

pub struct Pressures;

impl Collector for Pressures {
    fn paths(&self) -> &'static [&'static str] {
        &PATHS
    }

    #[rustfmt::skip]
    fn collect(&mut self, scrape: &mut Scrape) {
        let [cpu, io, memory, irq] = PATHS.map(|path| Pressure::parse(scrape.files.text(path)));
        // For a whole machine the `full` line of `cpu` has no meaning: the kernel prints zeros.
        scrape.report.record(&[])
            .counter("node_pressure_cpu_waiting_seconds_total", "Time that some task waited for a CPU.", cpu.some)
            .counter("node_pressure_io_waiting_seconds_total", "Time that some task waited for I/O.", io.some)
            .counter("node_pressure_io_stalled_seconds_total", "Time that all tasks waited for I/O.", io.full)
            .counter("node_pressure_memory_waiting_seconds_total", "Time that some task waited for memory.", memory.some)
            .counter("node_pressure_memory_stalled_seconds_total", "Time that all tasks waited for memory.", memory.full)
            .counter("node_pressure_irq_stalled_seconds_total", "Time that interrupts kept all tasks waiting.", irq.full);
    }
}

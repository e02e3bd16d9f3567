use super::cpu::PATH;
use super::{Collector, Scrape};

pub struct Stat;

impl Collector for Stat {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        for line in kernel_files::lines(scrape.files.text(PATH)) {
            // The `intr` line goes on with a column for each interrupt.
            let mut fields = line.split_ascii_whitespace();
            let key = fields.next();
            let value = fields.next().and_then(kernel_files::number);
            match key.unwrap_or_default() {
                "intr" => record.counter("node_intr_total", "Interrupts handled.", value),
                "ctxt" => record.counter("node_context_switches_total", "Context switches.", value),
                "processes" => record.counter("node_forks_total", "Tasks created.", value),
                "btime" => record.gauge("node_boot_time_seconds", "Unix time of the boot.", value),
                "procs_running" => record.gauge("node_procs_running", "Runnable tasks.", value),
                "procs_blocked" => {
                    record.gauge("node_procs_blocked", "Tasks that wait for I/O.", value)
                }
                _ => continue,
            };
        }
    }
}

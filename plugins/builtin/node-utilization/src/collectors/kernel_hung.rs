use super::{Collector, Scrape};

pub const PATH: &str = "/proc/sys/kernel/hung_task_detect_count";

pub struct KernelHung;

impl Collector for KernelHung {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let count = kernel_files::number(scrape.files.text(PATH));
        let help = "Times that a task was found to have been blocked for too long.";
        scrape.report.record(&[]).counter("node_kernel_hung_tasks_total", help, count);
    }
}

use super::{Collector, Scrape};

const PATH: &str = "/proc/vmstat";

pub struct Vmstat;

impl Collector for Vmstat {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        for (key, value) in kernel_files::counts(scrape.files.text(PATH)) {
            if is_served(key) {
                record.untyped(&["node_vmstat_", key].concat(), "A field of /proc/vmstat.", value);
            }
        }
    }
}

/// The fields that node_exporter serves by default: paging, swapping, faults and OOM kills.
fn is_served(key: &str) -> bool {
    ["oom_kill", "pgpg", "pswp"].iter().any(|prefix| key.starts_with(prefix))
        || (key.starts_with("pg") && key.contains("fault"))
}

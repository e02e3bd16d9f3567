use super::{Collector, Scrape};

const PATHS: [&str; 2] =
    ["/proc/sys/kernel/random/entropy_avail", "/proc/sys/kernel/random/poolsize"];

pub struct Entropy;

impl Collector for Entropy {
    fn paths(&self) -> &'static [&'static str] {
        &PATHS
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let [available, size] = PATHS.map(|path| kernel_files::number(scrape.files.text(path)));
        let mut record = scrape.report.record(&[]);
        record.gauge("node_entropy_available_bits", "Entropy in the kernel's pool.", available);
        record.gauge("node_entropy_pool_size_bits", "What the entropy pool can hold.", size);
    }
}

use super::{Collector, Scrape};

const PATH: &str = "/proc/vmstat";

pub struct Vmstat;

impl Collector for Vmstat {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut record = scrape.report.record(&[]);
        let lines = kernel_files::lines(scrape.files.text(PATH)).filter(|line| is_served(line));
        for (key, value) in lines.filter_map(|line| line.split_once(' ')) {
            let name = ["node_vmstat_", key].concat();
            record.untyped(&name, "A field of /proc/vmstat.", kernel_files::number(value));
        }
    }
}

/// The fields that node_exporter serves by default: paging, swapping, faults and OOM kills.
fn is_served(line: &str) -> bool {
    match line.as_bytes() {
        [b'p', b'g', b'p', b'g', ..] | [b'p', b's', b'w', b'p', ..] => true,
        [b'p', b'g', rest @ ..] => rest.array_windows().any(|word| word == b"fault"),
        _ => line.starts_with("oom_kill"),
    }
}

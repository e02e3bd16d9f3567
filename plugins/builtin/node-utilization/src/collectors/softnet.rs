use super::{Collector, Scrape};

const PATH: &str = "/proc/1/net/softnet_stat";

const COLUMNS: [(&str, &str); 3] = [
    ("node_softnet_processed_total", "Received packets that a CPU handled."),
    ("node_softnet_dropped_total", "Packets dropped because a CPU's backlog was full."),
    ("node_softnet_times_squeezed_total", "Times that a CPU's budget ran out with packets left."),
];

/// A CPU that is offline has no row. Since Linux 5.10 this column says whose each row is.
const CPU_COLUMN: usize = 12;

pub struct Softnet;

impl Collector for Softnet {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        for (row, line) in scrape.files.text(PATH).lines().enumerate() {
            let index = line.split_ascii_whitespace().nth(CPU_COLUMN);
            let cpu = index.and_then(|index| usize::from_str_radix(index, 16).ok()).unwrap_or(row);
            let mut record = scrape.report.record(&[("cpu", &cpu.to_string())]);
            for ((name, help), column) in COLUMNS.iter().zip(line.split_ascii_whitespace()) {
                record.counter(name, help, kernel_files::hexadecimal(column));
            }
        }
    }
}

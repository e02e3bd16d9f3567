use super::{Collector, Scrape};

const PATH: &str = "/proc/schedstat";

/// A CPU's seventh column and those after it, each with its divisor.
const COLUMNS: [(&str, f64, &str); 3] = [
    ("node_schedstat_running_seconds_total", 1e9, "Time that tasks ran on a CPU."),
    ("node_schedstat_waiting_seconds_total", 1e9, "Time that tasks waited for a CPU, summed."),
    ("node_schedstat_timeslices_total", 1.0, "Turns that tasks had on a CPU."),
];

pub struct Schedstat;

impl Collector for Schedstat {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let lines = scrape.files.text(PATH).lines();
        for (cpu, columns) in lines.filter_map(|line| line.strip_prefix("cpu")?.split_once(' ')) {
            let mut record = scrape.report.record(&[("cpu", cpu)]);
            let columns = columns.split_ascii_whitespace().skip(6);
            for ((name, divisor, help), column) in COLUMNS.iter().zip(columns) {
                record.counter(
                    name,
                    help,
                    kernel_files::number(column).map(|count| count / divisor),
                );
            }
        }
    }
}

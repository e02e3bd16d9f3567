use kernel_files::hexadecimal;

use super::{Collector, Scrape};

const PATH: &str = "/proc/1/net/softnet_stat";

#[rustfmt::skip]
const COUNTERS: [(usize, &str, &str); 6] = [
    (0, "node_softnet_processed_total", "Received packets that a CPU handled."),
    (1, "node_softnet_dropped_total", "Packets dropped because a CPU's backlog was full."),
    (2, "node_softnet_times_squeezed_total", "Times that a CPU's budget ran out with packets left."),
    (8, "node_softnet_cpu_collision_total", "Times that a sender found a device's lock taken."),
    (9, "node_softnet_received_rps_total", "Times that another CPU woke this one to take packets."),
    (10, "node_softnet_flow_limit_count_total", "Packets dropped because their flow was too large."),
];
const BACKLOG_COLUMN: usize = 11;

/// A CPU that is offline has no row. Since Linux 5.10 this column says whose each row is.
const CPU_COLUMN: usize = 12;

pub struct Softnet;

impl Collector for Softnet {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        for (row, line) in scrape.files.text(PATH).lines().enumerate() {
            let mut words = line.split_ascii_whitespace();
            let columns = [(); CPU_COLUMN + 1].map(|()| words.next().and_then(hexadecimal));
            let cpu = columns[CPU_COLUMN].map_or(row, |cpu| cpu as usize);
            let mut record = scrape.report.record(&[("cpu", &cpu.to_string())]);
            for (column, name, help) in COUNTERS {
                record.counter(name, help, columns[column]);
            }
            let backlog = columns[BACKLOG_COLUMN];
            record.gauge("node_softnet_backlog_len", "Packets that wait for a CPU.", backlog);
        }
    }
}

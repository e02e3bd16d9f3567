use kernel_files::{hexadecimal, number};

use super::{Collector, Scrape};

const COUNT: &str = "/proc/sys/net/netfilter/nf_conntrack_count";
const MAX: &str = "/proc/sys/net/netfilter/nf_conntrack_max";
const STAT: &str = "/proc/1/net/stat/nf_conntrack";

/// Columns are found by position, as the header's names have changed. They only rise, but
/// node_exporter has them as gauges.
const COLUMNS: [(usize, &str, &str); 8] = [
    (2, "node_nf_conntrack_stat_found", "Searches that found an entry."),
    (4, "node_nf_conntrack_stat_invalid", "Packets that could not be tracked."),
    (5, "node_nf_conntrack_stat_ignore", "Packets that were tracked already."),
    (8, "node_nf_conntrack_stat_insert", "Entries inserted."),
    (9, "node_nf_conntrack_stat_insert_failed", "Entries that could not be inserted."),
    (10, "node_nf_conntrack_stat_drop", "Packets dropped because tracking failed."),
    (11, "node_nf_conntrack_stat_early_drop", "Entries dropped to make room in a full table."),
    (16, "node_nf_conntrack_stat_search_restart", "Searches begun again as the table changed."),
];

pub struct Conntrack;

impl Collector for Conntrack {
    fn paths(&self) -> &'static [&'static str] {
        &[COUNT, MAX, STAT]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut entries = None;
        let mut sums = [None; 17];
        for cpu in scrape.files.text(STAT).lines().skip(1) {
            let mut columns = cpu.split_ascii_whitespace().map(hexadecimal);
            // Each row repeats the size of the whole table.
            entries = columns.next().flatten().or(entries);
            for (sum, value) in sums[1..].iter_mut().zip(columns) {
                *sum = value.map(|value| value + sum.unwrap_or(0.0)).or(*sum);
            }
        }
        // The sysctl comes second, as it counts in the reader's namespace whoever mounted `/proc`.
        let entries = entries.or(number(scrape.files.text(COUNT)));
        let limit = number(scrape.files.text(MAX));
        let mut record = scrape.report.record(&[]);
        record.gauge("node_nf_conntrack_entries", "Connections being tracked.", entries);
        record.gauge("node_nf_conntrack_entries_limit", "The most that can be tracked.", limit);
        for (column, name, help) in COLUMNS {
            record.gauge(name, help, sums[column]);
        }
    }
}

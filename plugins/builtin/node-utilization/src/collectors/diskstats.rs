use super::udev::Udev;
use super::{Collector, Scrape};

const PATH: &str = "/proc/diskstats";

#[derive(Clone, Copy)]
enum Unit {
    Count,
    /// Always 512 bytes, whatever the disk's own sector size.
    Sectors,
    Millis,
    Level,
}

use Unit::{Count, Level, Millis, Sectors};

#[rustfmt::skip]
const COLUMNS: [(&str, Unit, &str); 17] = [
    ("node_disk_reads_completed_total", Count, "Reads completed."),
    ("node_disk_reads_merged_total", Count, "Reads merged with a neighbour."),
    ("node_disk_read_bytes_total", Sectors, "Bytes read."),
    ("node_disk_read_time_seconds_total", Millis, "Time that reads took, summed."),
    ("node_disk_writes_completed_total", Count, "Writes completed."),
    ("node_disk_writes_merged_total", Count, "Writes merged with a neighbour."),
    ("node_disk_written_bytes_total", Sectors, "Bytes written."),
    ("node_disk_write_time_seconds_total", Millis, "Time that writes took, summed."),
    ("node_disk_io_now", Level, "Requests under way."),
    ("node_disk_io_time_seconds_total", Millis, "Time with a request under way."),
    ("node_disk_io_time_weighted_seconds_total", Millis, "Busy time, weighted by the requests under way."),
    ("node_disk_discards_completed_total", Count, "Discards completed."),
    ("node_disk_discards_merged_total", Count, "Discards merged with a neighbour."),
    ("node_disk_discarded_sectors_total", Count, "Sectors discarded."),
    ("node_disk_discard_time_seconds_total", Millis, "Time that discards took, summed."),
    ("node_disk_flush_requests_total", Count, "Flushes completed."),
    ("node_disk_flush_requests_time_seconds_total", Millis, "Time that flushes took, summed."),
];

#[derive(Default)]
pub struct Diskstats {
    udev: Udev,
}

impl Collector for Diskstats {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let rows = kernel_files::disks(scrape.files.text(PATH));
        let disks: Vec<_> = rows.filter(|disk| !is_partition_or_virtual(disk.name)).collect();
        self.udev.describe(&disks, scrape);
        for disk in disks {
            let mut record = scrape.report.record(&[("device", disk.name)]);
            for (&(name, unit, help), column) in COLUMNS.iter().zip(disk.columns) {
                let value = kernel_files::number(column);
                match unit {
                    Count => record.counter(name, help, value),
                    Sectors => record.counter(name, help, value.map(|sectors| sectors * 512.0)),
                    Millis => record.counter(name, help, value.map(|millis| millis / 1e3)),
                    Level => record.gauge(name, help, value),
                };
            }
        }
    }
}

/// node_exporter's default exclusion: `^(z?ram|loop|fd|(h|s|v|xv)d[a-z]|nvme\d+n\d+p)\d+$`.
fn is_partition_or_virtual(name: &str) -> bool {
    fn before_number(text: &str) -> Option<&str> {
        Some(text.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|stem| *stem != text)
    }
    let Some(stem) = before_number(name) else { return false };
    let drive = stem.strip_suffix(|c: char| c.is_ascii_lowercase());
    let namespace = || before_number(before_number(stem.strip_suffix('p')?)?.strip_suffix('n')?);
    matches!(stem, "ram" | "zram" | "loop" | "fd")
        || matches!(drive, Some("hd" | "sd" | "vd" | "xvd"))
        || namespace() == Some("nvme")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exclusion_is_node_exporters() {
        for name in ["ram0", "zram1", "loop12", "fd0", "sda1", "xvdb10", "nvme10n1p2"] {
            assert!(is_partition_or_virtual(name), "{name}");
        }
        for name in ["sda", "sdaa1", "nvme0n1", "mmcblk0p1", "dm-0", "md1", "sr0", "loop", "7"] {
            assert!(!is_partition_or_virtual(name), "{name}");
        }
    }
}

use std::collections::BTreeMap;

use super::{Collector, Scrape};
use crate::files::Lease;
use crate::sysfs;

pub const PATH: &str = "/proc/1/net/dev";

const COLUMNS: [(&str, &str); 16] = [
    ("node_network_receive_bytes_total", "Bytes received."),
    ("node_network_receive_packets_total", "Packets received."),
    ("node_network_receive_errs_total", "Bad packets received."),
    ("node_network_receive_drop_total", "Received packets that were dropped."),
    ("node_network_receive_fifo_total", "Overruns of the receive buffer."),
    ("node_network_receive_frame_total", "Packets received with a framing error."),
    ("node_network_receive_compressed_total", "Compressed packets received."),
    ("node_network_receive_multicast_total", "Multicast packets received."),
    ("node_network_transmit_bytes_total", "Bytes sent."),
    ("node_network_transmit_packets_total", "Packets sent."),
    ("node_network_transmit_errs_total", "Errors while sending."),
    ("node_network_transmit_drop_total", "Packets dropped before they were sent."),
    ("node_network_transmit_fifo_total", "Underruns of the send buffer."),
    ("node_network_transmit_colls_total", "Collisions while sending."),
    ("node_network_transmit_carrier_total", "Sends that failed for loss of carrier."),
    ("node_network_transmit_compressed_total", "Compressed packets sent."),
];

#[derive(Default)]
pub struct Netdev {
    /// Each interface's `rx_nohandler`, which only sysfs has. It is 0 on nearly all but a bond's
    /// standby, so it is read at each call only where it is not.
    unhandled: BTreeMap<String, Option<f64>>,
    lease: Lease,
}

impl Netdev {
    fn renew_unhandled<'a>(&mut self, devices: impl Iterator<Item = &'a str>, scrape: &mut Scrape) {
        if self.lease.is_over() {
            *self = Self { unhandled: BTreeMap::new(), lease: Lease::start() };
        }
        let is_quiet = |device| matches!(self.unhandled.get(device), Some(None | Some(0.0)));
        let due: Vec<&str> = devices.filter(|&device| !is_quiet(device)).collect();
        let path = |device| ["/sys/class/net/", device, "/statistics/rx_nohandler"].concat();
        let paths: Vec<String> = due.iter().copied().map(path).collect();
        for (device, read) in due.into_iter().zip(sysfs::read(&paths)) {
            self.lease.mind(&read);
            let count = scrape.problems.note(read).and_then(|text| kernel_files::number(&text));
            self.unhandled.insert(device.into(), count);
        }
    }
}

impl Collector for Netdev {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        let mut rows: Vec<_> = kernel_files::interfaces(scrape.files.text(PATH)).collect();
        rows.retain(|(device, _)| !scrape.config.exclude_interfaces.matches(device));
        self.renew_unhandled(rows.iter().map(|(device, _)| *device), scrape);
        for (device, counters) in rows {
            let mut record = scrape.report.record(&[("device", device)]);
            for ((name, help), value) in COLUMNS.into_iter().zip(counters) {
                record.counter(name, help, value);
            }
            record.counter(
                "node_network_receive_nohandler_total",
                "Received packets that were dropped because the interface is on standby.",
                self.unhandled.get(device).copied().flatten(),
            );
        }
    }
}

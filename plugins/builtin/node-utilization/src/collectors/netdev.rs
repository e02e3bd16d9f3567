use super::{Collector, Scrape};

const PATH: &str = "/proc/1/net/dev";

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

pub struct Netdev;

impl Collector for Netdev {
    fn paths(&self) -> &'static [&'static str] {
        &[PATH]
    }

    fn collect(&mut self, scrape: &mut Scrape) {
        for (device, counters) in kernel_files::interfaces(scrape.files.text(PATH)) {
            if scrape.config.exclude_interfaces.matches(device) {
                continue;
            }
            let mut record = scrape.report.record(&[("device", device)]);
            for ((name, help), value) in COLUMNS.into_iter().zip(counters) {
                record.counter(name, help, value);
            }
        }
    }
}

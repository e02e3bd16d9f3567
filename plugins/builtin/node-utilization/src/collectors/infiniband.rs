//! InfiniBand and RoCE adapters, and their ports.

use super::devices::Survey;
use crate::sysfs::{self, Labels, Pace, Series};

pub const DIRECTORY: &str = "/sys/class/infiniband";

#[rustfmt::skip]
const STATES: [(&str, &str, &str); 2] = [
    ("state", "node_infiniband_state_id", "A port's state: 1 down, 2 starting, 3 armed, 4 active."),
    ("phys_state", "node_infiniband_physical_state_id", "A link's state: 2 polling, 3 disabled, 5 up."),
];

/// A port's directory of counters, their help, and each as `FILE=NAME`, or as `FILE` if the metric
/// is named after it.
const COUNTERS: [(&str, &str, &str); 3] = [
    (
        "counters",
        "One of the counters that InfiniBand defines for a port.",
        "excessive_buffer_overrun_errors link_downed link_error_recovery \
         local_link_integrity_errors symbol_error VL15_dropped=vl15_dropped \
         multicast_rcv_packets=multicast_packets_received \
         multicast_xmit_packets=multicast_packets_transmitted \
         unicast_rcv_packets=unicast_packets_received \
         unicast_xmit_packets=unicast_packets_transmitted \
         port_rcv_constraint_errors=port_constraint_errors_received \
         port_rcv_data=port_data_received_bytes port_rcv_discards=port_discards_received \
         port_rcv_errors=port_errors_received port_rcv_packets=port_packets_received \
         port_rcv_remote_physical_errors=port_receive_remote_physical_errors \
         port_rcv_switch_relay_errors=port_receive_switch_relay_errors \
         port_xmit_constraint_errors=port_constraint_errors_transmitted \
         port_xmit_data=port_data_transmitted_bytes port_xmit_discards=port_discards_transmitted \
         port_xmit_packets=port_packets_transmitted port_xmit_wait=port_transmit_wait",
    ),
    (
        "counters_ext",
        "One of the 64-bit counters that older drivers keep apart.",
        "port_multicast_rcv_packets=legacy_multicast_packets_received \
         port_multicast_xmit_packets=legacy_multicast_packets_transmitted \
         port_unicast_rcv_packets=legacy_unicast_packets_received \
         port_unicast_xmit_packets=legacy_unicast_packets_transmitted \
         port_rcv_data_64=legacy_data_received_bytes port_rcv_packets_64=legacy_packets_received \
         port_xmit_data_64=legacy_data_transmitted_bytes \
         port_xmit_packets_64=legacy_packets_transmitted",
    ),
    (
        "hw_counters",
        "One of the counters that an adapter's maker defines for a port.",
        "duplicate_request=duplicate_requests_packets implied_nak_seq_err=implied_nak_seq_errors \
         local_ack_timeout_err=local_ack_timeout_errors np_cnp_sent=np_cnp_packets_sent \
         np_ecn_marked_roce_packets=np_ecn_marked_roce_packets_received \
         out_of_buffer=out_of_buffer_drops out_of_sequence=out_of_sequence_packets_received \
         packet_seq_err=packet_sequence_errors req_cqe_error=req_cqes_errors \
         req_cqe_flush_error=req_cqes_flush_errors req_remote_access_errors \
         req_remote_invalid_request=req_remote_invalid_request_errors \
         resp_cqe_error=resp_cqes_errors resp_cqe_flush_error=resp_cqes_flush_errors \
         resp_local_length_error=resp_local_length_errors resp_remote_access_errors \
         rnr_nak_retry_err=rnr_nak_retry_packets_received roce_adp_retrans=roce_adp_retransmits \
         roce_adp_retrans_to=roce_adp_retransmits_timeout \
         roce_slow_restart=roce_slow_restart_used roce_slow_restart_cnps \
         roce_slow_restart_trans=roce_slow_restart rp_cnp_handled=rp_cnp_packets_handled \
         rp_cnp_ignored=rp_cnp_ignored_packets_received rx_atomic_requests \
         rx_dct_connect=rx_dct_connect_requests rx_icrc_encapsulated=rx_icrc_encapsulated_errors \
         rx_read_requests rx_write_requests",
    ),
];

pub fn find(survey: &mut Survey) {
    let devices = survey.list(DIRECTORY);
    let directories: Vec<_> = devices.iter().map(|device| sysfs::join(DIRECTORY, device)).collect();
    let identities = survey.read(&directories, ["board_id", "fw_ver", "hca_type"]);
    for (device, [board, firmware, kind]) in devices.iter().zip(&identities) {
        let ports = [DIRECTORY, device, "ports"].join("/");
        let device = ("device", &**device);
        let labels =
            [device, ("board_id", board), ("firmware_version", firmware), ("hca_type", kind)];
        survey.add(Series::info(&labels, "node_infiniband_info", "An adapter, in labels."));
        for port in survey.list(&ports) {
            let directory = sysfs::join(&ports, &port);
            let labels = sysfs::labels(&[device, ("port", &port)]);
            add_gauges(survey, &directory, &labels);
            add_counters(survey, &directory, &labels);
        }
    }
}

fn add_gauges(survey: &mut Survey, port: &str, labels: &Labels) {
    let series = |file, name, help| Series {
        parse: sysfs::leading_number,
        ..Series::new(sysfs::join(port, file), labels, name, help)
    };
    for (file, name, help) in STATES {
        survey.add(series(file, name, help));
    }
    let rate = series("rate", "node_infiniband_rate_bytes_per_second", "A link's speed.");
    survey.add(Series { to_base_unit: |gigabits| gigabits * 125e6, ..rate });
    let help = "How long the driver keeps its own counters before it asks the adapter again.";
    let lifespan = series("hw_counters/lifespan", "node_infiniband_lifespan_seconds", help);
    survey.add(Series { to_base_unit: |millis| millis / 1e3, pace: Pace::Never, ..lifespan });
}

fn add_counters(survey: &mut Survey, port: &str, labels: &Labels) {
    for (directory, help, counters) in COUNTERS {
        let directory = sysfs::join(port, directory);
        let files = survey.list(&directory);
        for counter in counters.split(' ') {
            let (file, stem) = counter.split_once('=').unwrap_or((counter, counter));
            if !files.iter().any(|listed| listed == file) {
                continue;
            }
            let name = ["node_infiniband_", stem, "_total"].concat();
            let mut series = Series::new(sysfs::join(&directory, file), labels, &name, help);
            series.may_be_refused = true;
            if stem.ends_with("_bytes") {
                // InfiniBand counts data in words of four bytes.
                series.to_base_unit = |words| words * 4.0;
            }
            survey.add(series);
        }
    }
}

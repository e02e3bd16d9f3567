//! The one list of what has changed between node_exporter 1.5, which is Debian's and so the tests'
//! peer, and 1.12, which gaugebox follows.

/// A series is known by its text, `name{label="value",…}`, with its labels in order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    /// 1.5 lacks the series that match this.
    Series(&'static str),
    /// 1.5 lacks this label of this metric.
    Label(&'static str, &'static str),
    /// 1.5 takes the value of the series that match this from the wrong column.
    Value(&'static str),
}

use Change::{Label, Series, Value};

/// In a pattern, `*` stands for any text.
pub const SINCE_1_5: &[Change] = &[
    Series("node_cpu_frequency_avg_hertz{*"),
    Series("node_cpu_online{*"),
    Series("node_cpu_scaling_governor{*"),
    Label("node_disk_info", "rotational"),
    Series("node_edac_channel_*"),
    Label("node_filesystem_device_error", "device_error"),
    Series("node_filesystem_mount_info{*"),
    Label("node_filesystem_readonly", "device_error"),
    Series("node_hwmon_freq_*"),
    Series("node_hwmon_sensor_label{*sensor=\"freq*"),
    Series("node_infiniband_duplicate_requests_*"),
    Series("node_infiniband_implied_nak_*"),
    Series("node_infiniband_lifespan_*"),
    Series("node_infiniband_local_ack_*"),
    Series("node_infiniband_np_*"),
    Series("node_infiniband_out_of_*"),
    Series("node_infiniband_packet_sequence_*"),
    Series("node_infiniband_r*_total{*"),
    Series("node_md_degraded{*"),
    Series("node_md_raid_disks{*"),
    Series("node_netstat_TcpExt_TCPOFOQueue{*"),
    Series("node_netstat_TcpExt_TCPRcvQDrop{*"),
    Label("node_network_info", "adminstate"),
    Value("node_nfsd_requests_total{method=\"RelLockOwner*"),
    Series("node_nfsd_requests_total{method=\"SetClientID*"),
    Value("node_nfsd_requests_total{method=\"Verify*"),
    Series("node_nfsd_requests_total{method=\"WdelegGetattr*"),
    Value("node_nfsd_requests_total{method=\"Write\",proto=\"4*"),
    Label("node_nvme_info", "cntlid"),
    Series("node_nvme_namespace_*"),
    Series("node_os_support_end_timestamp_seconds{*"),
    Series("node_pressure_irq_stalled_seconds_total{*"),
    Series("node_softnet_backlog_len{*"),
    Series("node_softnet_cpu_collision_total{*"),
    Series("node_softnet_flow_limit_count_total{*"),
    Series("node_softnet_received_rps_total{*"),
    Value("node_xfs_read_calls_total{*"),
    Value("node_xfs_write_calls_total{*"),
    Series("node_zfs_arc_memory_available_bytes{*"),
    Series("node_zfs_dbuf_*"),
    Series("node_zfs_zpool_state{state=\"suspended*"),
];

/// Whether a series matches a pattern that ends in `*`.
pub fn matches(pattern: &str, series: &str) -> bool {
    let mut parts = pattern.split('*');
    let rest = series.strip_prefix(parts.next().unwrap());
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

//! The metric names that belong to the built-in plugins, whether or not they serve them just now.
//!
//! A `*` stands where the kernel chooses the rest of a name. The plugins that are not listed share
//! their names with whoever else reports the same things.

use std::collections::BTreeMap;
use std::sync::LazyLock;

/// Each plugin's names, grouped by how they start.
const NAMES: [(&str, &[(&str, &str)]); 7] = [
    ("node-utilization", NODE),
    ("container-usage", CONTAINERS),
    ("systemd", &[("node_systemd_", "*")]),
    (
        "fs-perf",
        &[("yarn_", "daemon_up resourcemanager_active scheduler_op_* scheduler_ops_total")],
    ),
    ("cluster-rate", &[("yarn_containers_assigned_", "total per_second")]),
    (
        "cluster-utilization",
        &[(
            "yarn_",
            "node_healthy node_utilization_* cluster_utilization_* containers_utilization_*",
        )],
    ),
    (
        "localization",
        &[(
            "yarn_",
            "localizations_total localization_* localized_* container_localization_seconds \
             container_localized_*",
        )],
    ),
];

#[rustfmt::skip]
const NODE: &[(&str, &str)] = &[
    ("node_", "memory_* vmstat_* netstat_* sockstat_* hwmon_* boot_time_seconds uname_info \
        context_switches_total forks_total intr_total load1 load5 load15 procs_blocked procs_running"),
    ("node_bonding_", "active slaves"),
    ("node_cpu_", "seconds_total guest_seconds_total"),
    ("node_disk_", "info filesystem_info device_mapper_info io_now ata_* io_time_* discard* \
        flush_requests_* read_bytes_total read_time_seconds_total reads_* write_time_seconds_total \
        writes_* written_bytes_total"),
    ("node_edac_", "correctable_errors_total uncorrectable_errors_total csrow_*"),
    ("node_entropy_", "available_bits pool_size_bits"),
    ("node_filefd_", "allocated maximum"),
    ("node_filesystem_", "avail_bytes device_error files files_free free_bytes readonly size_bytes"),
    ("node_md_", "blocks blocks_synced disks disks_required state"),
    ("node_network_", "address_assign_type carrier* device_id dormant flags iface_* info mtu_bytes \
        name_assign_type net_dev_group protocol_type speed_bytes up receive_* transmit_*"),
    ("node_nf_conntrack_", "entries entries_limit stat_*"),
    ("node_pressure_", "cpu_* io_* memory_* irq_*"),
    ("node_schedstat_", "running_seconds_total waiting_seconds_total timeslices_total"),
    ("node_softnet_", "dropped_total processed_total times_squeezed_total"),
    ("node_time_", "seconds zone_offset_seconds clocksource_*"),
    ("node_utilization_", "cpu_cores pmem_bytes vmem_bytes"),
];

/// `node-utilization` has these too, but does not keep them to itself: operators have served them
/// from plugins of their own, which must go on working.
#[rustfmt::skip]
const SHARED_BY_NODE: &[(&str, &str)] = &[
    ("node_", "arp_entries cooling_device_* dmi_info edac_channel_* filesystem_mount_info \
        infiniband_* interrupts_total kernel_hung_tasks_total md_degraded md_raid_disks nfs_* nfsd_* \
        nvme_* os_* power_supply_* processes_* scrape_collector_* tcp_connection_states \
        thermal_zone_temp timex_* udp_queues xfs_* zfs_*"),
    ("node_cpu_", "core_throttles_total package_throttles_total frequency_* scaling_* isolated online"),
    ("node_softnet_", "backlog_len cpu_collision_total flow_limit_count_total received_rps_total"),
];

#[rustfmt::skip]
const CONTAINERS: &[(&str, &str)] = &[
    ("container_", "blkio_device_usage_total finished_timestamp_seconds finished_exact last_seen \
        oom_events_total parent_oom_events_total processes start_time_seconds threads threads_max \
        pressure_*"),
    ("container_cpu_", "usage_seconds_total user_seconds_total system_seconds_total cfs_*"),
    ("container_fs_", "reads_total writes_total reads_bytes_total writes_bytes_total"),
    ("container_memory_", "cache failcnt mapped_file rss swap events_* usage_bytes max_usage_bytes \
        working_set_bytes virtual_bytes window_* observed_* kernel_usage failures_total \
        total_active_file_bytes total_inactive_file_bytes file_dirty_bytes file_writeback_bytes \
        anon_hugepages_bytes pgscan_total pgsteal_total workingset_refault_*"),
    ("container_network_", "receive_* transmit_*"),
    ("container_spec_", "cpu_* memory_*"),
    ("containers_utilization_", "cpu_cores pmem_bytes vmem_bytes"),
    ("machine_", "cpu_cores memory_bytes swap_bytes"),
];

struct Owner {
    plugin: &'static str,
    /// Whether it has every name that starts like this one.
    is_prefix: bool,
}

/// No prefix covers another entry, so only the nearest one before a name can match it.
static OWNERS: LazyLock<BTreeMap<String, Owner>> = LazyLock::new(|| {
    let entries =
        NAMES.iter().flat_map(|&(plugin, _)| owned_by(plugin).map(move |name| (name, plugin)));
    let entry = |(name, plugin): (String, _)| {
        (name.trim_end_matches('*').into(), Owner { plugin, is_prefix: name.ends_with('*') })
    };
    entries.map(entry).collect()
});

/// The names that a plugin is known to have, its own and those that it shares.
pub fn names_of(plugin: &str) -> impl Iterator<Item = String> {
    let shared = if plugin == "node-utilization" { SHARED_BY_NODE } else { &[] };
    owned_by(plugin).chain(spell_out(shared.iter()))
}

fn owned_by(plugin: &str) -> impl Iterator<Item = String> {
    spell_out(NAMES.iter().filter(move |(name, _)| *name == plugin).flat_map(|(_, groups)| *groups))
}

fn spell_out<'a>(
    groups: impl Iterator<Item = &'a (&'a str, &'a str)>,
) -> impl Iterator<Item = String> {
    groups.flat_map(|(start, ends)| ends.split_whitespace().map(|end| [start, end].concat()))
}

/// The built-in plugin that a metric name belongs to.
pub fn owner_of(name: &str) -> Option<&'static str> {
    use std::ops::Bound::{Included, Unbounded};
    // Most hosts never need the table, and so never build it.
    if !["node_", "container", "machine_", "yarn_"].iter().any(|start| name.starts_with(start)) {
        return None;
    }
    let (nearest, owner) = OWNERS.range::<str, _>((Unbounded, Included(name))).next_back()?;
    (name == nearest || (owner.is_prefix && name.starts_with(nearest))).then_some(owner.plugin)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_name_is_found_and_its_neighbours_are_free() {
        for (plugin, _) in NAMES {
            for name in owned_by(plugin) {
                assert_eq!(owner_of(&name.replace('*', "zzz")), Some(plugin), "{name}");
            }
        }
        for free in ["node_load10", "node_zfs_arc_size", "container_gpu_bytes", "yarn_apps", "a"] {
            assert_eq!(owner_of(free), None);
        }
        for shared in spell_out(SHARED_BY_NODE.iter()) {
            assert_eq!(owner_of(&shared.replace('*', "zzz")), None, "{shared}");
        }
    }
}

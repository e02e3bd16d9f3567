//! What is known of a node, and the names that it is served under.

use gaugebox_sdk::Report;

/// A value for each of [`FIELDS`]. Saved state holds them in this order.
pub type Node = [Option<f64>; 7];

/// A node's fields, as a heartbeat names them.
pub const FIELDS: [&str; 7] = [
    "node_cpu_cores",
    "node_pmem_bytes",
    "node_vmem_bytes",
    "containers_cpu_vcores",
    "containers_pmem_bytes",
    "containers_vmem_bytes",
    "healthy",
];

const METRICS: [(&str, &str); 7] = [
    ("yarn_node_utilization_cpu_cores", "CPUs that the whole node keeps busy."),
    ("yarn_node_utilization_pmem_bytes", "Physical memory in use on the whole node."),
    ("yarn_node_utilization_vmem_bytes", "Memory and swap in use on the whole node."),
    ("yarn_containers_utilization_cpu_vcores", "Virtual cores that its containers keep busy."),
    ("yarn_containers_utilization_pmem_bytes", "Physical memory of the node's containers."),
    ("yarn_containers_utilization_vmem_bytes", "Virtual memory of the node's containers."),
    ("yarn_node_healthy", "Whether the node passes its health checks."),
];

/// The sums of the first three.
const SUMS: [(&str, &str); 3] = [
    ("yarn_cluster_utilization_cpu_cores", "CPUs that all nodes keep busy."),
    ("yarn_cluster_utilization_pmem_bytes", "Physical memory in use on all nodes."),
    ("yarn_cluster_utilization_vmem_bytes", "Memory and swap in use on all nodes."),
];

pub fn report<'a>(nodes: impl Iterator<Item = (&'a str, &'a Node)>, report: &mut Report) {
    let mut sums = [None; SUMS.len()];
    for (id, node) in nodes {
        let mut record = report.record(&[("node", id)]);
        for ((name, help), &value) in METRICS.into_iter().zip(node) {
            record.gauge(name, help, value);
        }
        for (sum, value) in sums.iter_mut().zip(node) {
            if let Some(value) = value {
                *sum.get_or_insert(0.0) += value;
            }
        }
    }
    let mut cluster = report.record(&[]);
    for ((name, help), sum) in SUMS.into_iter().zip(sums) {
        cluster.gauge(name, help, sum);
    }
}

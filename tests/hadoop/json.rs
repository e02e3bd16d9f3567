//! The `json` built-in against the ResourceManager's REST API.

use super::*;

/// The cluster must be running two applications, each with one container.
pub fn check_rest_api(cluster: &Cluster) {
    let api = format!("{}/ws/v1/cluster", cluster.managers[0]);
    let machine = Machine::new(&format!(
        r#"defaults.timeout = "30s"
        [sources.cluster]
        plugin = "json"
        config.url = "{api}/metrics"
        [[sources.cluster.config.metrics]]
        name = "rm_containers"
        value = "$.clusterMetrics.containersAllocated"

        [sources.nodes]
        plugin = "json"
        config.url = "{api}/nodes"
        [[sources.nodes.config.metrics]]
        name = "rm_node_running"
        each = "$.nodes.node[*]"
        value = "$.state"
        labels.node = "$.id"
        map = {{ RUNNING = 1, UNHEALTHY = 0 }}

        [sources.failed]
        plugin = "json"
        config.url = "{api}/apps?states=FAILED"
        config.metrics = [{{ name = "rm_failed", each = "$.apps.app[*]", value = "$.progress" }}]"#
    ));
    // That allows no warning, though Hadoop leaves out the empty list of failed applications.
    let metrics = machine.once(&[]);
    assert_eq!(metrics.get("rm_containers", &[]), Some(2.0));
    let node = cluster.get("/ws/v1/cluster/nodes")["nodes"]["node"][0]["id"].take();
    assert_eq!(metrics.get("rm_node_running", &[("node", node.as_str().unwrap())]), Some(1.0));
    assert_eq!(metrics.get("rm_failed", &[]), None);
}

//! The nodes that a ResourceManager lists.

use std::collections::BTreeMap;

use gaugebox_sdk::{Call, Report, Result};
use serde_json::Value;
use yarn::{Failure, ResourceManagers, Visit, json};

use crate::node::{self, Node};

const ALL_NODES: &str = "/ws/v1/cluster/nodes";
/// Where machines come and go, those that have gone can far outnumber the rest.
pub const LIVE_NODES: &str = "/ws/v1/cluster/nodes?states=NEW,RUNNING,UNHEALTHY,DECOMMISSIONING";
/// A node in one of these states is listed with its last values.
const GONE: [&str; 4] = ["LOST", "DECOMMISSIONED", "REBOOTED", "SHUTDOWN"];

const MIB: f64 = 1024.0 * 1024.0;
/// The keys of `resourceUtilization` with their units, in the order of [`Node`].
const UTILIZATION: [(&str, f64); 6] = [
    ("nodeCPUUsage", 1.0),
    ("nodePhysicalMemoryMB", MIB),
    ("nodeVirtualMemoryMB", MIB),
    ("containersCPUUsage", 1.0),
    ("aggregatedContainersPhysicalMemoryMB", MIB),
    ("aggregatedContainersVirtualMemoryMB", MIB),
];

pub fn collect(managers: &mut ResourceManagers, call: &Call, report: &mut Report) -> Result<()> {
    let (listed, health) = managers.poll(call, read)?;
    health.report(report);
    let Some(listed) = listed else { return Ok(()) };

    let mut nodes = BTreeMap::new();
    let mut nameless = 0;
    let is_live = |entry: &&Value| !GONE.contains(&entry["state"].as_str().unwrap_or_default());
    for entry in json::items(&listed).iter().filter(is_live) {
        match entry["id"].as_str().filter(|id| !id.is_empty()) {
            Some(id) => drop(nodes.insert(id, parse_node(entry))),
            None => nameless += 1,
        }
    }
    node::report(nodes.iter().map(|(&id, node)| (id, node)), report);

    if nameless > 0 {
        report.warn(format_args!("nodes that are listed with no `id` are left out: {nameless}"));
    }
    let is_unmeasured = |[utilization @ .., _]: &Node| utilization.iter().all(Option::is_none);
    if !nodes.is_empty() && nodes.values().all(is_unmeasured) {
        report.warn(
            "no node has told its `resourceUtilization`; that needs Hadoop 2.8 or later, \
             with `yarn.nodemanager.resource-monitor.interval-ms` above 0",
        );
    }
    Ok(())
}

/// The list of nodes, in whichever shape it came.
fn read(visit: &Visit) -> Result<Value, Failure> {
    let wanted = |key: &str| {
        matches!(key, "nodes" | "node" | "id" | "state" | "resourceUtilization")
            || UTILIZATION.iter().any(|&(name, _)| name == key)
    };
    let mut reply = match visit.get(LIVE_NODES, wanted) {
        // Before 2.8 there is no such state as DECOMMISSIONING.
        Err(Failure::Unusable(400 | 404 | 500, _)) => visit.get(ALL_NODES, wanted),
        reply => reply,
    }?;
    let list = ["/nodes/node", "/node", "/nodes"]
        .into_iter()
        .find(|pointer| reply.pointer(pointer).is_some());
    match list.and_then(|list| reply.pointer_mut(list)).map(Value::take) {
        Some(Value::Object(fields)) if fields.is_empty() => Ok(Value::Null),
        list => list.ok_or_else(|| visit.unexpected(ALL_NODES, "`nodes`")),
    }
}

fn parse_node(entry: &Value) -> Node {
    let used = &entry["resourceUtilization"];
    let mut node = Node::default();
    for (value, (key, unit)) in node.iter_mut().zip(UTILIZATION) {
        *value = json::amount(&used[key]).map(|amount| amount * unit);
    }
    // Hadoop writes zeros for what a node has not told, and no machine runs in no memory.
    if node[1] == Some(0.0) {
        let containers_told = node[3..6].iter().flatten().any(|&value| value > 0.0);
        node[..if containers_told { 3 } else { 6 }].fill(None);
    }
    node[6] = entry["state"].as_str().map(|state| f64::from(state != "UNHEALTHY"));
    node
}

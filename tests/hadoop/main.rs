//! The real binary against real Hadoop. These tests run apart from the others, which a starting
//! JVM would starve.

mod demo;
mod failover;
mod jmx;
mod json;
mod kerberos;
mod mini_cluster;

use support::hadoop::Cluster;
use support::yarn::{ASSIGNED, PLUGINS, RATE};
use support::*;

/// Has every Hadoop plugin poll the cluster. `each` goes into all their tables.
fn config(cluster: &Cluster, each: &str) -> String {
    let Cluster { managers, node_manager, hdfs, .. } = cluster;
    let daemons: Vec<_> = managers.iter().chain([node_manager]).chain(hdfs).collect();
    format!(
        "defaults.interval = '500ms'
        [sources.fs-perf]
        config.urls = {managers:?}
        {each}
        [sources.cluster-utilization]
        config.urls = {managers:?}
        {each}
        [sources.cluster-rate]
        config.urls = {managers:?}
        config.cache-period = '1s'
        {each}
        [sources.localization]
        config.urls = ['{node_manager}']
        {each}
        [sources.hadoop-jmx]
        config.urls = {daemons:?}
        {each}
        "
    )
}

/// Waits until the one series of this name has a value of which `holds` is true.
#[track_caller]
fn wait_for_value(daemon: &Daemon, name: &str, holds: impl Fn(f64) -> bool) -> Exposition {
    daemon.wait_for_metrics(|metrics| metrics.get(name, &[]).is_some_and(&holds))
}

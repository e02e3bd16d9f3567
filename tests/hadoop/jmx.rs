//! `hadoop-jmx` against what a test did. These checks are steps of the other files' tests, as a
//! cluster is slow to start. A mini cluster is one JVM, so each of its URLs shows all its daemons.

use super::*;

const GIB: f64 = (1 << 30) as f64;

/// Waits until each of these series of one daemon has its value. A series is written as its name
/// after `hadoop_`, and then any labels, such as `ha_state kind=namenode state=active`.
#[track_caller]
fn expect(daemon: &Daemon, url: &str, expected: &[(&str, f64)]) -> Exposition {
    wait_for(|| {
        let metrics = daemon.metrics();
        let found: Vec<_> = expected.iter().map(|(series, _)| get(&metrics, url, series)).collect();
        match expected.iter().zip(found).find(|((_, value), found)| *found != Some(*value)) {
            None => Ok(metrics),
            Some((wanted, found)) => Err(format!("{found:?} for {wanted:?}")),
        }
    })
}

fn get(metrics: &Exposition, url: &str, series: &str) -> Option<f64> {
    let mut words = series.split(' ');
    let name = format!("hadoop_{}", words.next().unwrap());
    let labels = words.map(|label| label.split_once('=').unwrap()).chain([("daemon", url)]);
    metrics.get(&name, &labels.collect::<Vec<_>>())
}

/// Each value of a label among one daemon's series of this name.
fn values<'a>(metrics: &'a Exposition, url: &str, name: &str, label: &str) -> Vec<&'a str> {
    let series = metrics.select(name, &[("daemon", url)]);
    series.iter().map(|(labels, _)| &*labels[label]).collect()
}

/// The FairScheduler has a bean for each user of each queue, which must not count again.
pub fn check_two_containers(cluster: &mut Cluster, daemon: &Daemon) {
    cluster.command("submit root.big.jobs");
    let manager = &cluster.managers[0];
    let metrics = expect(
        daemon,
        manager,
        &[
            ("daemon_info kind=resourcemanager version=3.5.0", 1.0),
            ("yarn_nodemanagers state=active", 1.0),
            ("yarn_capacity_bytes", 4.0 * GIB),
            ("yarn_available_bytes", 2.0 * GIB),
            ("yarn_queue_applications_submitted_total queue=root", 2.0),
            ("yarn_queue_applications queue=root state=running", 1.0),
            ("yarn_queue_applications queue=root state=pending", 1.0),
            ("yarn_queue_applications queue=root.default state=pending", 0.0),
            ("yarn_queue_applications queue=root.big.jobs state=pending", 1.0),
            ("yarn_queue_memory_bytes queue=root.big.jobs state=pending", 4.0 * GIB),
            ("yarn_queue_containers queue=root.default state=allocated", 2.0),
            ("yarn_queue_memory_bytes queue=root.default state=allocated", 2.0 * GIB),
            ("yarn_queue_vcores queue=root.default state=allocated", 2.0),
            ("rpc_ops_total op=submit_application", 2.0),
        ],
    );
    let queues = values(&metrics, manager, "hadoop_yarn_queue_containers_allocated_total", "queue");
    assert_eq!(queues, ["root", "root.big", "root.big.jobs", "root.default"]);
    expect(
        daemon,
        &cluster.node_manager,
        &[
            ("daemon_info kind=nodemanager version=3.5.0", 1.0),
            ("nodemanager_containers state=running", 2.0),
            ("nodemanager_memory_bytes state=allocated", 2.0 * GIB),
            ("nodemanager_ops_total op=launch_container", 2.0),
        ],
    );

    // `cluster.sh` gives the JVM 512 MiB, of which it keeps a little for copying.
    let [used, max] = ["used", "max"]
        .map(|part| get(&metrics, manager, &format!("jvm_heap_{part}_bytes")).unwrap() / GIB);
    assert!(0.01 < used && used < max && (0.45..=0.5).contains(&max), "{used} of {max} GiB");
}

pub fn check_two_killed(cluster: &Cluster, daemon: &Daemon) {
    let expected = [
        ("nodemanager_containers state=running", 0.0),
        ("nodemanager_containers_finished_total result=killed", 2.0),
        ("yarn_queue_containers queue=root.default state=allocated", 0.0),
        ("yarn_queue_containers_allocated_total queue=root.default", 2.0),
    ];
    expect(daemon, &cluster.node_manager, &expected);
}

pub fn check_capacity_queue(cluster: &Cluster, daemon: &Daemon) {
    let expected = [
        ("yarn_queue_containers queue=root.default state=allocated", 3.0),
        ("yarn_queue_guaranteed_bytes queue=root.default", 4.0 * GIB),
    ];
    expect(daemon, &cluster.managers[0], &expected);
}

pub fn check_hdfs(cluster: &mut Cluster, daemon: &Daemon) {
    let [name_node, data_node] = cluster.hdfs.clone().try_into().unwrap();
    // Three blocks, and one that lacks its second replica, as there is one DataNode.
    cluster.command("write /large 2500000 1");
    cluster.command("write /folder/small 1000 2");
    let written = expect(
        daemon,
        &name_node,
        &[
            ("daemon_info kind=namenode version=3.5.0", 1.0),
            ("ha_state kind=namenode state=active", 1.0),
            ("namenode_safe_mode", 0.0),
            ("hdfs_inodes", 4.0),
            ("hdfs_blocks", 4.0),
            ("hdfs_under_replicated_blocks", 1.0),
            ("hdfs_missing_blocks", 0.0),
            ("hdfs_datanodes state=live", 1.0),
            ("hdfs_datanodes state=dead", 0.0),
            ("rpc_ops_total op=create", 2.0),
        ],
    );
    check_data_node(daemon, &data_node);
    if let Some(promtool) = tool("promtool") {
        assert_eq!(promtool_remarks(&promtool, daemon.get("/metrics?metric=hadoop_*").text()), "");
    }
    assert_eq!(daemon.source("hadoop-jmx")["status"], "ok");

    cluster.command("stop-datanode");
    expect(daemon, &data_node, &[("daemon_up", 0.0)]);
    let lost = expect(
        daemon,
        &name_node,
        &[
            ("hdfs_datanodes state=live", 0.0),
            ("hdfs_datanodes state=dead", 1.0),
            ("hdfs_missing_blocks", 4.0),
            ("hdfs_under_replicated_blocks", 4.0),
            ("hdfs_capacity_bytes", 0.0),
        ],
    );
    assert_eq!(lost.text.matches(&format!("daemon=\"{data_node}\"")).count(), 1);

    cluster.command("checkpoint");
    let made_at = "hdfs_last_checkpoint_timestamp_seconds";
    let before = get(&written, &name_node, made_at).unwrap();
    let saved = daemon.wait_for_metrics(|metrics| get(metrics, &name_node, made_at) > Some(before));
    assert!(get(&saved, &name_node, made_at) < Some(before + 3600.0));
    // The one edit is the start of a new segment of the log.
    let expected = [("namenode_safe_mode", 1.0), ("hdfs_transactions_since_checkpoint", 1.0)];
    expect(daemon, &name_node, &expected);
}

fn check_data_node(daemon: &Daemon, url: &str) {
    let metrics = expect(
        daemon,
        url,
        &[
            ("daemon_info kind=datanode version=3.5.0", 1.0),
            ("datanode_written_bytes_total", 2_501_000.0),
            ("datanode_blocks_total op=write", 4.0),
            ("datanode_ops_total op=write_block", 4.0),
            ("datanode_failed_volumes", 0.0),
        ],
    );
    let volumes = |name| {
        let series = metrics.select(name, &[("daemon", url)]);
        series.iter().map(|&(_, value)| value).collect::<Vec<_>>()
    };
    assert_eq!(volumes("hadoop_datanode_volume_blocks"), [2.0, 2.0]);
    // Checksums take room too.
    let used: f64 = volumes("hadoop_datanode_volume_used_bytes").iter().sum();
    assert!((2_501_000.0..3e6).contains(&used), "{used}");
}

/// Each daemon has a JVM of its own here. The active one has allocated so many containers.
pub fn check_pair(cluster: &Cluster, daemon: &Daemon, [active, standby]: [&str; 2], count: f64) {
    let allocated = "yarn_queue_containers_allocated_total queue=root";
    expect(daemon, active, &[("ha_state state=active", 1.0), (allocated, count)]);
    let metrics = expect(daemon, standby, &[("ha_state state=standby", 1.0)]);
    let of_cluster = metrics.lines("hadoop_yarn_");
    assert!(of_cluster.iter().all(|line| !line.contains(standby)), "{of_cluster:?}");
    assert!(get(&metrics, standby, "jvm_heap_used_bytes").is_some());

    for (url, kind) in [(standby, "resourcemanager"), (&cluster.node_manager, "nodemanager")] {
        let metrics = expect(daemon, url, &[("daemon_info version=3.5.0", 1.0)]);
        assert_eq!(values(&metrics, url, "hadoop_daemon_info", "kind"), [kind]);
    }
}

pub fn check_hung(cluster: &Cluster, daemon: &Daemon, hung: &str) {
    daemon.wait_for_metrics(|metrics| {
        get(metrics, hung, "daemon_up") == Some(0.0)
            && get(metrics, &cluster.node_manager, "nodemanager_containers_launched_total")
                .is_some()
            && metrics.get("hadoop_yarn_nodemanagers", &[("state", "active")]) == Some(1.0)
    });
    let warnings = daemon.source("hadoop-jmx")["warnings"].to_string();
    assert_contains(&warnings, &format!("{hung}/jmx: no answer in time"));
}

pub fn follow_the_cookbook(cluster: &Cluster) {
    let address = [("http://namenode:9870", &*cluster.hdfs[0])];
    let metrics = cookbook::machine("A NameNode, or any Hadoop daemon", &address).once(&[]);
    assert_eq!(get(&metrics, &cluster.hdfs[0], "hdfs_datanodes state=live"), Some(1.0));
}

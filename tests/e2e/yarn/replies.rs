//! What one daemon's replies give.

use std::fs;

use super::{poll, polling};
use support::replayed::*;
use support::yarn::{ASSIGNED, PLUGINS};
use support::*;

const MIB: f64 = 1024.0 * 1024.0;

/// With no warning.
#[track_caller]
fn read(plugin: &str, daemon: &Replayed) -> Exposition {
    polling(plugin, &[&daemon.url], "").once(&[])
}

/// The count, mean, min and max.
fn op(metrics: &Exposition, op: &str) -> [Option<f64>; 4] {
    ["ops_total", "op_mean_seconds", "op_min_seconds", "op_max_seconds"]
        .map(|name| metrics.get(&format!("yarn_scheduler_{name}"), &[("op", op)]))
}

fn node(metrics: &Exposition, id: &str) -> [Option<f64>; 7] {
    [
        "node_utilization_cpu_cores",
        "node_utilization_pmem_bytes",
        "node_utilization_vmem_bytes",
        "containers_utilization_cpu_vcores",
        "containers_utilization_pmem_bytes",
        "containers_utilization_vmem_bytes",
        "node_healthy",
    ]
    .map(|name| metrics.get(&format!("yarn_{name}"), &[("node", id)]))
}

const CAPTURED_NODE: [f64; 7] = [
    0.27000001072883606,
    1013.0 * MIB,
    1013.0 * MIB,
    0.8630000352859497,
    419.0 * MIB,
    432.0 * MIB,
    1.0,
];

#[test]
fn milliseconds_and_nanoseconds_are_both_served_as_seconds() {
    let daemon = Replayed::active();
    let expected = [412.0, 0.2055137844611528 / 1e3, 0.0, 0.016];
    assert_eq!(op(&read("fs-perf", &daemon), "node_update"), expected.map(Some));

    daemon.set(JMX, captured("capacity-scheduler.json"));
    let metrics = read("fs-perf", &daemon);
    assert_eq!(op(&metrics, "allocate"), [Some(2.0), Some(0.0661109365), None, None]);
    assert_eq!(metrics.select("yarn_scheduler_ops_total", &[]).len(), 4, "quantiles are no op");
}

#[test]
fn the_extremes_sentinels_are_absent_without_samples_and_a_max_of_zero_with_them() {
    let daemon = Replayed::active();
    daemon.edit(JMX, r#"CallMaxTime" : 16.0"#, r#"CallMaxTime" : 1.401298464324817E-45"#);
    let metrics = read("fs-perf", &daemon);
    assert_eq!(op(&metrics, "continuous_scheduling_run"), [Some(0.0), None, None, None]);
    assert_eq!(op(&metrics, "node_update")[3], Some(0.0));
}

#[test]
fn an_average_that_is_repeated_while_the_count_stands_still_is_no_mean() {
    let daemon = Replayed::active();
    let machine = polling("fs-perf", &[&daemon.url], "");
    let metrics =
        machine.start().wait_for_metrics(|metrics| op(metrics, "node_update")[1].is_none());
    assert_eq!(op(&metrics, "node_update"), [Some(412.0), None, Some(0.0), Some(0.016)]);
}

#[test]
fn a_bare_nan_or_a_repeated_key_loses_only_that_value() {
    let daemon = Replayed::active();
    daemon.edit(JMX, "0.2055137844611528", "NaN");
    daemon.edit(JMX, r#"RunMaxTime" : 13.0"#, r#"RunMaxTime" : Infinity, "Other" : -Infinity"#);
    daemon.edit(JMX, r#"CallNumOps" : 412"#, r#"CallNumOps" : 1, "NodeUpdateCallNumOps" : 412"#);
    let metrics = read("fs-perf", &daemon);
    assert_eq!(op(&metrics, "node_update"), [Some(412.0), None, Some(0.0), Some(0.016)]);
    assert_eq!(
        op(&metrics, "update_thread_run").map(|value| value.is_some()),
        [true, true, true, false]
    );

    daemon.edit(NODES, "0.27000001072883606", r#"7,"nodeCPUUsage":"NaN""#);
    daemon.edit(NODES, r#""rack""#, r#""id":"earlier","odd":NaN,"rack""#);
    let values = node(&read("cluster-utilization", &daemon), "localhost:40193");
    assert_eq!((values[0], &values[1..]), (None, &CAPTURED_NODE.map(Some)[1..]));
}

#[test]
fn the_beans_that_repeat_the_root_queues_count_are_not_counted() {
    let daemon = Replayed::active();
    assert_eq!(captured("queues.json").matches(r#"AggregateContainersAllocated" : 2"#).count(), 9);
    assert_eq!(read("cluster-rate", &daemon).get(ASSIGNED, &[]), Some(2.0));

    daemon.edit(JMX, "service=ResourceManager,name=QueueMetrics,q0=root\"", "name=Other\"");
    let (metrics, warnings) = poll("cluster-rate", &[&daemon.url]);
    assert_eq!(metrics.get(ASSIGNED, &[]), None);
    assert_contains(&warnings, "no bean `name=QueueMetrics,q0=root`");
}

#[test]
fn a_node_managers_reply_gives_totals_ratios_and_a_mean() {
    let daemon = Replayed::active();
    let up = format!(r#"yarn_daemon_up{{daemon="{}",plugin="localization"}} 1"#, daemon.url);
    let metrics = read("localization", &daemon);
    let mut lines = metrics.lines("yarn_");
    lines.sort_unstable();
    let expected = [
        &up,
        "yarn_localization_mean_seconds 0.147",
        "yarn_localizations_total 2",
        "yarn_localized_bytes_hit_ratio 0.5",
        r#"yarn_localized_bytes_total{result="hit"} 1056776"#,
        r#"yarn_localized_bytes_total{result="miss"} 1056776"#,
        "yarn_localized_files_hit_ratio 0.5",
        r#"yarn_localized_files_total{result="hit"} 1"#,
        r#"yarn_localized_files_total{result="miss"} 1"#,
    ];
    assert_eq!(lines, expected);

    daemon.edit(JMX, "LocalizedCacheMissBytes", "NotInThisVersion");
    let ratios = read("localization", &daemon).lines("yarn_localized_").join("\n");
    assert!(ratios.contains("files_hit_ratio") && !ratios.contains("bytes_hit_ratio"), "{ratios}");
}

#[test]
fn a_list_of_nodes_is_read_in_every_shape() {
    let daemon = Replayed::active();
    let lone = captured("nodes.json").replacen('[', "", 1).replace("}]}}}]}}", "}]}}}}}");
    for reply in [captured("nodes.json"), lone] {
        daemon.set(NODES, reply);
        let metrics = read("cluster-utilization", &daemon);
        assert_eq!(node(&metrics, "localhost:40193"), CAPTURED_NODE.map(Some));
    }
    for empty in ["null", "{}", "[]", r#"{"node":[]}"#, r#"{"node":null}"#] {
        daemon.set(NODES, format!(r#"{{"nodes":{empty}}}"#));
        let metrics = read("cluster-utilization", &daemon);
        assert_eq!(metrics.lines("yarn_").len(), 2, "only the daemon's own: {}", metrics.text);
    }
}

#[test]
fn a_value_that_a_node_lacks_is_left_out() {
    let daemon = Replayed::active();
    let reply = serde_json::json!({"nodes": {"node": [
        {"id": "bare", "state": "RUNNING"},
        {"id": "new", "state": "RUNNING", "resourceUtilization":
            {"nodeCPUUsage": -1, "nodePhysicalMemoryMB": 2, "containersCPUUsage": 0}},
    ]}});
    daemon.set(NODES, reply.to_string());
    let metrics = read("cluster-utilization", &daemon);
    assert_eq!(node(&metrics, "bare"), [None, None, None, None, None, None, Some(1.0)]);
    let new = [None, Some(2.0 * MIB), None, Some(0.0), None, None, Some(1.0)];
    assert_eq!(node(&metrics, "new"), new);
    assert_eq!(metrics.lines("yarn_cluster_"), ["yarn_cluster_utilization_pmem_bytes 2097152"]);
}

#[test]
fn a_missing_bean_is_named_in_a_warning() {
    let daemon = Replayed::active();
    daemon.set(JMX, r#"{"beans":[]}"#);
    for (plugin, bean) in
        PLUGINS.into_iter().zip(["FSOpDurations", "NodeManagerMetrics", "QueueMetrics"])
    {
        let (metrics, warnings) = poll(plugin, &[&daemon.url]);
        assert_eq!(metrics.get("yarn_daemon_up", &[]), Some(1.0));
        assert_contains(&warnings, bean);
    }
}

#[test]
fn a_reply_that_is_not_hadoops_says_what_to_check() {
    let daemon = Replayed::active();
    for (head, body, advice) in [
        ("200 OK", "<html>Welcome, active user</html>", "not whole JSON"),
        ("200 OK", r#"{"beans":[{"name":"#, "not whole JSON"),
        ("200 OK", "{ }", "the reply has no `"),
        ("200 OK", "[[7]]", "the reply has no `"),
        ("302 Found", "", "redirects are not followed"),
        ("307 Temporary Redirect", "<html></html>", "redirects are not followed"),
        ("404 Not Found", "", "check that `config.urls`"),
        ("503 Busy", "", "see the daemon's log"),
        ("401 No\r\nWWW-Authenticate: Negotiate", "", "`keytab-file` and `principal`"),
    ] {
        daemon.answer(JMX, head, body);
        daemon.answer(NODES, head, body);
        for plugin in ["localization", "cluster-utilization"] {
            assert_contains(&poll(plugin, &[&daemon.url]).1, advice);
        }
    }
}

#[test]
fn ten_thousand_nodes_fit_the_default_limits_of_size() {
    let daemon = Replayed::active();
    daemon.set(NODES, many_nodes(10_000).replacen(r#""rack""#, r#""odd":NaN,"rack""#, 1));
    let metrics = read("cluster-utilization", &daemon);
    assert_eq!(metrics.select("yarn_node_healthy", &[]).len(), 10_000);
    assert_eq!(metrics.get("yarn_cluster_utilization_pmem_bytes", &[]), Some(1013e4 * MIB));
}

#[test]
fn replies_of_old_versions_give_right_values_or_a_clear_warning() {
    let Some(data) = reference_data("yarn") else { return };
    let daemon = Replayed::blank();
    let serve = |path, file| daemon.set(path, fs::read(data.join(file)).unwrap());

    serve(JMX, "rm-jmx-2.1.0-hdp.json");
    let metrics = read("cluster-rate", &daemon);
    assert_eq!(metrics.get(ASSIGNED, &[]), Some(6.0));
    assert_eq!(metrics.get("yarn_resourcemanager_active", &[]), Some(1.0));
    assert_contains(&poll("fs-perf", &[&daemon.url]).1, "They need Hadoop 2.6");
    assert_contains(&poll("localization", &[&daemon.url]).1, "check that this is a NodeManager");

    serve(NODES, "ws-nodes-empty-null.json");
    assert!(read("cluster-utilization", &daemon).lines("yarn_node").is_empty());

    serve(NODES, "ws-nodes-2.9.0-labels.json");
    let metrics = read("cluster-utilization", &daemon);
    let expected =
        [1.1433333158493042, 36200.0 * MIB, 36200.0 * MIB, 0.0, 450.0 * MIB, 2855.0 * MIB, 1.0];
    assert_eq!(node(&metrics, "10.151.40.132:8041"), expected.map(Some));
    assert_eq!(metrics.get("yarn_cluster_utilization_pmem_bytes", &[]), Some(82131.0 * MIB));

    serve(NODES, "ws-node-2.6.0-no-utilization.json");
    let (metrics, warnings) = poll("cluster-utilization", &[&daemon.url]);
    assert_eq!(metrics.lines("yarn_node"), [r#"yarn_node_healthy{node="hostname:8041"} 1"#]);
    assert_contains(&warnings, "needs Hadoop 2.8");
}

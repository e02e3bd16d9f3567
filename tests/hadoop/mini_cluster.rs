//! Each figure against what the test did, and against Hadoop's own.

use serde_json::Value;

use super::*;

const MIB: f64 = 1024.0 * 1024.0;
/// As in `Application.java`.
const HELD: f64 = 200.0 * MIB;

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

fn assert_near(ours: f64, theirs: f64) {
    assert!((ours / theirs - 1.0).abs() < 0.1, "{ours} is not within 10% of {theirs}");
}

#[test]
fn two_containers_are_followed_from_their_assignment_to_their_end() {
    let Some(mut cluster) = Cluster::start(&[
        // Keeps the NodeManager's figures for an ended container until the test has read them.
        "yarn.nodemanager.container-metrics.unregister-delay-ms=600000",
    ]) else {
        return;
    };
    let Some(curl) = tool("curl") else { return };
    let machine = Machine::new(&format!(
        "{}
        [sources.posted]
        plugin = 'localization'
        labels.input = 'events'
        [sources.container-usage]
        timeout = '30s'
        config.yarn-local-dirs = ['{}']",
        config(&cluster, "timeout = '30s'"),
        cluster.local_dir,
    ));
    let daemon = machine.start();
    let idle = wait_for_value(&daemon, RATE, |rate| rate == 0.0);
    assert_eq!(idle.get(ASSIGNED, &[]), Some(0.0));

    let report = format!(
        r#"{} -s --noproxy '*' http://{}/v1/sources/posted/events -d '{{"kind":"counters","labels":{{"container":"'$CONTAINER_ID'","vector":"'$LOCALIZATION_COUNTERS'"}}}}'"#,
        curl.display(),
        daemon.address
    );
    let ids = [1.0, 2.0].map(|launched| {
        // The rise lasts seconds, which a launch on a busy machine could outlast.
        let id = std::thread::scope(|scope| {
            let launch = scope.spawn(|| cluster.command(&format!("launch {report}")));
            let metrics = wait_for_value(&daemon, ASSIGNED, |total| total >= launched);
            assert!(metrics.get(RATE, &[]).unwrap() > 0.0, "{}", metrics.text);
            launch.join().unwrap()
        });
        // The next must find the shared file already there.
        let own = [("container", &*id)];
        daemon.wait_for_metrics(|metrics| {
            metrics.get("yarn_container_localized_hit_files", &own).is_some()
        });
        id
    });
    let settled = wait_for_value(&daemon, RATE, |rate| rate == 0.0);
    assert_eq!(settled.get(ASSIGNED, &[]), Some(2.0));
    assert_eq!(cluster.bean("QueueMetrics,q0=root")["AggregateContainersAllocated"], 2);

    check_localization(&cluster, &daemon, &ids);
    check_scheduler(&cluster, &daemon, "FSOpDurations", "NodeUpdateCall", 1e3);
    check_utilization(&cluster, &daemon);
    json::check_rest_api(&cluster);
    jmx::check_two_containers(&mut cluster, &daemon);
    if let Some(promtool) = tool("promtool") {
        let served = daemon.get("/metrics?metric=yarn_*&metric=hadoop_*");
        assert_eq!(promtool_remarks(&promtool, served.text()), "");
    }
    for id in &ids {
        check_container(&mut cluster, &daemon, id);
    }
    jmx::check_two_killed(&cluster, &daemon);
}

fn check_localization(cluster: &Cluster, daemon: &Daemon, ids: &[String; 2]) {
    let [polled, posted] = ["localization", "posted"].map(|source| {
        wait_for(|| {
            let metrics =
                Exposition::parse(daemon.get(&format!("/metrics?source={source}")).text());
            let is_done = metrics.get("yarn_localizations_total", &[]) == Some(2.0);
            if is_done { Ok(metrics) } else { Err(metrics.text) }
        })
    });
    let bean = cluster.bean("NodeManagerMetrics");
    for metrics in [&polled, &posted] {
        for (unit, attribute) in [("bytes", "Bytes"), ("files", "Files")] {
            assert_eq!(metrics.get(&format!("yarn_localized_{unit}_hit_ratio"), &[]), Some(0.5));
            for (result, kind) in [("hit", "Hit"), ("miss", "Miss")] {
                let ours =
                    metrics.get(&format!("yarn_localized_{unit}_total"), &[("result", result)]);
                assert_eq!(ours, bean[format!("LocalizedCache{kind}{attribute}")].as_f64());
            }
        }
    }
    let hits = |id: &String| posted.get("yarn_container_localized_hit_files", &[("container", id)]);
    assert_eq!(ids.each_ref().map(hits), [Some(0.0), Some(1.0)]);
    // Hadoop also counts the checksum file that it keeps beside the shared mebibyte.
    assert_near(posted.get("yarn_localized_bytes_total", &[("result", "hit")]).unwrap(), MIB);
}

/// `attribute` is the bean's name for `node_update`.
fn check_scheduler(
    cluster: &Cluster,
    daemon: &Daemon,
    bean: &str,
    attribute: &str,
    per_second: f64,
) {
    let theirs = |bean: &Value, suffix| bean[[attribute, suffix].concat()].as_f64();
    let ours = |metrics: &Exposition, name| metrics.get(name, &[("op", "node_update")]);
    let before = theirs(&cluster.bean(bean), "NumOps").unwrap();
    daemon.wait_for_metrics(|metrics| {
        ours(metrics, "yarn_scheduler_ops_total").is_some_and(|n| n > before)
    });
    // They agree when both have read the same cached reply.
    daemon.wait_for_metrics(|metrics| {
        let bean = cluster.bean(bean);
        let seconds = |suffix| theirs(&bean, suffix).map(|time| time / per_second);
        ours(metrics, "yarn_scheduler_ops_total") == theirs(&bean, "NumOps")
            && ours(metrics, "yarn_scheduler_op_mean_seconds") == seconds("AvgTime")
            && ours(metrics, "yarn_scheduler_op_max_seconds") == seconds("MaxTime")
    });
}

fn check_utilization(cluster: &Cluster, daemon: &Daemon) {
    let pairs = [
        ("node_utilization_cpu_cores", "nodeCPUUsage", 1.0),
        ("node_utilization_pmem_bytes", "nodePhysicalMemoryMB", MIB),
        ("node_utilization_vmem_bytes", "nodeVirtualMemoryMB", MIB),
        ("containers_utilization_cpu_vcores", "containersCPUUsage", 1.0),
        ("containers_utilization_pmem_bytes", "aggregatedContainersPhysicalMemoryMB", MIB),
        ("containers_utilization_vmem_bytes", "aggregatedContainersVirtualMemoryMB", MIB),
    ];
    // They agree when both have read the same heartbeat.
    let metrics = daemon.wait_for_metrics(|metrics| {
        let node = cluster.get("/ws/v1/cluster/nodes")["nodes"]["node"][0].take();
        let used = &node["resourceUtilization"];
        let id = node["id"].as_str().unwrap();
        let agrees = |(name, key, unit): (&str, &str, f64)| {
            let theirs = number(&used[key]) * unit;
            theirs > 0.0 && metrics.get(&format!("yarn_{name}"), &[("node", id)]) == Some(theirs)
        };
        pairs.into_iter().all(agrees)
            && number(&used["aggregatedContainersPhysicalMemoryMB"]) * MIB >= 2.0 * HELD
    });
    // container-usage adds up the same containers, from their processes.
    for name in ["containers_utilization_pmem_bytes", "containers_utilization_vmem_bytes"] {
        let theirs = metrics.get(&format!("yarn_{name}"), &[]).unwrap();
        wait_for_value(daemon, name, |ours| (ours / theirs - 1.0).abs() < 0.1);
    }
}

fn check_container(cluster: &mut Cluster, daemon: &Daemon, id: &str) {
    let labels = [("container_id", id), ("runtime", "yarn")];
    let peak = "container_memory_observed_max_bytes";
    let live = daemon
        .wait_for_metrics(|metrics| metrics.get(peak, &labels).is_some_and(|max| max >= HELD));
    let memory = live.get("container_memory_working_set_bytes", &labels).unwrap();
    assert_near(memory, HELD);

    cluster.command(&format!("stop {id}"));
    let finished = "container_finished_timestamp_seconds";
    let ended = daemon.wait_for_metrics(|metrics| metrics.get(finished, &labels).is_some());
    assert_eq!(ended.get("container_memory_working_set_bytes", &labels), None);
    assert!(ended.get("container_cpu_usage_seconds_total", &labels).unwrap() > 0.0);

    let theirs = wait_for(|| {
        let bean = cluster.bean(&format!("ContainerResource_{id}"));
        bean["PMemUsageMBsMaxMBs"].as_f64().ok_or(bean.to_string())
    });
    println!("{id}: {:.1} MiB, and by the NodeManager {theirs}", memory / MIB);
    assert_near(memory, theirs * MIB);
    assert_near(ended.get(peak, &labels).unwrap(), theirs * MIB);
}

#[test]
fn the_capacity_scheduler_is_timed_and_hdfs_is_followed_through_the_loss_of_a_data_node() {
    let Some(mut cluster) = Cluster::start(&["--capacity", "--hdfs"]) else { return };
    let machine = Machine::new(&config(&cluster, "timeout = '30s'"));
    let daemon = machine.start();
    for _ in 0..3 {
        cluster.command("launch");
    }
    let commits = [("op", "commit_success")];
    daemon
        .wait_for_metrics(|metrics| metrics.get("yarn_scheduler_ops_total", &commits) == Some(3.0));
    wait_for_value(&daemon, ASSIGNED, |total| total == 3.0);
    check_scheduler(&cluster, &daemon, "CapacitySchedulerMetrics", "NodeUpdate", 1e9);
    jmx::check_capacity_queue(&cluster, &daemon);
    jmx::follow_the_cookbook(&cluster);
    jmx::check_hdfs(&mut cluster, &daemon);
}

#[test]
fn a_401_says_to_set_the_user_and_that_is_enough() {
    let closed = "hadoop.http.authentication.simple.anonymous.allowed=false";
    let Some(cluster) = Cluster::start(&[closed]) else { return };
    let machine = Machine::new(&config(&cluster, "timeout = '30s'"));
    let daemon = machine.start();
    for plugin in PLUGINS {
        let error = daemon.wait_for_status(plugin, "failed")["error"].to_string();
        for part in ["status 401", "set `config.user`"] {
            assert_contains(&error, part);
        }
    }
    let warnings = daemon.wait_for_status("hadoop-jmx", "degraded")["warnings"].to_string();
    assert_contains(&warnings, "set `config.user`");
    machine.configure(&config(&cluster, "timeout = '30s'\nconfig.user = 'monitor'"));
    for plugin in PLUGINS.into_iter().chain(["hadoop-jmx"]) {
        daemon.wait_for_status(plugin, "ok");
    }
}

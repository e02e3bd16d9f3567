//! `hadoop-jmx` within the host's default limits, on more than the tests' real cluster has.

use serde_json::{Value, json};

use super::poll;
use support::replayed::*;
use support::*;

/// A ResourceManager whose root has this many queues below it.
fn manager(count: usize) -> Origin {
    let captured_queues: Value = serde_json::from_str(&captured("queues.json")).unwrap();
    let beans = captured_queues["beans"].as_array().unwrap();
    let root = beans.iter().find(|bean| {
        bean["name"].as_str().is_some_and(|name| name.ends_with("=QueueMetrics,q0=root"))
    });
    let root = root.unwrap().clone();
    let child = |number| {
        let mut bean = root.clone();
        bean["name"] = format!("Hadoop:name=QueueMetrics,q0=root,q1=team{number}").into();
        bean["tag.Queue"] = format!("root.team{number}").into();
        bean
    };
    let children = format!("{:#}", json!({"beans": (0..count).map(child).collect::<Vec<_>>()}));
    Origin::answering(move |request| {
        let body = match request.split(' ').nth(1)? {
            INFO => captured("info-active.json"),
            target if target.ends_with("q0=*") => json!({"beans": [root]}).to_string(),
            target if target.ends_with("q1=*") => children.clone(),
            _ => captured("cluster.json"),
        };
        Some(("200 OK".into(), body.into()))
    })
}

#[test]
fn a_thousand_queues_fit_beside_hundreds_of_daemons_and_a_bad_one_costs_only_itself() {
    let manager = manager(1000);
    let manager_url = format!("http://{}", manager.address);
    let worker = Origin::answering(|_| Some(("200 OK".into(), captured("data-node.json").into())));
    let workers: Vec<_> = (0..200).map(|n| format!("http://{}/{n}", worker.address)).collect();
    let (login, endless) = (Replayed::blank(), Replayed::blank());
    login.set(JMX, "<html><title>Sign in</title></html>");
    endless.set(JMX, format!("{{\"beans\":[{}0]}}", "{\"a\":0},".repeat(2_000_000)));

    let urls = workers.iter().chain([&manager_url, &login.url, &endless.url]);
    let (metrics, warnings) = poll("hadoop-jmx", &urls.map(|url| &**url).collect::<Vec<_>>());
    assert_eq!(metrics.select("hadoop_yarn_queue_containers_allocated_total", &[]).len(), 1001);
    assert_eq!(metrics.select("hadoop_datanode_capacity_bytes", &[]).len(), 200);
    for bad in [&login, &endless] {
        assert_eq!(metrics.get("hadoop_daemon_up", &[("daemon", &bad.url)]), Some(0.0));
    }
    assert_contains(&warnings, "a web page titled \"Sign in\"");
    assert_contains(&warnings, "over 500000 values");
    assert_eq!(warnings.lines().count(), 2, "{warnings}");
}

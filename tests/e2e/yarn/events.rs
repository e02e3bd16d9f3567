//! The YARN plugins without `urls`.

use rustix::process::Signal;

use support::replayed::Replayed;
use support::yarn::{ASSIGNED, PLUGINS};
use support::*;

/// One good event for each of [`PLUGINS`].
pub const EVENTS: [&str; 4] = [
    r#"{"kind":"duration","labels":{"op":"node_update"},"fields":{"seconds":0.004}}"#,
    r#"{"kind":"counters","labels":{"container":"c\"1\n","vector":"100,300,1,1,250"}}"#,
    r#"{"kind":"assigned","fields":{"count":3}}"#,
    r#"{"kind":"heartbeat","labels":{"node":"<n1>"},"fields":{"node_cpu_cores":1.5,"healthy":1}}"#,
];

fn machine(settings: &str) -> Machine {
    let source =
        |name| format!("[sources.{name}]\ninterval = '20ms'\ntimeout = '60s'\n{settings}\n");
    Machine::new(&PLUGINS.map(source).concat())
}

#[test]
fn events_are_served_under_names_that_promtool_accepts_and_survive_a_restart() {
    let machine = machine("");
    let mut daemon = machine.start();
    assert_eq!(daemon.metrics().lines("yarn_"), [""; 0]);
    for (plugin, event) in PLUGINS.into_iter().zip(EVENTS) {
        assert_eq!(daemon.source(plugin)["status"], "ok");
        assert_eq!(daemon.post(plugin, event).status, 204);
        daemon.wait_for_a_call(plugin);
    }
    let before = daemon.metrics();
    let own = before.get("yarn_container_localization_seconds", &[("container", "c\"1\n")]);
    assert_eq!(own, Some(0.25));
    if let Some(promtool) = tool("promtool") {
        assert_eq!(promtool_remarks(&promtool, &before.text), "");
    }

    daemon.stop(Signal::KILL);
    for metrics in [before, machine.start().metrics()] {
        let bucket = "yarn_scheduler_op_duration_seconds_bucket";
        assert_eq!(metrics.select(bucket, &[]).len(), 17);
        for (name, labels, value) in [
            (bucket, &[("le", "0.0025")][..], 0.0),
            (bucket, &[("le", "0.005")], 1.0),
            ("yarn_scheduler_op_last_seconds", &[("op", "node_update")], 0.004),
            ("yarn_localized_bytes_hit_ratio", &[], 0.75),
            ("yarn_localization_seconds_total", &[], 0.25),
            (ASSIGNED, &[], 3.0),
            ("yarn_node_healthy", &[("node", "<n1>")], 1.0),
            ("yarn_cluster_utilization_cpu_cores", &[], 1.5),
        ] {
            assert_eq!(metrics.get(name, labels), Some(value), "{name}");
        }
    }
}

#[test]
fn one_bad_event_refuses_its_batch_and_says_why() {
    let machine = machine("");
    let daemon = machine.start();
    for (plugin, from, to, why) in [
        (0, "duration", "timing", "unknown kind `timing`; give `duration`"),
        (0, r#""seconds":0.004"#, "", "the field `seconds` is missing"),
        (0, "0.004", "-1", "the field `seconds` is negative"),
        (0, "node_update", "NodeUpdate", "must be in snake case"),
        (1, "counters", "resource", "the field `bytes` is missing"),
        (1, "container", "id", "the label `container` is missing"),
        (1, ",250", "", "five whole numbers"),
        (2, "3", r#""+Inf""#, "the field `count` is not finite"),
        (2, "3", "2.5", "must be whole"),
        (2, "count", "cuont", "unknown field `cuont`; this kind has `count`"),
        (3, "1.5", r#""NaN""#, "the field `node_cpu_cores` is not finite"),
        (3, r#""healthy":1"#, r#""healthy":2"#, "must be 0 or 1"),
    ] {
        let good = EVENTS[plugin];
        let reply = daemon.post(PLUGINS[plugin], format!("[{good},{}]", good.replace(from, to)));
        assert_eq!(reply.status, 400, "{why}");
        assert_contains(reply.text(), "event 2 of 2: ");
        assert_contains(reply.text(), why);
    }
    PLUGINS.into_iter().for_each(|plugin| daemon.wait_for_a_call(plugin));
    assert_eq!(daemon.metrics().lines("yarn_"), [""; 0]);
}

#[test]
fn a_source_that_polls_refuses_events() {
    let hadoop = Replayed::active();
    let machine = machine(&format!("config.urls = ['{}']", hadoop.url));
    let daemon = machine.start();
    for (plugin, event) in PLUGINS.into_iter().zip(EVENTS) {
        let reply = daemon.post(plugin, event);
        assert_eq!((reply.status, &daemon.source(plugin)["status"]), (400, &"ok".into()));
        assert_contains(reply.text(), "this source polls its `urls`");
    }
}

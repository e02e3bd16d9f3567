//! Real Prometheus fires the common rule sets' alerts on gaugebox's series.
//!
//! The expressions are those of node-mixin and awesome-prometheus-alerts. Only `for` is shorter.

use serde_json::{Value, json};
use support::*;

#[rustfmt::skip]
const RULES: [(&str, &str); 6] = [
    ("NodeClockNotSynchronising",
        "min_over_time(node_timex_sync_status{job='node'}[5m]) == 0 \
         and node_timex_maxerror_seconds{job='node'} >= 16"),
    ("HostClockNotSynchronising",
        "(min_over_time(node_timex_sync_status[3m]) == 0 and node_timex_maxerror_seconds >= 16)"),
    ("NodeClockSkewDetected",
        "(node_timex_offset_seconds{job='node'} > 0.05 \
         and deriv(node_timex_offset_seconds{job='node'}[5m]) >= 0) \
         or (node_timex_offset_seconds{job='node'} < -0.05 \
         and deriv(node_timex_offset_seconds{job='node'}[5m]) <= 0)"),
    ("NodeSystemdServiceFailed", "node_systemd_unit_state{job='node', state='failed'} == 1"),
    ("HostSystemdServiceCrashed", "(node_systemd_unit_state{state='failed'} == 1)"),
    ("ContainerKilled", "time() - container_last_seen > 60"),
];

/// Has it scrape each `(instance, address)`, and evaluate all the rules.
fn watch(prometheus: &mut Store, targets: &[(&str, &str)]) {
    let rules = RULES.map(|(alert, expr)| json!({"alert": alert, "expr": expr, "for": "1s"}));
    let target = |(instance, address): &(&str, &str)| json!({"targets": [address], "labels": {"instance": instance}});
    let config = json!({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{
            "job_name": "node",
            "static_configs": targets.iter().map(target).collect::<Vec<_>>(),
        }],
    });
    let groups = json!({"groups": [{"name": "stock", "rules": rules}]});
    prometheus.machine.write("rules.yml", groups.to_string());
    prometheus.machine.write("prometheus.yml", config.to_string());
    prometheus.start();
}

/// Waits until just these fire, each given as its name and its value of `label`.
#[track_caller]
fn wait_for_alerts(prometheus: &Store, label: &str, expected: &[(&str, &str)]) {
    wait_for(|| {
        let result = prometheus.query("ALERTS{alertstate='firing'}");
        let text = |alert: &Value, label: &str| alert["metric"][label].as_str().map(String::from);
        let mut firing: Vec<_> =
            result.iter().map(|alert| (text(alert, "alertname"), text(alert, label))).collect();
        firing.sort();
        let is_expected = firing
            .iter()
            .map(|(name, value)| (name.as_deref(), value.as_deref()))
            .eq(expected.iter().map(|&(name, value)| (Some(name), Some(value))));
        is_expected.then_some(()).ok_or(format!("{firing:?}"))
    });
}

/// A test may not set the kernel's clock. So this serves what the plugin makes of a recording of
/// the real one, in which these fields were changed.
fn replayed_clock(changes: Value) -> Origin {
    let machine = Machine::new("[sources.node-utilization]\nconfig.collectors = ['timex']");
    machine.succeed(&["once", "--record=clock.json"]);
    let mut recording: Value = serde_json::from_str(&machine.read("clock.json")).unwrap();
    let status = object_with("offset_seconds", &mut recording).expect("the clock is recorded");
    for (field, value) in changes.as_object().unwrap() {
        assert!(status.insert(field.clone(), value.clone()).is_some(), "{field}");
    }
    machine.write("clock.json", recording.to_string());
    let page = machine.succeed(&["once", "--replay=clock.json", "--format=prometheus"]);
    Origin::answering(move |_| Some(("200 OK".into(), page.clone().into())))
}

fn object_with<'a>(
    key: &str,
    tree: &'a mut Value,
) -> Option<&'a mut serde_json::Map<String, Value>> {
    if tree.get(key).is_some() {
        return tree.as_object_mut();
    }
    match tree {
        Value::Object(fields) => fields.values_mut().find_map(|value| object_with(key, value)),
        Value::Array(items) => items.iter_mut().find_map(|value| object_with(key, value)),
        _ => None,
    }
}

#[test]
fn the_clock_alerts_fire_for_clocks_that_are_adrift_or_skewed() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    let clocks = [
        ("right", true, 0.01, 0.001),
        ("adrift", false, 16.0, 0.0),
        ("ahead", true, 0.3, 0.25),
        ("behind", true, 0.3, -0.25),
    ]
    .map(|(instance, is_synchronized, max_error, offset)| {
        let origin = replayed_clock(json!({
            "is_synchronized": is_synchronized,
            "max_error_seconds": max_error,
            "offset_seconds": offset,
        }));
        (instance, origin.address.to_string(), origin)
    });
    watch(
        &mut prometheus,
        &clocks.each_ref().map(|(instance, address, _)| (*instance, &**address)),
    );
    prometheus.wait_for_values("node_timex_sync_status", &[0.0, 1.0, 1.0, 1.0]);
    let expected = [
        ("HostClockNotSynchronising", "adrift"),
        ("NodeClockNotSynchronising", "adrift"),
        ("NodeClockSkewDetected", "ahead"),
        ("NodeClockSkewDetected", "behind"),
    ];
    wait_for_alerts(&prometheus, "instance", &expected);
}

#[test]
fn the_alerts_on_a_failed_unit_fire_until_it_is_reset() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    let machine =
        Machine::new("root = 'root'\n[sources.systemd]\ninterval = '500ms'\ntimeout = '60s'");
    machine.write("root/etc/hostname", "");
    let socket = machine.path("root/run/dbus/system_bus_socket");
    let Some(systemd) = Systemd::start(&socket) else { return };
    let daemon = machine.start();
    watch(&mut prometheus, &[("worker", &daemon.address)]);
    let alerts = ["HostSystemdServiceCrashed", "NodeSystemdServiceFailed"];
    wait_for_alerts(&prometheus, "name", &alerts.map(|alert| (alert, "backup.service")));

    systemd.control("reset-failed");
    wait_for_alerts(&prometheus, "name", &[]);
    prometheus.wait_for_values("node_systemd_units{state='failed'}", &[0.0]);
}

/// It takes over a minute, as the expression asks.
#[test]
fn the_alert_on_a_killed_container_fires_for_that_one_alone() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    let machine = Machine::new("root = 'root'\n[sources.container-usage]\ninterval = '1s'");
    let [killed, living] = ["a", "b"].map(|digit| digit.repeat(64));
    let group = |id| format!("root/sys/fs/cgroup/docker/{id}");
    for id in [&killed, &living] {
        for (file, text) in &crate::containers::V2_FILES[..3] {
            machine.write(format!("{}/{file}", group(id)), text);
        }
    }
    let daemon = machine.start();
    watch(&mut prometheus, &[("worker", &daemon.address)]);
    prometheus.wait_for_values("count(container_last_seen{runtime='docker'})", &[2.0]);

    machine.remove(&group(&killed));
    wait_for_alerts(&prometheus, "container_id", &[("ContainerKilled", &killed)]);
}

//! A source's schedule, failures, limits and finished records.

use serde_json::{Value, json};

use support::*;

/// A daemon whose puppet follows a script that the test can change between calls.
fn scripted(settings: &str) -> (Machine, Daemon) {
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '20ms'\nallow.read = ['script']\n\
         config.follow = '$HERE/script'\n{settings}"
    ));
    machine.write("script", r#"{"count": true}"#);
    let daemon = machine.start();
    (machine, daemon)
}

fn job(id: &str, finished: bool, value: &str) -> Value {
    json!({"labels": [["job", id]], "finished": finished, "metrics": [["counter", "job_steps_total", value]]})
}

#[test]
fn a_failed_source_is_withdrawn_and_recovers_unaided() {
    let (machine, daemon) = scripted("timeout = '1s'\nmemory = '16MiB'");
    for (fault, reason, why, keeps_instance) in [
        ("error", "error", "the queue is away", true),
        ("trap", "trap", "get-metrics trapped", false),
        ("spin", "timeout", "took longer than 1s; if it needs more, raise `timeout`", false),
        ("sleep-ms 3600000", "timeout", "took longer than 1s", false),
        ("allocate-mib 16", "memory", "needed more than 16.0 MiB of memory", false),
    ] {
        let before = daemon.metrics();
        machine.write("script", json!({"count": true, "fault": fault}).to_string());
        let source =
            daemon.wait_for_source("puppet", |source| source["error"].to_string().contains(why));
        assert_eq!(source["status"], "failed");
        assert!(source["next_retry_at"].is_string());
        let failed = daemon.metrics();
        assert_eq!(
            (failed.get("calls_total", &[]), failed.get("gaugebox_source_up", &[])),
            (None, Some(0.0))
        );
        assert!(failed.get("gaugebox_source_failures_total", &[("reason", reason)]) >= Some(1.0));

        machine.write("script", r#"{"count": true, "fault": "allocate-mib 14"}"#);
        let after = daemon.wait_for_metrics(|metrics| metrics.get("calls_total", &[]).is_some());
        let [total, own] =
            ["calls_total", "instance_calls"].map(|name| after.get(name, &[]).unwrap());
        assert!(Some(total) > before.get("calls_total", &[]));
        assert_eq!(own > total, keeps_instance, "{fault}: a failed call's state does not count");
    }
    assert_contains(&daemon.source("puppet")["log"].to_string(), "told to");
}

#[test]
fn a_plugin_that_spins_holds_up_no_other_source_and_no_stop() {
    let spinner = |name| {
        format!("[sources.{name}]\nplugin = 'puppet'\ntimeout = '1h'\nconfig.fault = 'spin'\n")
    };
    let spinners = ["a", "b", "c", "d", "e"].map(spinner).concat();
    let machine = Machine::with_puppet(&format!("{spinners}[sources.puppet]\ninterval = '20ms'"));
    let mut daemon = machine.launch();
    daemon.wait_for_source("puppet", |source| source["cost"]["collections"].as_u64() > Some(10));
    assert_eq!(daemon.source("a")["status"], "starting");
    assert_eq!(daemon.request("GET", "/readyz", &[]).status, 503);
    daemon.get("/healthz");
    assert!(daemon.stop(rustix::process::Signal::TERM).success());
}

#[test]
fn ticks_that_a_slow_call_overruns_are_skipped_and_counted() {
    let machine =
        Machine::with_puppet("[sources.puppet]\ninterval = '20ms'\nconfig.fault = 'sleep-ms 70'");
    let daemon = machine.start();
    let cost = &daemon
        .wait_for_source("puppet", |source| source["cost"]["collections"].as_u64() > Some(4))["cost"];
    let calls = cost["collections"].as_u64().unwrap();
    let missed = cost["missed_ticks"].as_u64().unwrap();
    assert!(missed >= 3 * (calls - 1), "{cost}");
    assert!(
        cost["duration_seconds"].as_f64() >= Some(0.07) && cost["cpu_seconds"].as_f64() > Some(0.0)
    );
}

#[test]
fn a_finished_record_outlasts_failures_and_swaps_and_gives_way_to_a_live_one() {
    let (machine, daemon) = scripted("retain = '1h'");
    let steps = |metrics: &Exposition| metrics.get("job_steps_total", &[]);
    machine.write("script", json!({"records": [job("a", true, "7")]}).to_string());
    daemon.wait_for_metrics(|metrics| steps(metrics) == Some(7.0));

    machine.write("script", r#"{"fault": "trap"}"#);
    daemon.wait_for_status("puppet", "failed");
    assert_eq!(steps(&daemon.metrics()), Some(7.0));
    machine.write("script", "{}");
    machine.write("plugins.d/puppet.wasm", puppet("2"));
    daemon.wait_for_source("puppet", |source| source["plugin"]["version"] == "2");
    assert_eq!(steps(&daemon.metrics()), Some(7.0));

    machine.write("script", json!({"records": [job("a", false, "1")]}).to_string());
    daemon.wait_for_metrics(|metrics| steps(metrics) == Some(1.0));
    let records = daemon.records("puppet");
    let finished = records.iter().find(|record| record["finished"] == true).unwrap();
    assert_eq!(finished["metrics"]["job_steps_total"]["value"], 7);
    assert_eq!(daemon.source("puppet")["status"], "ok");
}

#[test]
fn finished_records_have_a_cap_of_their_own() {
    let (machine, daemon) = scripted("max-series = 3\nmax-finished-series = 4");
    let finish = |ids: &str| {
        let records: Vec<_> = ids.split(' ').map(|id| job(id, true, "1")).collect();
        machine.write("script", json!({"records": records}).to_string());
        daemon.wait_for_a_call("puppet");
        let metrics = daemon.metrics();
        metrics
            .select("job_steps_total", &[])
            .iter()
            .map(|(labels, _)| &*labels["job"])
            .collect::<String>()
    };
    assert_eq!(finish("a b c d"), "abcd");
    assert_eq!(finish("e f g h i"), "efgh");
    assert_contains(&daemon.source("puppet")["warnings"].to_string(), "raise max-finished-series");
}

#[test]
fn the_debug_log_tells_what_a_source_is_doing_and_nothing_of_its_libraries() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '20ms'\nconfig = { count = true, probes = [['read', '/x']] }
         [sources.program]\nconfig.print = 'depth 1'",
    );
    machine.write("plugins.d/program.wasm", &programs()[0]);
    let mut command = machine.command(["run", "--listen=127.0.0.1:0", "--log-level=debug"]);
    let daemon = Daemon(Server::start(&mut command));
    daemon.wait_until_ready();
    assert_eq!(daemon.post("puppet", r#"{"kind": "job"}"#).status, 204);
    daemon.wait_for_a_call("puppet");

    let log = daemon.log();
    let steps = ["loads ", "was ", "starts an instance", "collected ", "saved ", "took 1 events"];
    for step in steps.iter().chain(&["was loading, is running", "was refused /x"]) {
        assert_contains(&log, &format!("DEBUG {step}"));
    }
    for (_, line) in log.lines().filter_map(|line| line.split_once("DEBUG ")) {
        assert!(steps.iter().any(|step| line.starts_with(step)), "{line}");
    }
}

//! Misbehaving guests, and what carries on beside them.

use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn each_rogue_fails_alone_and_says_why_and_none_holds_up_a_stop() {
    let rogues = rogues();
    let healthy = "plugin = 'puppet'\ninterval = '50ms'\ntimeout = '1m'\nconfig.count = true";
    let machine = Machine::with_rogues(&rogues, "interval = '1s'\ntimeout = '2s'", healthy);
    let Some((mut daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    for rogue in &rogues {
        daemon.wait_for_source(rogue.name, |it| {
            it["status"] == rogue.status && it.to_string().contains(rogue.says)
        });
    }

    daemon.wait_for_a_call("healthy");
    let metrics = daemon.metrics();
    assert!(metrics.get("calls_total", &[("source", "healthy")]) > Some(1.0));
    assert_eq!(metrics.get("gaugebox_source_up", &[("source", "healthy")]), Some(1.0));
    assert_eq!(daemon.source("healthy")["cost"]["failures"], 0);
    assert!(daemon.source("flood")["dropped_log_lines"].as_u64() > Some(0));
    assert!(daemon.stop(Signal::TERM).success());
    assert!(!daemon.log().contains("panicked at host/"), "the host panicked");
}

#[test]
fn a_blocked_read_costs_only_its_path_and_one_thread_until_it_returns() {
    let probes = [("read", "$HERE/hung/a"), ("wasi-read", "$HERE/hung//a"), ("read", "$HERE/fine")];
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '10ms'\nallow.read = ['hung/*', 'fine']\nconfig.probes = {}",
        json!(probes)
    ));
    machine.write("fine", "fine");
    let Some((daemon, mount)) = machine.launch_with_hung_mount() else { return };
    let results = |metrics: &Exposition| {
        probes.map(|(operation, path)| {
            metrics.probe(operation, &machine.expand(path)).map(String::from)
        })
    };
    daemon.wait_for_source("puppet", |source| source["cost"]["collections"].as_u64() > Some(50));
    assert_eq!(results(&daemon.metrics()).map(Option::unwrap), ["timed-out", "failed", "fine"]);
    assert_eq!(blocked_threads(&daemon), 1);

    drop(mount);
    daemon.wait_for_metrics(|metrics| {
        results(metrics)[0].as_ref().unwrap().contains("not connected")
    });
    assert_eq!(blocked_threads(&daemon), 0);
}

#[test]
fn a_source_has_32_blocked_threads_at_most_and_they_hold_up_no_stop() {
    let machine = Machine::with_puppet(
        "defaults.interval = '10ms'
         [sources.puppet]\ntimeout = '2s'\nallow.read = ['hung/*', 'fine']
         [sources.other]\nplugin = 'puppet'\nconfig.count = true",
    );
    machine.write("fine", "fine");
    let Some((mut daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    // The instances come and go, and the source's count stays.
    for (paths, threads, result) in [(31, 31, "fine"), (40, 32, "timed-out")] {
        let probes = (0..paths).map(|n| ["read".into(), format!("$HERE/hung/{n}")]);
        let probes: Vec<[String; 2]> =
            probes.chain([["read".into(), "$HERE/fine".into()]]).collect();
        machine.configure(&format!(
            "defaults.interval = '10ms'
             [sources.puppet]\ntimeout = '2s'\nallow.read = ['hung/*', 'fine']\nconfig.probes = {}
             [sources.other]\nplugin = 'puppet'\nconfig.count = true",
            json!(probes)
        ));
        daemon.wait_for_metrics(|it| {
            it.probe("read", &machine.expand("$HERE/fine")) == Some(result)
                && blocked_threads(&daemon) == threads
        });
    }
    daemon.wait_for_a_call("puppet");
    assert_eq!(blocked_threads(&daemon), 32);
    assert_eq!(daemon.source("other")["status"], "ok");
    assert!(daemon.stop(Signal::TERM).success());
    assert!(!daemon.log().contains("did not end their last call"));
}

/// Those that wait in FUSE.
fn blocked_threads(daemon: &Daemon) -> usize {
    let threads = std::fs::read_dir(daemon.proc("task")).unwrap().flatten();
    let waits =
        threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("wchan")).ok());
    waits.filter(|function| function.contains("fuse")).count()
}

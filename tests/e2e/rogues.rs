//! Misbehaving guests, and what carries on beside them.

use rustix::process::Signal;
use serde_json::json;

use support::*;

#[test]
fn each_rogue_fails_alone_and_says_why_and_none_holds_up_a_stop() {
    let rogues = rogues();
    let healthy = "plugin = 'puppet'\ninterval = '50ms'\ntimeout = '1m'\nconfig.count = true";
    let machine = Machine::with_rogues(&rogues, "interval = '1s'\ntimeout = '2s'", healthy);
    let Some((mut daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    for rogue in &rogues {
        daemon.wait_for_source(rogue.name, |source| {
            source["status"] == rogue.status && source.to_string().contains(rogue.says)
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
fn a_blocked_read_costs_only_its_path_and_two_threads_until_it_returns() {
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
    // One is the read's, and the other has asked whether the whole mount hangs.
    assert_eq!(daemon.threads_in_fuse(), 2);

    drop(mount);
    daemon.wait_for_metrics(|metrics| {
        results(metrics)[0].as_ref().unwrap().contains("not connected")
    });
    assert_eq!(daemon.threads_in_fuse(), 0);
}

#[test]
fn more_paths_on_a_hung_mount_block_no_more_threads_and_those_hold_up_no_stop() {
    let machine = Machine::with_puppet(
        "defaults.interval = '10ms'
         [sources.puppet]\ntimeout = '2s'\nallow.read = ['hung/*', 'fine']
         [sources.other]\nplugin = 'puppet'\nconfig.count = true",
    );
    machine.write("fine", "fine");
    let Some((mut daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    // The instances come and go, and the source's count stays.
    for paths in [31, 400] {
        let probes = (0..paths).map(|n| ["read".into(), format!("$HERE/hung/{n}")]);
        let probes: Vec<[String; 2]> =
            probes.chain([["read".into(), "$HERE/fine".into()]]).collect();
        machine.configure(&format!(
            "defaults.interval = '10ms'
             [sources.puppet]\ntimeout = '2s'\nallow.read = ['hung/*', 'fine']\nconfig.probes = {}
             [sources.other]\nplugin = 'puppet'\nconfig.count = true",
            json!(probes)
        ));
        let last = machine.expand(&format!("$HERE/hung/{}", paths - 1));
        daemon.wait_for_metrics(|metrics| {
            metrics.probe("read", &last) == Some("timed-out")
                && metrics.probe("read", &machine.expand("$HERE/fine")) == Some("fine")
        });
    }
    let blocked = daemon.threads_in_fuse();
    daemon.wait_for_a_call("puppet");
    assert!((1..10).contains(&blocked), "{blocked}");
    assert_eq!(daemon.threads_in_fuse(), blocked);
    assert_eq!(daemon.source("other")["status"], "ok");
    assert!(daemon.stop(Signal::TERM).success());
    assert!(!daemon.log().contains("did not end their last call"));
}

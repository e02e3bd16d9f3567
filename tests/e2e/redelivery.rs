//! No event that got a 204 is lost or counted twice.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

use rustix::process::Signal;
use serde_json::json;

use support::*;

/// Each event has its own number, and the puppet reports their count and their sum.
pub fn event(number: u64) -> String {
    json!({"kind": "job", "fields": {"n": number}}).to_string()
}

pub fn wait_for_totals(daemon: &Daemon, count: usize, sum: u64) {
    let totals =
        |metrics: &Exposition| ["events_total", "events_sum"].map(|name| metrics.get(name, &[]));
    daemon.wait_for_metrics(|metrics| totals(metrics) == [Some(count as f64), Some(sum as f64)]);
}

/// Sets a flag when it is dropped, so that a failed test ends its threads.
pub struct Ending<'a>(pub &'a AtomicBool);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

/// Does `disturb` under a stream of events and of reads, and checks the totals.
fn assert_exact_under(daemon: &Daemon, may_refuse: bool, disturb: impl FnOnce()) {
    let is_over = AtomicBool::new(false);
    let next = AtomicU64::new(1);
    let send = || {
        let mut taken = Vec::new();
        while !is_over.load(SeqCst) {
            let first = next.fetch_add(2, SeqCst);
            match daemon.post("puppet", event(first) + &event(first + 1)).status {
                204 => taken.extend([first, first + 1]),
                status => assert!(status == 503 && may_refuse, "{status}"),
            }
        }
        taken
    };
    let read = || {
        let mut served = 0.0;
        while !is_over.load(SeqCst) {
            let now = daemon.metrics().get("events_total", &[]).unwrap_or(served);
            assert!(now >= served, "the counter went back from {served} to {now}");
            served = now;
        }
    };
    let taken = thread::scope(|scope| {
        let senders = [scope.spawn(send), scope.spawn(send)];
        let ending = Ending(&is_over);
        scope.spawn(read);
        disturb();
        drop(ending);
        senders.map(|sender| sender.join().unwrap()).concat()
    });
    assert!(taken.len() > 100);
    wait_for_totals(daemon, taken.len(), taken.iter().sum());
    assert_eq!(daemon.source("puppet")["events"]["lost"], 0);
}

#[test]
fn a_hundred_swaps_under_a_stream_of_events() {
    // With no tick to commit them, each swap must.
    let config =
        |interval| format!("[sources.puppet]\ninterval = '{interval}'\nconfig.count = true");
    let machine = Machine::with_puppet(&config("1h"));
    let daemon = machine.start();
    let versions = ["2", "traps", "1"].map(|version| (version, puppet(version)));
    assert_exact_under(&daemon, false, || {
        // A third of these fail at their first call, and are rolled back.
        for (version, wasm) in versions.iter().cycle().take(150) {
            machine.write("plugins.d/puppet.wasm", wasm);
            daemon.signal(Signal::HUP);
            match *version {
                "traps" => daemon.wait_for_status("puppet", "degraded"),
                _ => daemon
                    .wait_for_source("puppet", |source| source["plugin"]["version"] == *version),
            };
        }
        machine.configure(&config("20ms"));
    });
    assert!(daemon.log().matches("swapped").count() >= 100);
}

#[test]
fn a_hundred_traps_under_a_stream_of_events() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '20ms'\nallow.read = ['script']\nconfig.follow = '$HERE/script'",
    );
    machine.write("script", r#"{"count": true}"#);
    let daemon = machine.start();
    assert_exact_under(&daemon, true, || {
        for round in 0..50 {
            // One in `on-events`, after half a batch, and at least one in `get-metrics`, after a
            // save.
            assert_eq!(daemon.post("puppet", event(round) + r#"{"kind": "trap"}"#).status, 503);
            daemon.wait_for_a_call("puppet");
            machine.write("script", r#"{"count": true, "fault": "trap"}"#);
            daemon.wait_for_status("puppet", "failed");
            machine.write("script", r#"{"count": true}"#);
            daemon.wait_for_status("puppet", "ok");
        }
    });
    assert!(
        daemon.metrics().get("gaugebox_source_failures_total", &[("reason", "trap")])
            >= Some(100.0)
    );
}

/// A daemon whose puppet has taken the events 1 and 2, and trapped before they were committed. Its
/// next instance is an hour away, and traps too unless the script is mended.
fn trapped_with_two_events() -> (Machine, Daemon) {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '1h'\nallow.read = ['script']\nconfig.follow = '$HERE/script'",
    );
    machine.write("script", r#"{"count": true}"#);
    let daemon = machine.start();
    machine.write("script", r#"{"fault": "trap"}"#);
    for (body, status) in [(&*event(1), 204), (&event(2), 204), (r#"{"kind": "exit"}"#, 503)] {
        assert_eq!(daemon.post("puppet", body).status, status);
    }
    daemon.wait_for_status("puppet", "failed");
    (machine, daemon)
}

#[test]
fn a_stop_commits_what_a_trapped_instance_had_taken() {
    let (machine, mut daemon) = trapped_with_two_events();
    machine.write("script", r#"{"count": true}"#);
    assert!(daemon.stop(Signal::TERM).success());
    wait_for_totals(&machine.start(), 2, 3);
}

#[test]
fn a_mended_plugin_gets_what_a_broken_one_took_and_one_that_refuses_it_is_noted() {
    let (machine, daemon) = trapped_with_two_events();
    machine.remove("plugins.d/puppet.wasm");
    daemon.wait_for_source("puppet", |source| source["plugin"]["version"].is_null());
    // The script stays broken, or the old version's last call could read it and count the events.
    machine.configure("sources.puppet.config.count = true");
    daemon.wait_for_log("reloaded the config");
    machine.write("plugins.d/puppet.wasm", puppet("refuses"));
    let source = daemon.wait_for_source("puppet", |source| source["events"]["lost"] == 2);
    assert_contains(
        &source["recent_failures"].to_string(),
        "lost 2 events, as a new instance refused them",
    );

    let machine = Machine::with_puppet("sources.puppet.config.fault = 'error'");
    let daemon = machine.start();
    assert_eq!(daemon.post("puppet", event(7)).status, 204);
    machine.remove("plugins.d/puppet.wasm");
    daemon.wait_for_source("puppet", |source| {
        source["error"].to_string().contains("there is no plugin")
    });
    machine.configure("sources.puppet.config.count = true");
    daemon.wait_for_log("reloaded the config");
    machine.write("plugins.d/puppet.wasm", puppet("2"));
    wait_for_totals(&daemon, 1, 7);
}

/// A daemon whose puppet takes events, but commits none until its script is changed.
fn failing() -> (Machine, Daemon) {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '10ms'\nallow.read = ['script']\nconfig.follow = '$HERE/script'",
    );
    machine.write("script", r#"{"fault": "error"}"#);
    let daemon = machine.start();
    (machine, daemon)
}

#[test]
fn a_batch_that_always_crashes_the_plugin_is_dropped_alone() {
    let (machine, daemon) = failing();
    let poison =
        json!({"kind": "job", "labels": {"later": "trap"}, "fields": {"n": 1000}}).to_string();
    for number in 1..=20 {
        let body = if number == 13 { poison.clone() } else { event(number) };
        assert_eq!(daemon.post("puppet", body).status, 204);
    }
    machine.write("script", r#"{"count": true}"#);
    wait_for_totals(&daemon, 19, 210 - 13);
    assert_eq!(daemon.metrics().get("gaugebox_source_events_lost_total", &[]), Some(1.0));
    daemon.wait_for_log("lost 1 events, as the plugin fails whenever it is given them");
}

#[test]
fn a_stop_whose_last_call_traps_leaves_the_search_to_the_next_start() {
    let machine = Machine::with_puppet("[sources.puppet]\ninterval = '1h'\nconfig.count = true");
    let mut daemon = machine.start();
    let poison = json!({"kind": "job", "labels": {"later": "trap"}}).to_string();
    for body in [event(1), event(2), poison, event(4)] {
        assert_eq!(daemon.post("puppet", body).status, 204);
    }
    assert!(daemon.stop(Signal::TERM).success());
    let daemon = machine.start();
    wait_for_totals(&daemon, 3, 7);
    daemon.wait_for_log("lost 1 events");
}

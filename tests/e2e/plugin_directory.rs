//! Adding, swapping and removing plugins while the daemon runs.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;

use support::*;

const MAIL: &str = "plugins.d/mail.wasm";

fn wait_for_version(daemon: &Daemon, source: &str, version: &str) {
    daemon.wait_for_metrics(|metrics| {
        metrics.get("puppet_info", &[("source", source), ("version", version)]).is_some()
    });
}

#[test]
fn a_plugin_is_dropped_in_swapped_and_removed_under_a_stream_of_reads() {
    // A dropped-in file could not serve `puppet_info` if a configured source did.
    let machine = Machine::with_puppet(
        "defaults.interval = '50ms'\n[sources.node-utilization]\n[sources.steady]\n\
         plugin = 'puppet'\nconfig.count = true\nexclude = ['puppet_info']",
    );
    let daemon = machine.start();
    let is_done = AtomicBool::new(false);
    let versions_read = Mutex::new(Vec::new());
    let read_until_done = || {
        let mut calls = 0.0;
        while !is_done.load(SeqCst) {
            let metrics = daemon.metrics();
            assert!(metrics.get("node_load1", &[]).is_some());
            let calls_now = metrics.get("instance_calls", &[("source", "steady")]).unwrap();
            assert!(
                calls_now >= std::mem::replace(&mut calls, calls_now),
                "the steady source was restarted"
            );
            assert!(!daemon.records("steady").is_empty());
            daemon.get("/readyz");
            let mail = metrics.select("puppet_info", &[("source", "mail")]);
            let mut versions = versions_read.lock();
            versions
                .push(mail.first().map_or("none".into(), |(labels, _)| labels["version"].clone()));
            versions.dedup();
        }
    };
    let wait_until_read = |expected: &str| {
        wait_for(|| {
            let read = versions_read.lock().join(" ");
            (read == expected).then_some(()).ok_or(read)
        });
    };

    std::thread::scope(|scope| {
        scope.spawn(read_until_done);
        let operator = scope.spawn(|| {
            let [first, second, third] = ["1", "2", "3"].map(puppet);
            wait_until_read("none");
            machine.write(MAIL, first);
            wait_until_read("none 1");
            machine.write(MAIL, second);
            wait_until_read("none 1 2");
            machine.remove(MAIL);
            fs::write(machine.path(MAIL), third).unwrap();
            wait_until_read("none 1 2 3");
            machine.remove(MAIL);
            wait_until_read("none 1 2 3 none");
        });
        let operated = operator.join();
        is_done.store(true, SeqCst);
        operated.unwrap();
    });
    assert!(daemon.source("mail").is_null());
    assert_eq!(daemon.source("steady")["cost"]["failures"], 0);
}

#[test]
fn a_file_that_is_no_plugin_is_a_failed_source_that_says_what_was_expected() {
    let machine = Machine::new("");
    let cases = [
        ("text", b"#!/bin/sh".to_vec(), "is not WebAssembly"),
        ("empty", Vec::new(), "is empty"),
        ("module", wat::parse_str("(module)").unwrap(), "exports nothing"),
    ];
    for (name, bytes, _) in &cases {
        machine.write(format!("plugins.d/{name}.wasm"), bytes);
    }
    let daemon = machine.start();
    for (name, _, why) in cases {
        let error = daemon.wait_for_status(name, "failed")["error"].to_string();
        assert_contains(&error, why);
        assert_contains(&error, "exports gaugebox:metrics/source@1.0.0");
    }
}

#[test]
fn odd_entries_in_the_directory_fail_alone_or_are_passed_over() {
    let machine = Machine::with_puppet("");
    for name in [".hidden.wasm", "notes.txt", "Bad Name.wasm", "folder.wasm/file"] {
        machine.write(format!("plugins.d/{name}"), "");
    }
    rustix::fs::mkfifoat(rustix::fs::CWD, machine.path("plugins.d/pipe.wasm"), 0o600.into())
        .unwrap();
    machine.link("nowhere", "plugins.d/dangling.wasm");

    let daemon = machine.start();
    let sources = daemon.get("/v1/sources").json();
    let failed =
        sources["sources"].as_array().unwrap().iter().filter(|source| source["status"] == "failed");
    assert_eq!(
        failed.map(|source| &source["name"]).collect::<Vec<_>>(),
        ["Bad Name", "folder", "pipe"]
    );
    for (name, why) in [("Bad%20Name", "rename"), ("pipe", "not a regular file")] {
        assert_contains(&daemon.source(name)["error"].to_string(), why);
    }
    assert_eq!(daemon.source("puppet")["status"], "ok");
}

#[test]
fn a_directory_that_appears_and_is_swapped_by_a_link_is_followed() {
    let machine = Machine::new("[sources.mail]");
    let daemon = machine.start();
    assert_contains(&daemon.source("mail")["error"].to_string(), "put mail.wasm in");

    // As Kubernetes updates a ConfigMap.
    for version in ["1", "2"] {
        machine.write(format!("plugins.d/..{version}/mail.wasm"), puppet(version));
        machine.link(format!("..{version}"), "plugins.d/..data");
        if version == "1" {
            machine.link("..data/mail.wasm", MAIL);
        }
        wait_for_version(&daemon, "mail", version);
    }
    machine.remove("plugins.d");
    daemon.wait_for_status("mail", "failed");
    assert!(daemon.metrics().lines("puppet_info").is_empty());
}

#[test]
fn a_file_named_as_a_builtin_replaces_it_without_its_grants_unless_it_is_broken() {
    const FILE: &str = "plugins.d/node-utilization.wasm";
    let machine = Machine::new("[sources.node-utilization]\ninterval = '20ms'");
    let daemon = machine.start();
    machine.write(FILE, "broken");
    daemon.wait_for_source("node-utilization", |source| {
        source["warnings"].to_string().contains("is not WebAssembly")
    });
    daemon.wait_for_a_call("node-utilization");
    assert!(daemon.metrics().get("node_load1", &[]).is_some());

    machine.write(FILE, puppet("1"));
    wait_for_version(&daemon, "node-utilization", "1");
    assert_eq!(daemon.source("node-utilization")["grants"]["read"], serde_json::json!([]));
    machine.remove(FILE);
    daemon.wait_for_metrics(|metrics| metrics.get("node_load1", &[]).is_some());
}

//! What was built against the 1.0.0 WIT, or stored by a release, goes on working as it is.

use rustix::process::Signal;

use support::*;

/// It imports all of the `host` interface and much of WASI, and exports `source` and `events`.
const FROZEN: &[u8] = include_bytes!("../frozen/puppet-1.0.0.wasm");

#[test]
fn the_frozen_plugin_has_not_been_rebuilt() {
    assert_eq!(sha256(FROZEN), "089b78f97d8b7b93cb27931ef6810d08ab57e41dfb1b0ac17c6bdfb505ca233d");
}

#[test]
fn the_frozen_plugin_uses_every_part_of_the_interface() {
    let machine = Machine::bare();
    let web = Origin::http();
    let peer = Origin::tcp();
    machine.write("plugins.d/puppet.wasm", FROZEN);
    machine.write("files/a", "text");
    let usage = rustix::fs::statvfs(machine.path("files")).unwrap();
    let settings = format!(
        "interval = '1h'\nallow.read = ['files/*']\nallow.http = ['http://{}']\nallow.tcp = ['{}']
         config.count = true\nconfig.help = [['h', 'Help.']]\nconfig.warnings = ['careful']
         config.records = [{{ finished = true, labels = [['a', 'b']], metrics = [
             ['untyped', 'u', '2'], ['histogram', 'h', '4 1.5 0.5 3'], ['summary', 's', '4 9 0.5 2'],
         ] }}]",
        web.address, peer.address
    );
    let mut daemon = machine.assert_probes(
        "",
        &settings,
        &[
            ("read", "$HERE/files/a", "text"),
            ("read", "$HERE/files/b", "not-found"),
            ("read", "$HERE/other", "denied"),
            ("stat", "$HERE/files/a", "4 bytes"),
            ("list", "$HERE/files", "[a]"),
            ("disk", "$HERE/files", &(usage.f_blocks * usage.f_frsize).to_string()),
            ("page-size", "-", &rustix::param::page_size().to_string()),
            ("fetch", &format!("GET http://{}/|Accept: text/plain", web.address), "200 hello"),
            ("wasi-read", "$HERE/files/a", "text"),
            ("wasi-list", "$HERE/files", "[a]"),
            ("wasi-connect", &peer.address, "pong"),
        ],
    );
    let text = daemon.metrics().text;
    for line in [
        "# HELP h Help.",
        r#"h_bucket{a="b",le="0.5"} 3"#,
        r#"s{a="b",quantile="0.5"} 2"#,
        r#"u{a="b"} 2"#,
    ] {
        assert_contains(&text, line);
    }
    assert_eq!(daemon.source("puppet")["warnings"][0], "careful");

    assert_eq!(
        daemon.post("puppet", r#"{"kind": "a", "labels": {"b": "c"}, "fields": {"d": 7}}"#).status,
        204
    );
    assert!(daemon.stop(Signal::TERM).success());
    assert_eq!(machine.start().metrics().get("events_sum", &[]), Some(7.0));
}

#[test]
fn the_frozen_core_module_is_still_made_a_component() {
    let machine =
        Machine::new("[sources.logcount]\nallow.read = ['log']\nconfig.path = '$HERE/log'");
    machine.write("plugins.d/logcount.wasm", include_bytes!("../frozen/logcount-c-1.0.0.wasm"));
    machine.write("log", "ERROR\n");
    assert_eq!(machine.once(&[]).get("logcount_matches_total", &[]), Some(1.0));
}

/// Starts on one of the frozen copies of `DATA-DIR/state`, which must give no warning.
fn start_on_frozen_state(directory: &str, config: &str) -> Exposition {
    let machine = Machine::with_puppet(config);
    let files = std::fs::read_dir(repository().join("tests/frozen").join(directory)).unwrap();
    for file in files.flatten() {
        let path = format!("data/gaugebox/state/{}", file.file_name().display());
        machine.write(path, std::fs::read(file.path()).unwrap());
    }
    let metrics = machine.start().metrics();
    assert!(metrics.select("gaugebox_source_warnings", &[]).iter().all(|(_, count)| *count == 0.0));
    metrics
}

#[test]
fn state_that_0_1_0_stored_opens_whole() {
    let config = "[sources.fs-perf]\n[sources.cluster-rate]\n[sources.localization]
                  [sources.puppet]\nconfig.count = true";
    let metrics = start_on_frozen_state("state-0.1.0", config);
    for (name, value) in [
        ("events_total", 1.0),
        ("events_sum", 7.0),
        ("yarn_scheduler_op_duration_seconds_sum", 0.004),
        ("yarn_containers_assigned_total", 3.0),
        ("yarn_localization_seconds_total", 0.25),
    ] {
        assert_eq!(metrics.get(name, &[]), Some(value), "{name}");
    }
}

/// Its state counts one event, and its log holds two more. The finished record is dated 2100, so
/// that it has not expired.
#[test]
fn state_events_and_finished_records_that_0_2_0_stored_open_whole() {
    let config = "[sources.puppet]\nconfig.count = true";
    let metrics = start_on_frozen_state("state-0.2.0", config);
    assert_eq!(metrics.get("events_total", &[]), Some(3.0));
    assert_eq!(metrics.get("events_sum", &[]), Some(7.0));
    for line in [
        "# HELP h Help.",
        r#"c{a="b"} 1"#,
        r#"g{a="b"} -1"#,
        r#"u{a="b"} 2"#,
        r#"h_bucket{a="b",le="0.5"} 3"#,
        r#"s{a="b",quantile="0.5"} 2"#,
    ] {
        assert_contains(&metrics.text, line);
    }
}

#[test]
fn the_frozen_recording_replays() {
    let machine = Machine::new("");
    machine.write("puppet.wasm", FROZEN);
    machine.write("recording.json", include_bytes!("../frozen/recording-1.json"));
    let metrics = machine.once(&["--replay=recording.json"]);
    for (operation, target, expected) in [
        ("read", "/files/a", "text é\n"),
        ("size", "/files/b", "2"),
        ("read", "/files/c", "not-found"),
        ("read", "/other", "denied"),
        ("stat", "/files/a", "8 bytes"),
        ("list", "/files", "[a b]"),
        ("disk", "/files", "270553174016"),
        ("page-size", "-", "4096"),
        ("fetch-headers", "GET http://127.0.0.1:18161/", "200 content-length: 5; "),
    ] {
        assert_eq!(metrics.probe(operation, target), Some(expected), "{operation} {target}");
    }
    assert_eq!(metrics.select("probe", &[("rack", "r7")]).len(), 10);
    assert_eq!(metrics.lines("puppet_"), [""; 0]);
}

//! What an operator is told of a refused access, and what comes of following that advice.

use std::fs::{self, File};

use serde_json::{Value, json};

use support::*;

/// The file and the table that a command's output offers.
fn offered(output: &str) -> (String, String) {
    assert_eq!(output.matches("[sources.").count(), 1, "{output}");
    let (_, offer) = output.split_once("add this to ").unwrap_or_else(|| panic!("{output}"));
    let (file, rest) = offer.split_once('\n').unwrap();
    let lines = rest.lines().map_while(|line| line.strip_prefix(&" ".repeat(13)));
    (file.into(), lines.map(|line| format!("{line}\n")).collect())
}

fn paste(machine: &Machine, (file, table): &(String, String)) {
    machine.write(file, fs::read_to_string(file).unwrap_or_default() + table);
}

fn reasons(daemon: &Daemon) -> Vec<String> {
    let describe = |refused: &Value| {
        format!("{}: {}", refused["target"].as_str().unwrap(), refused["reason"].as_str().unwrap())
    };
    daemon.source("puppet")["refused"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn one_pasted_table_allows_every_kind_of_access_and_the_refusals_clear() {
    let web = Origin::http();
    let peer = Origin::tcp();
    let named_peer = Origin::tcp();
    let cases = [
        ("read", "$HERE/files/granted".into(), "text"),
        ("read", "$HERE/files/one".into(), "text"),
        ("wasi-read", "$HERE/files/\"two\" [\u{85}]".into(), "text"),
        ("list", "$HERE/plugins.d".into(), "[puppet.wasm]"),
        ("disk", "/proc".into(), "0"),
        ("fetch", format!("GET http://{}/a", web.address), "200 hello"),
        ("fetch", format!("PUT http://{}/b", web.address), "200 hello"),
        ("wasi-connect", peer.address.clone(), "pong"),
        ("wasi-connect", format!("localhost:{}", named_peer.port()), "pong"),
    ];
    let probes: Vec<_> =
        cases.iter().map(|(operation, target, _)| json!([operation, target])).collect();
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '50ms'\nallow.read = []\nconfig.probes = {}",
        json!(probes)
    ));
    machine.write("conf.d/site.toml", "[sources.puppet]\nallow.read = ['files/granted']\n");
    for name in ["granted", "one", "\"two\" [\u{85}]"] {
        machine.write(format!("files/{name}"), "text");
    }
    let daemon = machine.start();
    let offer = offered(&machine.run(&["once"]).stdout);
    assert_eq!(offered(&machine.run(&["status", "--listen", &daemon.address]).stdout), offer);
    assert_eq!(daemon.source("puppet")["to_allow"], json!({"file": offer.0, "table": offer.1}));

    paste(&machine, &offer);
    daemon.wait_for_metrics(|metrics| {
        cases.iter().all(|(operation, target, result)| {
            metrics.probe(operation, &machine.expand(target)) == Some(result)
        })
    });
    assert_eq!(reasons(&daemon), [""; 0]);
    assert_eq!(daemon.source("puppet")["to_allow"], Value::Null);
}

#[test]
fn a_refusal_clears_with_a_wider_grant_or_a_higher_limit() {
    let machine = Machine::with_puppet("");
    machine.write("files/a", "x".repeat(2000));
    let configure = |settings: &str| {
        let probes = json!([["size", "$HERE/files/a"]]);
        machine.configure(&format!("[sources.puppet]\nconfig.probes = {probes}\n{settings}"));
    };
    configure("max-read-size = '1KiB'");
    let daemon = machine.start();
    for (settings, result, refusals) in [
        ("max-read-size = '1KiB'", "denied", 1),
        ("max-read-size = '4KiB'\nallow.read = ['files/*']", "2000", 0),
        ("max-read-size = '1KiB'\nallow.read = ['files/*']", "too-large", 1),
        ("max-read-size = '2KiB'\nallow.read = ['files/*']", "2000", 0),
    ] {
        configure(settings);
        let path = machine.expand("$HERE/files/a");
        daemon.wait_for_metrics(|metrics| metrics.probe("size", &path) == Some(result));
        assert_eq!(reasons(&daemon).len(), refusals, "{settings}: {:?}", reasons(&daemon));
    }
}

#[test]
fn a_pasted_table_keeps_a_built_ins_grants_as_they_are_written_time_after_time() {
    let machine = Machine::new("sources.textfile.config.directory = '$HERE/prom'");
    for name in ["one", "two"] {
        machine.write(format!("elsewhere/{name}"), format!("{name} 1\n"));
        machine.link(format!("../elsewhere/{name}"), &format!("prom/{name}.prom"));
        paste(&machine, &offered(&machine.run(&["once"]).stdout));
        assert_eq!(machine.once(&[]).get(name, &[]), Some(1.0));
    }
    machine.write("moved/three.prom", "three 1\n");
    machine.configure("sources.textfile.config.directory = '$HERE/moved'");
    assert_eq!(machine.once(&[]).get("three", &[]), Some(1.0));
}

#[test]
fn without_a_config_the_table_starts_one_and_leaves_out_what_no_grant_can_name() {
    let machine = Machine::with_puppet("");
    machine.remove("gaugebox.toml");
    machine.write("plugins.d/logcount.wasm", guest("logcount"));
    let offer = offered(&machine.run(&["once", "logcount"]).stdout);
    assert_eq!(offer.0, machine.expand("$HERE/gaugebox.toml"));

    let probes = json!([["wasi-connect", "127.0.0.1:0"], ["read", "/a"]]);
    machine.configure(&format!("sources.puppet.config.probes = {probes}"));
    let (_, table) = offered(&machine.run(&["once", "puppet"]).stdout);
    assert_eq!(table, "[sources.puppet]\nallow.read = [\"/a\"]\n");
}

#[test]
fn what_is_too_large_is_told_with_its_size_and_the_limit_that_applied() {
    let web = Origin::http();
    let machine = Machine::with_puppet("");
    for (name, mib) in [("one", 1), ("five", 5), ("twenty", 20)] {
        File::create(machine.path(name)).unwrap().set_len(mib << 20).unwrap();
    }
    let reply = format!("GET http://{}/bytes?5242880", web.address);
    let grants = format!("allow.read = ['*']\nallow.http = ['http://{}']", web.address);
    let reasons_for = |limits: &str, probes: &[(&str, &str)]| {
        let cases: Vec<_> =
            probes.iter().map(|&(operation, target)| (operation, target, "too-large")).collect();
        let settings = format!("timeout = '1m'\n{limits}\n{grants}");
        reasons(&machine.assert_probes("", &settings, &cases))
    };

    let probes = [
        ("size", "$HERE/five"),
        ("size", "$HERE/twenty"),
        ("size 5", "$HERE/one"),
        ("fetch-size", &reply),
    ];
    let half = "the 4.0 MiB that is half of `memory`; if it should be, raise";
    let expected = [
        format!("$HERE/five: it is 5.0 MiB, over {half} `memory`"),
        format!(
            "$HERE/twenty: it is 20.0 MiB, over the 16.0 MiB that is `max-read-size` and {half} \
             `max-read-size` and `memory`"
        ),
        format!("a batch of reads: it is over {half} `memory`"),
        format!(
            "the reply to GET http://{}/bytes: it is 5.0 MiB, over {half} `memory`",
            web.address
        ),
    ];
    assert_eq!(reasons_for("memory = '8MiB'", &probes), expected.map(|line| machine.expand(&line)));

    let batch = reasons_for("max-read-size = '1MiB'", &[("size 5", "$HERE/one")]);
    assert_contains(&batch[0], "over the 4.0 MiB that is four times `max-read-size`");

    machine
        .configure("[sources.puppet]\nmax-state-size = '1KiB'\nconfig.fault = 'save-bytes 1025'");
    let said = machine.run(&["once"]).stdout;
    assert_contains(&said, "it has 1025 bytes, just over the 1.0 KiB that is `max-state-size`");
}

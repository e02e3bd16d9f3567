//! The collectors beyond the core, series for series beside a real node_exporter.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use support::*;

fn machine() -> Machine {
    let collectors = serde_json::json!(FURTHER_COLLECTORS);
    Machine::new(&format!(
        "[sources.node-utilization]\ninterval = '50ms'\nconfig.collectors = {collectors}"
    ))
}

/// With `server.tree` laid out in `root`.
pub fn made_up_server() -> Machine {
    let machine = machine();
    let description = include_str!("server.tree").replace("\\\n  ", "");
    let lines: Vec<&str> = description.lines().filter(|line| !line.starts_with('#')).collect();
    for entry in lines.chunk_by(|_, next| next.is_empty() || next.starts_with(' ')) {
        let path = format!("root/{}", entry[0]);
        let body: Vec<&str> = entry[1..].iter().map(|line| line.get(2..).unwrap_or("")).collect();
        if let Some((path, target)) = path.split_once(" -> ") {
            machine.link(target, path);
        } else if path.ends_with('/') {
            for file in body.iter().flat_map(|line| line.split_terminator(" | ")) {
                let (name, text) = file.split_once('=').unwrap();
                machine.write(format!("{path}{name}"), format!("{text}\n"));
            }
        } else {
            machine.write(path, format!("{}\n", body.join("\n").trim_end()));
        }
    }
    machine
}

/// The values of the series about the machine, by type, name and labels.
fn node_series(all: &Exposition) -> BTreeMap<String, f64> {
    let is_about_the_machine = |name: &str| {
        name.starts_with("node_")
            && !name.starts_with("node_scrape_")
            && name != "node_exporter_build_info"
    };
    let series = all.series.iter().filter(|((name, _), _)| is_about_the_machine(name));
    series
        .map(|((name, labels), value)| (format!("{} {name} {labels:?}", all.types[name]), *value))
        .collect()
}

/// What is not in both, or has two values.
fn differences(ours: &Exposition, theirs: &Exposition, is_live: fn(&str) -> bool) -> Vec<String> {
    let ours = node_series(ours);
    let theirs = node_series(theirs);
    let all = ours.keys().chain(theirs.keys().filter(|series| !ours.contains_key(*series)));
    all.filter_map(|series| match (ours.get(series), theirs.get(series)) {
        (Some(ours), Some(theirs)) if ours == theirs || is_live(series) => None,
        (ours, theirs) => Some(format!("{series}: {ours:?} here, {theirs:?} in node_exporter")),
    })
    .collect()
}

#[test]
fn a_made_up_server_gives_the_same_series_and_values() {
    let Some(program) = tool("prometheus-node-exporter") else { return };
    let machine = made_up_server();
    let peer = node_exporter(&program, &FURTHER_COLLECTORS, &machine.path("root"));
    let theirs = Exposition::parse(peer.get("/metrics").text());
    for collector in FURTHER_COLLECTORS {
        let success = theirs.get("node_scrape_collector_success", &[("collector", collector)]);
        assert_eq!(success, Some(1.0), "{collector}");
    }
    let ours = machine.once(&["--root=root"]);
    assert_eq!(differences(&ours, &theirs, |_| false).join("\n"), "");
    assert!(node_series(&ours).len() > 300);
}

#[test]
fn this_machine_gives_the_same_series_and_settings() {
    let Some(program) = tool("prometheus-node-exporter") else { return };
    let peer = node_exporter(&program, &FURTHER_COLLECTORS, Path::new("/"));
    let machine = machine();
    let is_live = |series: &str| {
        let settings = ["node_network_", "node_bonding_", "_limit ", "_maximum ", "_pool_size_"];
        !settings.iter().any(|setting| series.contains(setting))
    };
    // An interface can come, go or change between the two readings.
    wait_for(|| {
        let theirs = Exposition::parse(peer.get("/metrics").text());
        let ours = machine.once(&[]);
        assert!(node_series(&ours).len() > 50);
        let differences = differences(&ours, &theirs, is_live);
        if differences.is_empty() { Ok(()) } else { Err(differences.join("\n")) }
    });
}

#[test]
fn the_default_grants_follow_a_servers_links_and_its_changes() {
    let machine = made_up_server();
    let run = ["run", "--listen=127.0.0.1:0", "--root=root"];
    let daemon = Daemon(Server::start(&mut machine.command(run)));
    daemon.wait_until_ready();

    machine.write("root/sys/class/net/eno2/speed", "10000\n");
    machine.write("root/sys/class/net/eno2/operstate", "up\n");
    let chips = machine.path("root/sys/class/hwmon");
    fs::rename(chips.join("hwmon1"), chips.join("hwmon11")).unwrap();
    machine.write("root/sys/class/hwmon/hwmon11/temp1_input", "50000\n");
    daemon.wait_for_metrics(|metrics| {
        metrics.get("node_network_speed_bytes", &[("device", "eno2")]) == Some(1.25e9)
            && metrics.get("node_hwmon_temp_celsius", &[("chip", "platform_coretemp_1")])
                == Some(50.0)
    });
    assert_eq!(daemon.source("node-utilization")["refused"], serde_json::json!([]));
}

#[test]
fn a_recording_says_that_it_lacks_the_links_that_name_the_chips() {
    let ran =
        made_up_server().run(&["once", "node-utilization", "--root=root", "--record=case.json"]);
    assert!(ran.stderr.contains("through WASI"), "{}", ran.stderr);
}

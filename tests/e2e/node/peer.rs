//! The collectors, series for series beside a real node_exporter.

use std::collections::BTreeMap;
use std::fs;
use std::net::{TcpListener, UdpSocket};
use std::path::Path;

use support::*;

use super::changes::{Change, SINCE_1_5, matches};

/// The core collectors that the made-up server has files for, and those that run on request.
const ALSO_IN_THE_TREE: [&str; 4] = ["cpu", "diskstats", "processes", "interrupts"];

fn machine(collectors: &[&str]) -> Machine {
    let collectors = serde_json::json!(collectors);
    Machine::new(&format!(
        "[sources.node-utilization]\ninterval = '50ms'\nconfig.collectors = {collectors}"
    ))
}

fn made_up_collectors() -> Vec<&'static str> {
    [&FURTHER_COLLECTORS[..], &ALSO_IN_THE_TREE].concat()
}

/// With `server.tree` and `devices.tree` laid out in `root`.
pub fn made_up_server() -> Machine {
    let machine = machine(&made_up_collectors());
    let trees = [include_str!("server.tree"), include_str!("devices.tree")];
    let description = trees.concat().replace("\\\n  ", "");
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

/// The type and value of each series about the machine, without the labels that 1.5 lacks.
fn node_series(all: &Exposition) -> BTreeMap<String, (&str, f64)> {
    let is_about_the_machine = |name: &str| {
        let others = ["node_scrape_", "node_exporter_"];
        name.starts_with("node_") && !others.iter().any(|start| name.starts_with(start))
    };
    let text = |name: &str, labels: &Labels| {
        let is_new = |label: &str| {
            SINCE_1_5.iter().any(
                |change| matches!(*change, Change::Label(of, new) if (of, new) == (name, label)),
            )
        };
        let old = labels.iter().filter(|(label, _)| !is_new(label));
        let pairs: Vec<_> = old.map(|(label, value)| format!("{label}={value:?}")).collect();
        format!("{name}{{{}}}", pairs.join(","))
    };
    let series = all.series.iter().filter(|((name, _), _)| is_about_the_machine(name));
    series
        .map(|((name, labels), value)| (text(name, labels), (&*all.types[name], *value)))
        .collect()
}

/// What is not in both, or has two types or values, and is no listed change.
fn differences(ours: &Exposition, theirs: &Exposition, is_live: fn(&str) -> bool) -> String {
    let ours = node_series(ours);
    let theirs = node_series(theirs);
    let all = ours.keys().chain(theirs.keys().filter(|series| !ours.contains_key(*series)));
    let difference = |series: &String| {
        let pair = (ours.get(series), theirs.get(series));
        let is_listed = SINCE_1_5.iter().any(|change| match (change, pair) {
            (Change::Series(pattern), (Some(_), None))
            | (Change::Value(pattern), (Some(_), Some(_))) => matches(pattern, series),
            _ => false,
        });
        let is_alike = match pair {
            (Some(ours), Some(theirs)) => ours == theirs || (ours.0 == theirs.0 && is_live(series)),
            // For a line of NFS's that the kernel lacks, node_exporter gives zeros.
            (None, Some((_, 0.0))) => series.starts_with("node_nfs"),
            _ => false,
        };
        let (ours, theirs) = pair;
        (!is_alike && !is_listed)
            .then(|| format!("{series}: {ours:?} here, {theirs:?} in node_exporter\n"))
    };
    all.filter_map(difference).collect()
}

#[test]
fn a_made_up_server_gives_the_same_series_and_values() {
    let Some(program) = tool("prometheus-node-exporter") else { return };
    let machine = made_up_server();
    let peer = node_exporter(&program, &made_up_collectors(), &machine.path("root"));
    let theirs = Exposition::parse(peer.get("/metrics").text());
    for collector in made_up_collectors() {
        let success = theirs.get("node_scrape_collector_success", &[("collector", collector)]);
        assert_eq!(success, Some(1.0), "{collector}: {}", peer.log());
    }
    let ours = machine.once(&["--root=root"]);
    // No tree can stand in for the clock.
    let differences = differences(&ours, &theirs, |series| series.starts_with("node_timex_"));
    assert!(differences.is_empty(), "{differences}");
    assert!(node_series(&ours).len() > 800);
}

/// Debian's node_exporter cannot vouch for these. `later.prom` has the values that 1.12.1 gives.
#[test]
fn the_made_up_server_has_what_later_releases_add() {
    let machine = made_up_server();
    machine.append("root/proc/1/net/rpc/nfsd", "wdeleg_getattr 12\n");
    machine.configure("[sources.node-utilization]");
    let served = machine.once(&["--root=root"]);
    for line in include_str!("later.prom").lines() {
        assert_contains(&served.text, &format!("\n{line}\n"));
    }
}

#[test]
fn this_machine_gives_the_same_series_and_settings() {
    let Some(program) = tool("prometheus-node-exporter") else { return };
    let on_request = ["processes", "interrupts", "tcpstat"];
    let collectors = [&FURTHER_COLLECTORS[..], &on_request, &["cpu", "netdev"]].concat();
    let peer = node_exporter(&program, &collectors, Path::new("/"));
    let machine = machine(&collectors);
    let is_live = |series: &str| {
        let settings = "node_bonding_ node_os_ node_dmi_ node_processes_max_ _info{ _limit{ \
                        _maximum{ _pool_size_ _nohandler_ _sync_status{ _timex_status{ _timex_tick_";
        let is_traffic = series.contains("_receive_") || series.contains("_transmit_");
        let is_setting = settings.split(' ').any(|setting| series.contains(setting));
        !(is_setting || (series.starts_with("node_network_") && !is_traffic))
    };
    // An interface, or the last socket or task in some state, can come or go between two readings.
    wait_for(|| {
        let ours = machine.once(&[]);
        let theirs = Exposition::parse(peer.get("/metrics").text());
        assert!(node_series(&ours).len() > 100);
        let differences = differences(&ours, &theirs, is_live);
        if differences.is_empty() { Ok(()) } else { Err(differences) }
    });
}

#[test]
fn real_sockets_are_counted_and_a_table_that_is_too_large_costs_only_itself() {
    let _listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let unread = UdpSocket::bind("127.0.0.1:0").unwrap();
    unread.send_to(&[0; 9000], unread.local_addr().unwrap()).unwrap();
    let machine = machine(&["udp_queues", "tcpstat", "loadavg"]);
    // A row can be passed over while other sockets come and go.
    wait_for(|| {
        let served = machine.once(&[]);
        let is_counted = served.get("node_udp_queues", &[("ip", "v4"), ("queue", "rx")])
            >= Some(9e3)
            && served.get("node_tcp_connection_states", &[("state", "listen")]) >= Some(1.0);
        is_counted.then_some(()).ok_or(served.text)
    });

    machine.write("root/proc/1/net/udp", " ".repeat(17 << 20));
    machine.write("root/proc/loadavg", "1.5 1 1 1/1 1\n");
    let ran = machine.run(&["once", "--root=root", "--format=prometheus"]);
    assert_contains(&ran.stderr, "/proc/1/net/udp: over a size limit");
    assert_eq!(Exposition::parse(&ran.stdout).get("node_load1", &[]), Some(1.5));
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

//! The scrape config, the alerts and the dashboard, in a real Prometheus that scrapes a daemon.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;
use url::form_urlencoded::byte_serialize;

use super::{example, example_path, output_of, replaced};
use crate::containers::{V2_FILES, write_group};
use support::replayed::{JMX, Replayed, captured_beans};
use support::*;

/// Between them these sources poll, take events, warn, fail and miss ticks.
const CONFIG: &str = r#"
root = "root"
defaults = { interval = "500ms", timeout = "60s" }
push = [{ url = "$STORE/api/v1/write", interval = "1s" }]

[server]
cert-file = "gaugebox-ca.pem"
key-file = "key.pem"
read-token-file = "gaugebox-read.token"
write-token-file = "write.token"

[sources]
node-utilization = {}
container-usage = {}
fs-perf.config.urls = ["$YARN", "$STORE"]
cluster-rate.config.urls = ["$YARN"]
cluster-utilization.config.urls = ["$YARN"]
localization.config.urls = ["$YARN"]
hadoop-jmx.config.urls = ["$YARN"]
posted = { plugin = "fs-perf", labels = { input = "events" } }
stuck = { plugin = "localization", interval = "100ms", timeout = "1s", config.urls = ["$HUNG"] }
"#;

/// Sets the counters of the machine, its one container and Hadoop, for those queries that find
/// nothing while they stand still.
fn advance(machine: &Machine, yarn: &Replayed, step: u32) {
    let of_yarn = ["fair-scheduler.json", "queues.json", "cluster.json", "node-manager.json"];
    let beans = captured_beans(&[&of_yarn[..], &["name-node.json", "data-node.json"]].concat());
    let beans =
        replaced(&beans, "RpcQueueTimeNumOps\" : ", &format!("RpcQueueTimeNumOps\" : 1{step}"));
    yarn.set(JMX, replaced(&beans, "CallNumOps\" : 412", &format!("CallNumOps\" : {step}")));
    machine.write("root/proc/stat", format!("cpu {step} 0 0 0 0 0 0\ncpu0 {step} 0 0 0 0 0 0\n"));
    let cpu = format!("usage_usec {step}\nnr_periods {step}\nnr_throttled 1\nthrottled_usec 5\n");
    let kills = format!("oom_kill {step}\n");
    let files = [("cpu.stat", &*cpu), ("memory.events", &kills), ("memory.max", "2000\n")];
    write_group(machine, format!("docker/{:064}", 1), &files);
}

fn start_daemon(machine: &Machine, yarn: &Replayed) -> Daemon {
    let store = Replayed::blank();
    let hung = Origin::answering(|_| None);
    let config = CONFIG.replace("$YARN", &yarn.url).replace("$STORE", &store.url);
    machine.configure(&config.replace("$HUNG", &format!("http://{}", hung.address)));
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    machine.write("gaugebox-ca.pem", identity.cert.pem());
    machine.write("key.pem", identity.signing_key.serialize_pem());
    machine.write("gaugebox-read.token", "the-token-that-reads\n");
    machine.write("write.token", "the-token-that-writes\n");
    machine.write("root/proc/meminfo", "MemTotal: 4 kB\nMemFree: 1 kB\nInactive(file): 1 kB\n");
    machine.write("root/proc/7/net/dev", format!("eth0: {}\n", ["1"; 16].join(" ")));
    write_group(machine, format!("docker/{:064}", 1), &V2_FILES);
    write_group(machine, "ends.service", &V2_FILES[..3]);
    advance(machine, yarn, 0);

    let daemon = machine.start();
    machine.remove("root/sys/fs/cgroup/ends.service");
    let event = r#"{"kind":"duration","labels":{"op":"save"},"fields":{"seconds":0.004}}"#;
    let mut curl = machine.program("curl");
    curl.args(["-fsS", "--noproxy", "*", "--cacert", "gaugebox-ca.pem", "-d", event]);
    curl.args(["--oauth2-bearer", "the-token-that-writes"]);
    output_of(curl.arg(format!("https://{}/v1/sources/posted/events", daemon.address)));
    daemon
}

/// The `data` of a reply. Prometheus's verdict that a query is bad is final.
fn ask(prometheus: &Server, route: &str, key: &str, value: &str) -> Result<Value, String> {
    let value: String = byte_serialize(value.as_bytes()).collect();
    let reply = prometheus.request("GET", &format!("/api/v1/{route}?{key}={value}"), &[]);
    assert!(matches!(reply.status, 200 | 503), "{value}: {}", reply.text());
    if reply.status == 200 { Ok(reply.json()["data"].take()) } else { Err(reply.text().into()) }
}

/// Each text under this key, at any depth.
fn texts<'a>(json: &'a Value, key: &str) -> Vec<&'a str> {
    let children: Vec<&Value> = match json {
        Value::Array(items) => items.iter().collect(),
        Value::Object(fields) => fields.values().collect(),
        _ => Vec::new(),
    };
    json[key]
        .as_str()
        .into_iter()
        .chain(children.into_iter().flat_map(|child| texts(child, key)))
        .collect()
}

/// The words of a query that are no label, duration, function or operator.
fn metric_names(query: &str) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut rest = query;
    let is_of_a_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    while let Some(first) = rest.chars().next() {
        let (word, after) = rest.split_at(rest.find(|c| !is_of_a_word(c)).unwrap_or(rest.len()));
        rest = match (first, word) {
            ('{', _) => rest.split_once('}').unwrap().1,
            ('[', _) => rest.split_once(']').unwrap().1,
            (_, "") => &rest[1..],
            (_, "by" | "without" | "on" | "ignoring") => after.split_once(')').unwrap().1,
            ('0'..='9', _) | (_, "and" | "or" | "unless" | "bool" | "offset") => after,
            _ if ["(", " by ", " without "].iter().any(|start| after.starts_with(start)) => after,
            _ => {
                names.insert(word);
                after
            }
        };
    }
    names
}

#[test]
fn only_metrics_are_taken_for_metrics() {
    let query = "sum by (job) (rate(a{b='c'}[5m])) / on (job) (d offset 1h > bool 0.5 or up)";
    assert_eq!(metric_names(query), BTreeSet::from(["a", "d", "up"]));
}

#[test]
fn every_query_parses_and_finds_what_a_daemon_serves() {
    let (Some(program), Some(_)) = (tool("prometheus"), tool("curl")) else { return };
    let machine = Machine::new("");
    let yarn = Replayed::active();
    let daemon = start_daemon(&machine, &yarn);
    let targets = "worker1.example.org:9780, worker2.example.org:9780";
    let config = replaced(&example("prometheus.yml"), targets, &daemon.address);
    assert!(!config.contains("example.org"));
    machine.write("prometheus.yml", replaced(&config, "interval: 15s", "interval: 1s"));
    machine.write("alerts.yml", example("alerts.yml"));
    let mut command = machine.program(program.to_str().unwrap());
    command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]);
    let prometheus = Server::start(command.arg("--web.listen-address=127.0.0.1:0"));

    let dashboard = example("dashboard.json")
        .replace("$job", "(gaugebox|other)")
        .replace("$instance", ".+")
        .replace("$__rate_interval", "5m");
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let panels = texts(&dashboard["panels"], "expr");
    let mut step = 0;
    for query in &panels {
        wait_for(|| {
            step += 1;
            advance(&machine, &yarn, step);
            let found = ask(&prometheus, "query", "query", query)?;
            found["result"].get(0).map(drop).ok_or(format!("nothing for {query}"))
        });
    }

    let mut selectors = Vec::new();
    for variable in dashboard["templating"]["list"].as_array().unwrap() {
        if variable["type"] == "query" {
            let arguments = variable["query"].as_str().unwrap().strip_prefix("label_values(");
            let (selector, label) = arguments.unwrap().rsplit_once(", ").unwrap();
            let route = format!("label/{}/values", label.strip_suffix(')').unwrap());
            let values = ask(&prometheus, &route, "match%5B%5D", selector).unwrap();
            assert!(values[0] == "gaugebox" || values[0] == *daemon.address, "{variable}");
            selectors.push(selector);
        }
    }

    let rules = ask(&prometheus, "rules", "type", "alert").unwrap();
    let alerts = texts(&rules, "query");
    assert_eq!(alerts.len(), example("alerts.yml").matches("- alert:").count());
    assert!(!panels.is_empty() && !selectors.is_empty());
    // This Prometheus holds only what it has scraped from the daemon, and its own `up`.
    for name in [panels, selectors, alerts].concat().into_iter().flat_map(metric_names) {
        wait_for(|| {
            let series = ask(&prometheus, "series", "match%5B%5D", name)?;
            series.get(0).map(drop).ok_or(format!("no metric {name}"))
        });
    }
}

#[test]
fn the_alerts_pass_their_tests() {
    let Some(promtool) = tool("promtool") else { return };
    output_of(Command::new(promtool).args(["test", "rules"]).arg(example_path("alerts-test.yml")));
}

//! The rates of counters, in `/v1/snapshot`, `/v1/search` and `gaugebox query`.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Child, Command};

use serde_json::{Value, json};

use support::*;

const COUNTING: &str = "[sources.puppet]\ninterval = '250ms'\nconfig.count = true";

fn counter(daemon: &Daemon, name: &str) -> Value {
    let found =
        daemon.records("puppet").into_iter().map(|mut record| record["metrics"][name].take());
    found.into_iter().find(Value::is_object).unwrap_or_default()
}

fn wait_for_rate(daemon: &Daemon, selector: &str, expected: f64) {
    wait_for(|| {
        let found = daemon.search(selector, "");
        let rate = found["matches"][0]["metric"]["rate"].as_f64();
        rate.filter(|&rate| is_near(rate, expected)).ok_or(found.to_string())
    });
}

fn is_near(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= 0.05 * expected
}

#[test]
fn the_first_request_has_a_rate() {
    let machine = Machine::with_puppet(COUNTING);
    let daemon = machine.start();
    daemon.wait_for_source("puppet", |source| source["cost"]["collections"].as_u64() > Some(2));
    assert!(counter(&daemon, "calls_total")["rate"].as_f64() > Some(0.0));
    wait_for_rate(&daemon, "calls_total{}", 4.0);
}

#[test]
fn a_rate_is_null_at_first_after_a_reset_or_a_swap_and_once_finished() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '1h'\nrefresh = true\nallow.read = ['script']\n\
         config.follow = '$HERE/script'",
    );
    let report = |value: &str| {
        let record = |job, finished| {
            let metrics = [["counter", &*format!("{job}_total"), value]];
            json!({"labels": [["job", job]], "finished": finished, "metrics": metrics})
        };
        let records = [record("live", false), record("ended", true)];
        machine.write("script", json!({"records": records}).to_string());
    };
    // Only these reads have it called, so none of its reports goes unseen.
    let first_rate_at = |daemon: &Daemon, value: u64| {
        let is_due = |found: &Value| found["value"] == value;
        wait_for(|| Some(counter(daemon, "live_total")).filter(is_due).ok_or("not yet".into()))
            ["rate"]
            .take()
    };
    report("100");
    let daemon = machine.start();
    report("200");
    first_rate_at(&daemon, 200);
    report("300");
    assert!(first_rate_at(&daemon, 300).as_f64() > Some(0.0));
    assert_eq!(counter(&daemon, "ended_total")["rate"], Value::Null);

    report("5");
    assert_eq!(first_rate_at(&daemon, 5), Value::Null);
    report("6");
    assert!(first_rate_at(&daemon, 6).as_f64() > Some(0.0));

    // A new version may have counted from zero to above the old one's value.
    machine.write("plugins.d/puppet.wasm", puppet("2"));
    daemon.wait_for_source("puppet", |source| source["plugin"]["version"] == "2");
    let after_swap = counter(&daemon, "live_total");
    // It is 0 only if that read had the new version report a second time.
    assert!([Value::Null, json!(0)].contains(&after_swap["rate"]), "{after_swap}");
    assert_eq!(after_swap["value"], 6);
}

#[test]
fn a_clock_that_is_set_back_leaves_rates_as_they_are() {
    let Some(faketime) = faketime_library() else { return };
    let machine = Machine::with_puppet(COUNTING);
    machine.write("offset", "+0");
    let mut command = machine.command(["run", "--listen=127.0.0.1:0"]);
    command.env("LD_PRELOAD", faketime).env("FAKETIME_TIMESTAMP_FILE", machine.path("offset"));
    command.envs([("FAKETIME_CACHE_DURATION", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
    let daemon = Daemon(Server::start(&mut command));
    wait_for_rate(&daemon, "calls_total{}", 4.0);
    let look = || daemon.search("calls_total{}", "")["matches"][0].take();
    let before = look();

    machine.write("offset", "-1h");
    wait_for(|| {
        let now = look();
        assert!(now["metric"]["rate"].as_f64() > Some(0.01), "{now}");
        let is_earlier = now["collected_at"].as_str() < before["collected_at"].as_str();
        is_earlier.then_some(()).ok_or(now.to_string())
    });
    wait_for_rate(&daemon, "calls_total{}", 4.0);
}

#[test]
fn the_hosts_own_counters_have_rates_between_calls_that_fail() {
    let machine = Machine::with_puppet(
        "# Without its credential it sends nothing.
         push = [{ url = 'http://localhost/', interval = '1s', credentials = [{ value-file = 'absent' }] }]
         [sources.puppet]\ninterval = '2s'\nconfig.fault = 'error'",
    );
    let daemon = machine.start();
    for (selector, rate) in [
        ("gaugebox_source_collections_total{}", 0.5),
        ("gaugebox_source_failures_total{reason='error'}", 0.5),
        ("gaugebox_source_failures_total{reason='trap'}", 0.0),
        ("gaugebox_push_samples_sent_total{}", 0.0),
        ("gaugebox_push_samples_dropped_total{reason='full'}", 0.0),
    ] {
        wait_for_rate(&daemon, selector, rate);
    }
    assert!(daemon.source("puppet")["cost"]["cpu_share"].as_f64() > Some(0.0));
    let own = daemon.search("process_cpu_seconds_total{}", "");
    assert!(own["matches"][0]["metric"]["rate"].as_f64() > Some(0.0), "{own}");
}

/// A process that takes all the CPU time that its group allows.
struct Load(Child);

impl Load {
    fn start(folders: &[CgroupFolder], name: &str, percent: u32) -> Self {
        let load = Self(Command::new("sh").args(["-c", "while :; do :; done"]).spawn().unwrap());
        for group in folders.iter().map(|folder| folder.path.join(name)) {
            // v1 may mount `cpu` and `cpuacct` together, or apart.
            fs::create_dir_all(&group).unwrap();
            let quota = ["cpu.max", "cpu.cfs_quota_us"].map(|file| group.join(file));
            for file in quota.iter().filter(|file| file.exists()) {
                fs::write(file, format!("{percent}000")).unwrap();
            }
            fs::write(group.join("cgroup.procs"), load.0.id().to_string()).unwrap();
        }
        load
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn the_five_busiest_containers_are_those_of_prometheuss_irate() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    let Some(folders) = CgroupFolder::create("rates", &["cpu", "cpuacct"]) else { return };
    let quotas = [("a", 4), ("b", 1), ("c", 7), ("d", 3), ("e", 6), ("f", 2), ("g", 5)];
    let _loads = quotas.map(|(name, percent)| Load::start(&folders, name, percent));
    let machine = Machine::new(&format!(
        "[sources.container-usage]\ninterval = '4s'\nconfig.cgroups = ['{}/*']",
        folders[0].id
    ));
    let daemon = machine.start();
    let job = json!({"job_name": "agent", "scrape_interval": "5s",
        "static_configs": [{"targets": [daemon.address]}]});
    prometheus.machine.write("prometheus.yml", json!({"scrape_configs": [job]}).to_string());
    prometheus.start();

    let selector = "container_cpu_usage_seconds_total{runtime='cgroup'}";
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    wait_for(|| {
        let theirs = prometheus.query(&format!("topk(5, irate({selector}[1m]))"));
        let rate =
            |it: &Value| (text(&it["metric"]["name"]), text(&it["value"][1]).parse().unwrap());
        let theirs: BTreeMap<String, f64> = theirs.iter().map(rate).collect();
        let agrees = |ours: &[(String, Option<f64>)]| {
            let is_equal = |(name, ours): &(String, Option<f64>)| {
                ours.zip(theirs.get(name)).is_some_and(|(ours, &theirs)| is_near(ours, theirs))
            };
            ours.iter().map(|(name, _)| name).eq(["c", "e", "g", "a", "d"])
                && ours.iter().all(is_equal)
        };

        let found = daemon.search(selector, "sort=rate&limit=5");
        let rate = |it: &Value| (text(&it["labels"]["name"]), it["metric"]["rate"].as_f64());
        let served: Vec<_> = found["matches"].as_array().unwrap().iter().map(rate).collect();
        let table = machine.succeed(&["query", selector, "--top=5", "--listen", &daemon.address]);
        let row = |line: &str| {
            let percent = line.split_whitespace().find_map(|cell| cell.strip_suffix('%'));
            (line[..1].to_owned(), percent.map(|number| number.parse::<f64>().unwrap() / 100.0))
        };
        let printed: Vec<_> = table.lines().skip(2).map(row).collect();
        (agrees(&served) && agrees(&printed))
            .then_some(())
            .ok_or(format!("{theirs:?}\n{served:?}\n{table}"))
    });
}

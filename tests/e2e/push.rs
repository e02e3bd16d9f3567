//! What is pushed.

mod faults;
mod otlp;
mod protocol_changes;
mod proxies;
mod refusals;

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::process::Signal;
use serde_json::json;

use support::remote_write::{FaultyStore, Sample, buffer_directory, decode};
use support::*;

/// `top` is config that goes first, and `more` goes on in the push's table.
fn config(url: &str, top: &str, more: &str) -> String {
    format!(
        "{top}\n[sources.puppet]\ninterval = '50ms'\nconfig.follow = '$HERE/script'
         allow.read = ['$HERE/script']\n[[push]]\nurl = '{url}'\ninterval = '100ms'\n{more}"
    )
}

fn pushing(url: &str, top: &str, more: &str) -> Machine {
    let machine = Machine::with_puppet(&config(url, top, more));
    report(&machine, &["one", "two"]);
    machine
}

fn report(machine: &Machine, gauges: &[&str]) {
    let metrics: Vec<_> = gauges.iter().map(|name| ["gauge", name, "1"]).collect();
    machine.write("script", json!({"records": [{"metrics": metrics}]}).to_string());
}

fn dropped(metrics: &Exposition, reason: &str) -> f64 {
    metrics.get("gaugebox_push_samples_dropped_total", &[("reason", reason)]).unwrap_or(0.0)
}

fn wait_for_error(daemon: &Daemon, part: &str) {
    wait_for(|| {
        // Null until the push has opened its buffer, which `/readyz` does not wait for.
        let push = &daemon.get("/v1/sources").json()["pushes"][0];
        push["error"].as_str().filter(|why| why.contains(part)).map(drop).ok_or(push.to_string())
    });
}

/// Waits until this many more requests are in the buffer, from which none may be sent meanwhile.
fn wait_for_backlog(machine: &Machine, push: &str, more: usize) {
    let wanted = machine.buffer_files(push).len() + more;
    wait_for(|| (machine.buffer_files(push).len() >= wanted).then_some(()).ok_or("too few".into()));
}

fn odd_records() -> String {
    let metrics = [
        ["gauge", "not_a_number", "NaN"],
        ["gauge", "lowest", "-inf"],
        ["counter", "done_total", "1e300"],
        ["histogram", "wait_seconds", "4 1.5 0.0000001 1 2.5 3"],
        ["summary", "size_bytes", "4 900 0.5 200"],
    ];
    let labels = [["Upper", "<b>\"é\\\n"], ["_low", "1"], ["zone", &"z".repeat(300)]];
    let own_identity = [["job", "backup"], ["instance", "db"], ["exported_job", "older"]];
    json!({"records": [
        {"labels": labels, "metrics": metrics},
        {"labels": own_identity, "metrics": [["gauge", "claims", "1"]]},
        {"labels": [["gone", "1"]], "metrics": [["gauge", "peak", "7"]], "finished": true},
    ]})
    .to_string()
}

#[test]
fn prometheus_stores_from_a_push_what_it_stores_from_a_scrape() {
    let Some(mut store) = Store::prometheus() else { return };
    let machine = pushing(&store.write_url(), "labels.rack = 'r7'", "");
    machine.write("script", odd_records());
    let daemon = machine.start();
    let scrape = json!({"job_name": "scraped", "scrape_interval": "1s",
        "static_configs": [{"targets": [daemon.address]}]});
    store.machine.write("prometheus.yml", json!({"scrape_configs": [scrape]}).to_string());
    store.start();

    let stored = |job: &str| -> BTreeSet<String> {
        let result =
            store.query(&format!("{{job='{job}', rack='r7', __name__!~'(gaugebox|process)_.*'}}"));
        let text = |mut series: serde_json::Value| {
            let labels = series["metric"].as_object_mut().unwrap();
            assert!(labels.remove("job").is_some() && labels.remove("instance").is_some());
            format!("{} {}", series["metric"], series["value"][1])
        };
        result.into_iter().map(text).collect()
    };
    store.wait_for_values("count(claims)", &[2.0]);
    assert_eq!((stored("gaugebox").len(), stored("gaugebox")), (14, stored("scraped")));

    let host = fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let instance = daemon.address.replace("127.0.0.1", host.trim());
    store.wait_for_values(&format!("gaugebox_source_up{{instance='{instance}'}}"), &[1.0]);

    // Without a stale marker, it would be there for five minutes.
    report(&machine, &["one"]);
    store.wait_for_values("done_total{job='gaugebox'}", &[]);
    store.wait_for_values("one{job='gaugebox'}", &[1.0]);
    machine.write("script", json!({"fault": "trap"}).to_string());
    store.wait_for_values("one{job='gaugebox'}", &[]);
    assert_eq!(daemon.get("/v1/sources").json()["pushes"][0]["dropped_samples"], 0);
}

#[test]
fn requests_are_as_the_specification_says() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&format!("{}?key=secret", store.url), "", "");
    machine.write("script", odd_records());
    let daemon = machine.start();
    assert!(!store.wait_for_sample(|sample| sample.name() == "not_a_number").is_stale());
    let head = store.next_requests(3).remove(0).head;
    for line in [
        "POST /write?key=secret HTTP/1.1",
        "content-encoding: snappy",
        "content-type: application/x-protobuf",
        concat!("user-agent: gaugebox/", env!("CARGO_PKG_VERSION")),
        "x-prometheus-remote-write-version: 0.1.0",
    ] {
        assert!(head.lines().any(|sent| sent == line), "{head}");
    }
    report(&machine, &["one"]);
    store.wait_for_sample(|sample| sample.name() == "lowest" && sample.is_stale());
    store.next_requests(3);

    let samples = store.taken();
    assert_in_order(&samples);
    assert_eq!(
        samples.iter().filter(|sample| sample.name() == "lowest" && sample.is_stale()).count(),
        1
    );
    assert!(!samples.iter().rfind(|sample| sample.name() == "lowest").unwrap().value.is_infinite());
    assert!(!(daemon.metrics().text + &daemon.log()).contains("secret"));
}

#[track_caller]
fn assert_in_order(samples: &[Sample]) {
    let mut latest = std::collections::HashMap::new();
    for sample in samples {
        let before = latest.insert(&sample.labels, sample.milliseconds);
        assert!(before < Some(sample.milliseconds), "{sample:?} came after {before:?}");
    }
}

#[test]
fn the_operators_job_and_instance_stand_and_no_series_is_sent_twice() {
    let store = FaultyStore::new(FaultyStore::OK);
    let sources = "labels.instance = 'n1'
        [sources.named]\nplugin = 'puppet'\nlabels.job = 'node'
        config.records = [{ metrics = [['gauge', 'one', '2']] }]
        [sources.twin]\nplugin = 'puppet'\nlabels.job = 'gaugebox'
        config.records = [{ metrics = [['gauge', 'one', '3']] }]";
    let machine = pushing(&store.url, sources, "");
    let _daemon = machine.start();
    let samples = decode(&store.next_requests(3)[2].body);
    let ones = samples.iter().filter(|sample| sample.name() == "one");
    let ones: Vec<_> =
        ones.map(|sample| (&*sample.labels["job"], sample.labels.len(), sample.value)).collect();
    assert_eq!(ones, [("node", 3, 2.0), ("gaugebox", 3, 1.0)]);
    assert!(samples.iter().all(|sample| sample.labels["instance"] == "n1"));
}

#[test]
fn a_large_snapshot_is_split_and_arrives_whole() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = Machine::new(&format!(
        "sources.textfile.config.directory = '$HERE/text'\nsources.textfile.timeout = '1m'
         [[push]]\nurl = '{}'\ninterval = '1h'",
        store.url
    ));
    let line = |number| format!("many{{number=\"{number}\",padding=\"{:0>500}\"}} 1\n", 0);
    machine.write("text/many.prom", (0..5000).map(line).collect::<String>());
    let mut daemon = machine.start();
    // A stop samples once more, whatever the interval.
    daemon.stop(Signal::TERM);
    let name = &store.url;
    let all = store.taken().into_iter().chain(machine.buffered(name).concat());
    let numbers: BTreeSet<_> =
        all.filter_map(|mut sample| sample.labels.remove("number")).collect();
    assert_eq!(numbers.len(), 5000);
    let sizes = store
        .received()
        .into_iter()
        .map(|request| snap::raw::decompress_len(&request.body).unwrap());
    assert!(sizes.max() < Some(1 << 20));
}

#[test]
fn a_series_that_ends_while_the_daemon_is_down_is_marked_stale() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "labels.instance = 'n1'", "");
    let mut daemon = machine.start();
    store.next_requests(4);
    daemon.stop(Signal::KILL);
    report(&machine, &["one"]);
    let _daemon = machine.start();
    store.wait_for_sample(|sample| sample.name() == "two" && sample.is_stale());
}

#[test]
fn what_a_source_finishes_in_its_last_call_is_pushed_and_a_stop_marks_nothing_stale() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "");
    machine.configure(&config(&store.url, "", "").replace("50ms", "1h"));
    let mut daemon = machine.start();
    store.wait_for_sample(|sample| sample.name() == "one");
    machine.write("script", odd_records());
    daemon.stop(Signal::TERM);
    let samples = [store.taken(), machine.buffered(&store.url).concat()].concat();
    assert!(samples.iter().any(|sample| sample.name() == "peak"));
    assert!(!samples.iter().any(Sample::is_stale));
}

#[test]
fn pushes_follow_the_config_and_a_named_one_keeps_its_buffer() {
    let wrong = FaultyStore::new("503 Down");
    let right = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&wrong.url, "", "name = 'main'");
    let mut daemon = machine.start();
    let refused = wrong.next_requests(1).remove(0).body;
    machine.configure(&config(&right.url, "", "name = 'main'"));
    right.next_requests(2);
    assert_eq!(right.received()[0].body, refused);

    let names = |daemon: &Daemon, expected: &[&str]| {
        daemon.wait_for_metrics(|metrics| {
            metrics
                .select("gaugebox_push_up", &[])
                .iter()
                .map(|series| &series.0["push"])
                .eq(expected)
        });
    };
    machine.write("conf.d/more.toml", format!("[[push]]\nurl = '{}'", wrong.url));
    names(&daemon, &[&wrong.url, "main"]);
    wait_for(|| machine.buffered(&wrong.url).pop().ok_or("nothing buffered".into()));
    machine.remove("conf.d/more.toml");
    names(&daemon, &["main"]);
    let warning = format!("holds samples for the push `{}`, which is no longer", wrong.url);
    daemon.wait_for_log(&warning);
    daemon.stop(Signal::TERM);
    machine.start().wait_for_log(&warning);
    assert!(!machine.buffered(&wrong.url).is_empty());
}

#[test]
fn a_push_that_is_removed_ends_its_series() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "");
    // With a single round, no backlog stands before the markers.
    let with_push = config(&store.url, "", "").replace("100ms", "1h");
    let (without_push, _) = with_push.split_once("[[push]]").unwrap();
    machine.configure(without_push);
    let _daemon = machine.start();
    machine.configure(&with_push);
    store.wait_for_sample(|sample| sample.name() == "one");
    machine.configure(without_push);
    store.wait_for_sample(|sample| sample.name() == "one" && sample.is_stale());
    assert_in_order(&store.taken());
}

#[test]
fn timestamps_keep_rising_if_the_clock_is_set_back_across_a_restart() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "");
    let mut daemon = machine.start();
    store.next_requests(3);
    daemon.stop(Signal::TERM);
    let samples = || [store.taken(), machine.buffered(&store.url).concat()].concat();
    let latest = || samples().iter().map(|sample| sample.milliseconds).max().unwrap();
    let before = latest();
    let series = fs::File::open(machine.path(buffer_directory(&store.url)).join("series")).unwrap();
    let noted = series.metadata().unwrap().modified().unwrap();
    assert_eq!(noted, UNIX_EPOCH + Duration::from_millis(before as u64));

    // To the daemon, this is the same as a clock that is nine minutes behind its last round.
    series.set_modified(SystemTime::now() + Duration::from_mins(9)).unwrap();
    machine.start().wait_for_log("the clock was set back");
    assert_eq!(latest(), before);
}

#[test]
fn a_push_that_replaces_another_takes_over_its_samples_and_its_series() {
    for (answer, restarts) in [("503 Down", false), (FaultyStore::HANG, false), ("503 Down", true)]
    {
        let wrong = FaultyStore::new(answer);
        let right = FaultyStore::new(FaultyStore::OK);
        let machine = pushing(&wrong.url, "", "timeout = '1h'");
        let mut daemon = machine.start();
        wait_for(|| machine.buffered(&wrong.url).get(3).map(drop).ok_or("few requests".into()));
        let oldest = wait_for(|| wrong.received().pop().ok_or("no request".into())).body;
        if restarts {
            daemon.stop(Signal::KILL);
        }
        machine.configure(&config(&right.url, "labels.rack = 'new'", ""));
        let _restarted = restarts.then(|| machine.start());
        right.wait_for_sample(|sample| {
            sample.is_stale() && sample.labels.get("push") == Some(&wrong.url)
        });
        assert_eq!(right.received()[0].body, oldest);
        assert_in_order(&right.taken());
    }
}

#[test]
fn a_source_that_is_slow_to_start_again_is_not_marked_stale() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "labels.instance = 'n1'", "");
    let mut daemon = machine.start();
    store.next_requests(4);
    daemon.stop(Signal::TERM);
    let slow = "config.init-fault = 'sleep-ms 600000'\ntimeout = '10m'\nconfig.follow";
    let config = config(&store.url, "labels.instance = 'n1'", "");
    machine.configure(&config.replace("config.follow", slow));
    let _daemon = machine.launch();
    assert!(decode(&store.next_requests(4)[3].body).iter().all(|sample| sample.name() != "one"));
    assert!(!store.taken().iter().any(Sample::is_stale));
}

#[test]
fn a_buffer_of_format_1_is_sent_whole() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "name = 'frozen'");
    assert!(buffer_directory("frozen").ends_with("/ffb304816a109031"));
    machine.thaw_buffer("frozen", "push-1");
    let _daemon = machine.start();
    store.wait_for_sample(|sample| sample.name() == "frozen_total" && sample.is_stale());
    let samples = store.taken();
    let frozen: Vec<_> = samples.iter().filter(|sample| sample.name() == "frozen_total").collect();
    assert_eq!((frozen[0].value, frozen[1].value, frozen.len()), (41.0, 41.0, 3));
    assert_eq!(
        [frozen[0].milliseconds, frozen[1].milliseconds],
        [1_798_237_535_035, 1_798_237_542_555]
    );
}

//! Pushing by OTLP, to the OpenTelemetry collector's own receiver.

use std::collections::{BTreeMap, BTreeSet};

use rustix::process::Signal;
use serde_json::{Value, json};
use support::otlp::{Collector, Point};
use support::remote_write::FaultyStore;
use support::*;

use super::{dropped, odd_records, pushing, report, wait_for_backlog, wait_for_error};

pub const OTLP: &str = "protocol = 'otlp'\nname = 'main'";
/// With it a restart keeps the series, though the port changes.
pub const TEXTFILE: &str = "labels.instance = 'n1'
    sources.textfile.config.directory = '$HERE/text'\nsources.textfile.interval = '50ms'";
pub const EVERY_KIND: &str = r#"# HELP k_jobs_total Jobs that ended.
# TYPE k_jobs_total counter
k_jobs_total{queue="a"} 41
# HELP k_level A gauge.
# TYPE k_level gauge
k_level -0.25
# HELP k_plain Of no type.
# TYPE k_plain untyped
k_plain 0
# HELP k_wait_seconds Time in the queue.
# TYPE k_wait_seconds histogram
k_wait_seconds_bucket{queue="a",le="0.5"} 1
k_wait_seconds_bucket{queue="a",le="2"} 4
k_wait_seconds_bucket{queue="a",le="+Inf"} 6
k_wait_seconds_sum{queue="a"} 19.5
k_wait_seconds_count{queue="a"} 6
# HELP k_size_bytes Sizes.
# TYPE k_size_bytes summary
k_size_bytes{quantile="0.5"} 200
k_size_bytes{quantile="0.9"} 700
k_size_bytes_sum 900
k_size_bytes_count 3
"#;

/// What the collector must make of [`EVERY_KIND`]. A temporality of 2 is cumulative.
pub fn every_kind_as_taken() -> Value {
    json!({
        "k_jobs_total": ["sum", {"queue": "a"}, {"description": "Jobs that ended.",
            "aggregationTemporality": 2, "isMonotonic": true, "asDouble": 41}],
        "k_level": ["gauge", {}, {"description": "A gauge.", "asDouble": -0.25}],
        "k_plain": ["gauge", {}, {"description": "Of no type.", "asDouble": 0,
            "metadata": [{"key": "prometheus.type", "value": {"stringValue": "unknown"}}]}],
        "k_wait_seconds": ["histogram", {"queue": "a"}, {"description": "Time in the queue.",
            "aggregationTemporality": 2, "count": "6", "sum": 19.5,
            "explicitBounds": [0.5, 2], "bucketCounts": ["1", "3", "2"]}],
        "k_size_bytes": ["summary", {}, {"description": "Sizes.", "count": "3", "sum": 900,
            "quantileValues": [{"quantile": 0.5, "value": 200}, {"quantile": 0.9, "value": 700}]}],
    })
}

/// The points of [`EVERY_KIND`] among these, in the form of [`every_kind_as_taken`].
pub fn every_kind_among(points: &[Point]) -> Value {
    let own = points.iter().filter(|point| point.name.starts_with("k_"));
    own.map(|point| (&point.name, json!([point.kind, point.attributes, point.fields]))).collect()
}

pub fn pushing_every_kind(url: &str, more: &str) -> Machine {
    let machine = pushing(url, TEXTFILE, more);
    machine.write("text/kinds.prom", EVERY_KIND);
    machine
}

/// Waits for the stale markers of [`EVERY_KIND`], each of which must be of its series' kind.
#[track_caller]
fn assert_every_kind_ends(collector: &Collector) {
    collector.wait_for_point(|point| point.name == "k_level" && point.is_stale());
    let mut markers = collector.points();
    markers.retain(|point| point.is_stale() && point.name.starts_with("k_"));
    assert_eq!(markers.len(), 5);
    let ended = every_kind_among(&markers);
    for (name, live) in every_kind_as_taken().as_object().unwrap() {
        assert_eq!((&ended[name][0], &ended[name][1]), (&live[0], &live[1]));
    }
    // A store needs these to end each bucket's and each quantile's series.
    assert_eq!(ended["k_wait_seconds"][2]["explicitBounds"], json!([0.5, 2]));
    assert_eq!(ended["k_size_bytes"][2]["quantileValues"][1]["quantile"], 0.9);
}

#[test]
fn the_collector_takes_every_kind_with_its_values_and_then_its_stale_marker() {
    let Some(collector) = Collector::started() else { return };
    let machine = pushing_every_kind(&collector.url(), OTLP);
    let daemon = machine.start();
    let point = collector.wait_for_point(|point| point.name == "k_level");
    assert_eq!(every_kind_among(&collector.points()), every_kind_as_taken());
    let service = json!({"service.name": "gaugebox", "service.instance.id": "n1"});
    assert_eq!(json!(point.resource), service);

    machine.remove("text/kinds.prom");
    assert_every_kind_ends(&collector);
    assert_eq!(daemon.get("/v1/sources").json()["pushes"][0]["dropped_samples"], 0);
}

#[test]
fn odd_values_and_labels_arrive_as_they_are() {
    let Some(collector) = Collector::started() else { return };
    let machine = pushing(&collector.url(), "labels.job = 'node'", OTLP);
    machine.write("script", odd_records());
    let _daemon = machine.start();
    let point = |name: &str| collector.wait_for_point(|point| point.name == name);
    assert_eq!(point("not_a_number").fields, json!({"asDouble": "NaN"}));
    assert_eq!(point("lowest").fields, json!({"asDouble": "-Infinity"}));
    assert_eq!(point("done_total").fields["asDouble"], 1e300);
    assert_eq!(point("lowest").attributes["Upper"], "<b>\"é\\\n");
    assert_eq!(point("peak").fields["asDouble"], 7);
    assert_eq!(point("claims").resource["service.name"], "node");
    assert_eq!(point("claims").attributes["exported_instance"], "db");
}

#[test]
fn a_series_that_ends_while_the_daemon_is_down_gets_a_marker_of_its_kind() {
    let Some(collector) = Collector::started() else { return };
    let machine = pushing_every_kind(&collector.url(), OTLP);
    let mut daemon = machine.start();
    let first = collector.wait_for_point(|point| point.name == "k_level").milliseconds;
    collector.wait_for_point(|point| point.milliseconds > first);
    daemon.stop(Signal::KILL);
    machine.remove("text/kinds.prom");
    let _daemon = machine.start();
    assert_every_kind_ends(&collector);
}

#[test]
fn nothing_is_lost_over_an_outage_and_a_kill() {
    let Some(mut collector) = Collector::started() else { return };
    let machine = pushing(&collector.url(), "labels.instance = 'n1'", OTLP);
    let mut daemon = machine.start();
    collector.wait_for_point(|point| point.name == "one");
    collector.stop();
    wait_for_error(&daemon, "cannot reach the store");
    let steps = ["before_kill", "at_kill", "after_kill"];
    for step in steps {
        report(&machine, &[step]);
        daemon.wait_for_metrics(|metrics| metrics.get(step, &[]).is_some());
        wait_for_backlog(&machine, "main", 3);
        if step != "before_kill" {
            daemon.stop(Signal::KILL);
            daemon = machine.start();
        }
    }
    let samples_in_name = |path: &std::path::PathBuf| -> usize {
        path.file_stem().unwrap().to_str().unwrap().split_once('-').unwrap().1.parse().unwrap()
    };
    let waiting: Vec<_> = machine.buffer_files("main").iter().map(samples_in_name).collect();
    let taken_before = collector.requests().len();

    collector.start();
    let backlog = wait_for(|| {
        let requests = collector.requests();
        Ok(requests.get(taken_before..taken_before + waiting.len()).ok_or("too few")?.to_vec())
    });
    assert_eq!(backlog.iter().map(Vec::len).collect::<Vec<_>>(), waiting);
    assert!(backlog.is_sorted_by(|a, b| a[0].milliseconds < b[0].milliseconds));
    let points = backlog.concat();
    for step in steps {
        assert!(points.iter().any(|point| point.name == step && !point.is_stale()), "{step}");
    }
}

#[test]
fn a_large_snapshot_is_split_to_fit_the_collectors_limit() {
    let Some(mut collector) = Collector::new() else { return };
    collector.start_with(json!({"max_request_body_size": 100_000}));
    let machine = Machine::new(&format!(
        "sources.textfile.config.directory = '$HERE/text'\nsources.textfile.timeout = '1m'
         [[push]]\nurl = '{}'\ninterval = '1h'\n{OTLP}",
        collector.url()
    ));
    let line = |number| format!("many{{number=\"{number}\",padding=\"{:0>500}\"}} 1\n", 0);
    machine.write("text/many.prom", (0..3000).map(line).collect::<String>());
    // A slow start could make the first round early, and a stop samples once more.
    machine.start().stop(Signal::TERM);
    let daemon = machine.start();
    wait_for(|| {
        let points = collector.points().into_iter();
        let numbers: BTreeSet<_> =
            points.filter_map(|mut point| point.attributes.remove("number")).collect();
        (numbers.len() == 3000).then_some(()).ok_or(format!("{} series", numbers.len()))
    });
    assert_eq!(dropped(&daemon.metrics(), "rejected"), 0.0);
}

#[test]
fn only_the_point_that_a_receiver_refuses_is_dropped() {
    let Some(collector) = Collector::started() else { return };
    collector.machine.write("refuse", "poison");
    let machine = pushing(&collector.url(), "", OTLP);
    report(&machine, &["one", "poison", "two"]);
    let daemon = machine.start();
    wait_for_error(&daemon, "500 Internal Server Error: Permanent error: the store refuses it");
    let first = collector.wait_for_point(|point| point.name == "one").milliseconds;
    collector.wait_for_point(|point| point.milliseconds > first);
    let mut counts = BTreeMap::new();
    for point in collector.points().into_iter().filter(|point| point.milliseconds == first) {
        *counts.entry(point.name).or_insert(0) += 1;
    }
    assert_eq!(["one", "poison", "two"].map(|name| counts.get(name)), [Some(&1), None, Some(&1)]);
}

#[test]
fn a_pipeline_that_refuses_everything_costs_no_samples() {
    let Some(collector) = Collector::started() else { return };
    collector.machine.write("refuse", "");
    let machine = pushing(&collector.url(), "", OTLP);
    let daemon = machine.start();
    wait_for_error(&daemon, "the store refuses it");
    daemon.wait_for_metrics(|metrics| metrics.get("gaugebox_push_retries_total", &[]) > Some(1.0));

    collector.machine.remove("refuse");
    let metrics =
        daemon.wait_for_metrics(|metrics| metrics.get("gaugebox_push_up", &[]) == Some(1.0));
    assert_eq!(dropped(&metrics, "rejected"), 0.0);
}

#[test]
fn a_partial_success_is_final_and_its_rejected_points_are_counted() {
    let store = FaultyStore::new(FaultyStore::OK);
    let mut answers = ["\n\x0b\x08\x02\x12\x07too old", "\n\x0b\x12\x09slow down"].into_iter();
    store.answer_by(move |_| format!("200 OK\r\n\r\n{}", answers.next().unwrap_or("\n\0")));
    let machine = pushing(&store.url, "", OTLP);
    let daemon = machine.start();
    daemon.wait_for_log(
        "dropped 2 samples, 2 in all: the store took only part of a request: too old",
    );
    daemon.wait_for_log("the store took a request with a warning: slow down");
    store.next_requests(2);
    let metrics =
        daemon.wait_for_metrics(|metrics| metrics.get("gaugebox_push_up", &[]) == Some(1.0));
    assert_eq!(dropped(&metrics, "rejected"), 2.0);
    assert_eq!(metrics.get("gaugebox_push_retries_total", &[]), Some(0.0));
    let received = store.received();
    let bodies: BTreeSet<_> = received.iter().map(|request| &request.body).collect();
    assert_eq!(bodies.len(), received.len());
}

#[test]
fn a_wrong_path_costs_no_samples_and_is_named() {
    let Some(collector) = Collector::started() else { return };
    let machine = pushing(&collector.url().replace("/v1/metrics", ""), "", OTLP);
    let daemon = machine.start();
    wait_for_error(&daemon, "which for OTLP ends in /v1/metrics");

    // The collector would take a probe of remote write, as it is an empty message.
    machine.configure(&super::config(&collector.url(), "", "name = 'main'"));
    wait_for_error(&daemon, "set `protocol = \"otlp\"`");
    assert_eq!(dropped(&daemon.metrics(), "rejected"), 0.0);
}

#[test]
fn a_store_of_remote_write_costs_no_samples_and_is_named() {
    for mut store in [Store::prometheus(), Store::victoria_metrics()].into_iter().flatten() {
        store.start();
        let machine = pushing(&store.write_url(), "", OTLP);
        let daemon = machine.start();
        wait_for_error(&daemon, "take out `protocol`");
        assert_eq!(dropped(&daemon.metrics(), "rejected"), 0.0);
    }
}

#[test]
fn a_frozen_buffer_is_sent_whole() {
    let Some(collector) = Collector::started() else { return };
    let machine = pushing(&collector.url(), "", OTLP);
    machine.thaw_buffer("main", "push-otlp-1");
    let _daemon = machine.start();
    assert_every_kind_ends(&collector);
    for request in &collector.requests()[..2] {
        assert_eq!(every_kind_among(request), every_kind_as_taken());
    }
}

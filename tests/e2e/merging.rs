//! Validation, labels, filters, and clashes between sources.

use serde_json::{Value, json};

use support::*;

/// Runs one puppet for each `(name, settings, script)`.
fn start(top: &str, sources: &[(&str, &str, Value)]) -> (Machine, Daemon) {
    let table = |(name, settings, _): &(&str, &str, Value)| {
        format!(
            "\n[sources.{name}]\nplugin = 'puppet'\nallow.read = ['*.json']\n\
             config.follow = '$HERE/{name}.json'\n{settings}"
        )
    };
    let machine =
        Machine::with_puppet(&(top.to_owned() + &sources.iter().map(table).collect::<String>()));
    for (name, _, script) in sources {
        machine.write(format!("{name}.json"), script.to_string());
    }
    let daemon = machine.start();
    (machine, daemon)
}

/// A record from `a=1 b=2` and `gauge name 1; counter other 2`.
fn record(labels: &str, metrics: &str) -> Value {
    let labels: Vec<_> =
        labels.split_whitespace().map(|label| label.split_once('=').unwrap()).collect();
    let metrics: Vec<Vec<_>> =
        metrics.split("; ").map(|metric| metric.splitn(3, ' ').collect()).collect();
    json!({"labels": labels, "metrics": metrics})
}

fn script(records: &[(&str, &str)]) -> Value {
    json!({"records": records.iter().map(|(labels, metrics)| record(labels, metrics)).collect::<Vec<_>>()})
}

#[test]
fn in_a_clash_builtins_win_then_names_and_the_loser_says_why() {
    let first = script(&[(
        "",
        "counter jobs 1; gauge depth 1; histogram wait 1 1; gauge size_sum 1; counter node_load1 1",
    )]);
    let second = script(&[
        ("q=b", "gauge jobs 2; gauge depth 2; gauge wait_count 2; summary size 2 2"),
        ("", "gauge depth 2"),
    ]);
    let (machine, daemon) = start(
        "[sources.node-utilization]",
        &[("a", "interval = '20ms'", first), ("b", "", second)],
    );

    let metrics = daemon.metrics();
    assert_eq!(metrics.types["node_load1"], "gauge");
    assert_eq!(metrics.lines("jobs"), ["jobs 1"]);
    assert_eq!(metrics.lines("depth"), ["depth 1", r#"depth{q="b"} 2"#]);
    assert_eq!(
        [metrics.lines("wait_count"), metrics.lines("size")],
        [["wait_count 1"], ["size_sum 1"]]
    );
    let loser = daemon.wait_for_status("b", "degraded");
    for why in [
        "dropped `jobs`: its type is gauge here, and counter in the source `a`",
        "dropped `depth{}`: the source `a` has the same series",
        "the histogram `wait` of the source `a` derives that name",
        "it derives `size_sum`, which the source `a` has",
    ] {
        assert_contains(&loser["warnings"].to_string(), why);
    }
    assert_eq!(loser["cost"]["series"], 2);
    assert_eq!(daemon.records("b")[0]["metrics"], json!({"depth": {"type": "gauge", "value": 2}}));

    machine.write("a.json", "{}");
    daemon.wait_for_status("b", "ok");
    assert_eq!(daemon.metrics().lines("jobs"), [r#"jobs{q="b"} 2"#]);
}

#[test]
fn every_kind_of_value_is_valid_in_both_formats() {
    let all = "gauge v_nan NaN; gauge v_up inf; gauge v_down -inf; gauge v_one 1; untyped v_huge 1e300; \
               histogram v_wait 4 1.5 0.5 3; summary v_size 2 3 0.5 NaN";
    let (_machine, daemon) = start("", &[("a", "include = ['v_*']", script(&[("", all)]))]);
    assert_eq!(
        daemon.metrics().lines("v_").join("; "),
        "v_nan NaN; v_up +Inf; v_down -Inf; v_one 1; v_huge 1e300; \
         v_wait_bucket{le=\"0.5\"} 3; v_wait_bucket{le=\"+Inf\"} 4; v_wait_sum 1.5; v_wait_count 4; \
         v_size{quantile=\"0.5\"} NaN; v_size_sum 3; v_size_count 2"
    );
    let gauge = |value: Value| json!({"type": "gauge", "value": value});
    let metrics = json!({
        "v_nan": gauge("NaN".into()), "v_up": gauge("+Inf".into()), "v_down": gauge("-Inf".into()), "v_one": gauge(1.into()),
        "v_huge": {"type": "untyped", "value": 1e300},
        "v_wait": {"type": "histogram", "count": 4, "sum": 1.5, "buckets": [{"le": 0.5, "count": 3}]},
        "v_size": {"type": "summary", "count": 2, "sum": 3, "quantiles": [{"quantile": 0.5, "value": "NaN"}]},
    });
    assert_eq!(daemon.records("a"), [json!({"labels": {}, "finished": false, "metrics": metrics})]);
}

#[test]
fn hostile_text_stays_text_in_every_output() {
    const HOSTILE: &str = "a\"} 1\\\nforged 2 <script>\x1b[2J\r";
    let record = json!({"labels": [["note", HOSTILE]], "metrics": [["gauge", "noted", "1"]]});
    let hostile = json!({"records": [record], "help": [["noted", HOSTILE]], "warnings": [HOSTILE], "log": HOSTILE});
    let (machine, daemon) = start("", &[("a", "", hostile)]);

    assert_eq!(daemon.metrics().get("noted", &[("note", HOSTILE)]), Some(1.0));
    assert_eq!(daemon.records("a")[0]["labels"]["note"], HOSTILE);
    let status = machine.run(&["status", "a", "--listen", &daemon.address]).stdout;
    for output in [daemon.log(), machine.run(&["once"]).stdout, status] {
        assert_contains(&output, "<script>");
        assert!(!output.contains(['\x1b', '\r']) && !output.contains("\nforged"), "{output}");
    }
}

#[test]
fn the_operators_labels_win_and_filters_come_before_the_cap() {
    let settings = "labels = { rack = 'own', team = 'post' }\ninclude = ['queue_*']\nexclude = ['queue_debug_*']\n\
                    exclude-labels.queue = ['test-*']\nmax-series = 1";
    let records = [
        (
            "queue=out team=x exported_team=y site=z empty=",
            "gauge queue_depth 1; gauge queue_debug_x 1; gauge other 1",
        ),
        ("queue=test-1", "gauge queue_depth 2"),
    ];
    let (_machine, daemon) =
        start("labels = { rack = 'r7', site = 's' }", &[("a", settings, script(&records))]);
    let metrics = daemon.metrics();
    let labels = r#"exported_exported_team="x",exported_site="z",exported_team="y",queue="out",rack="own",site="s",team="post""#;
    assert_eq!(metrics.lines("queue"), [format!("queue_depth{{{labels}}} 1")]);
    assert_eq!(
        metrics.lines("gaugebox_source_up"),
        [r#"gaugebox_source_up{rack="r7",site="s",source="a"} 1"#]
    );
    assert_eq!(daemon.source("a")["status"], "ok");
}

#[test]
fn a_glob_that_matches_nothing_is_warned_of() {
    let config = "[sources.node-utilization]\ninclude = ['node_cpu.*', 'node_lod1', 'node_md_*']";
    let warnings = Machine::new(config).run(&["once", "--format=prometheus"]).stderr;
    assert_contains(&warnings, "`node_cpu.*` in `include` matches no metric; it is no regular");
    assert_contains(&warnings, "`node_lod1` in `include` matches no metric; mend or remove it");
    assert!(!warnings.contains("node_md_"), "another machine may have RAID: {warnings}");
}

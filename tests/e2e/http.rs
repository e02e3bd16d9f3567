//! The routes, their filters and their errors.

use std::io::Read;

use serde_json::json;

use support::*;

const CONFIG: &str = "
    [sources.a]
    plugin = 'puppet'
    config.records = [
        { labels = [['disk', 'sda']], metrics = [['gauge', 'disk_used', '1'], ['gauge', 'disk_free', '2']] },
        { labels = [['disk', 'x=y,z']], metrics = [['gauge', 'disk_used', '3']] },
    ]
    [sources.b]
    plugin = 'puppet'
    config.log = ''
    config.help = [['unused', 'hunter2']]";

#[test]
fn filters_select_the_same_series_in_both_formats() {
    let machine = Machine::with_puppet(CONFIG);
    let daemon = machine.start();
    for (query, expected) in [
        ("source=a,b", "disk_free disk_used disk_used puppet_info puppet_info"),
        ("source=b&source=nobody", "puppet_info"),
        ("metric=disk_*", "disk_free disk_used disk_used"),
        ("metric=disk_free&metric=pup*&source=a", "disk_free puppet_info"),
        ("label=disk=sda", "disk_free disk_used"),
        ("label=disk%3Dx%3Dy,z", "disk_used"),
        ("label=disk=&label=source=b", "puppet_info"),
        ("metric=nothing", ""),
    ] {
        let text = Exposition::parse(daemon.get(&format!("/metrics?{query}")).text());
        let names: Vec<&str> = text
            .series
            .keys()
            .map(|(name, _)| &**name)
            .filter(|name| !is_the_hosts(name))
            .collect();
        assert_eq!(names.join(" "), expected, "{query}");

        let json = daemon.get(&format!("/v1/snapshot?{query}")).json();
        let records = json["sources"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|source| source["records"].as_array().unwrap());
        let mut names: Vec<&str> = records
            .flat_map(|record| record["metrics"].as_object().unwrap().keys())
            .map(|name| &**name)
            .collect();
        names.sort_unstable();
        assert_eq!(names.join(" "), expected, "{query}");
    }
    let own = daemon.get("/metrics?source=b&metric=gaugebox_source_up");
    assert_eq!(
        Exposition::parse(own.text()).lines("gaugebox"),
        [r#"gaugebox_source_up{source="b"} 1"#]
    );
}

#[test]
fn gzip_is_offered_to_those_who_accept_it() {
    let machine = Machine::with_puppet(CONFIG);
    let daemon = machine.start();
    for (path, content_type) in [
        ("/metrics", "text/plain; version=0.0.4; charset=utf-8"),
        ("/v1/snapshot", "application/json"),
        ("/v1/snapshot?source=a", "application/json"),
    ] {
        let zipped = daemon.request("GET", path, &[("accept-encoding", "br, GZIP;q=0.5")]);
        assert_eq!(
            (&zipped.headers["content-encoding"], &zipped.headers["content-type"]),
            (&"gzip".parse().unwrap(), &content_type.parse().unwrap())
        );
        let mut unzipped = String::new();
        flate2::read::GzDecoder::new(&zipped.body[..]).read_to_string(&mut unzipped).unwrap();
        assert_contains(&unzipped, "disk_used");
        assert_contains(
            daemon.request("GET", path, &[("accept-encoding", "gzip;q=0")]).text(),
            "disk_used",
        );
    }
}

#[test]
fn errors_are_json_that_names_the_fix() {
    let machine = Machine::new("");
    let daemon = machine.start();
    let nested = format!("/metrics?metric={}", "%7B".repeat(2000));
    for (method, path, status, expected) in [
        ("GET", "/metric", 404, "try /metrics, or /openapi.json"),
        ("GET", "/v1/sources/nobody", 404, "there is no source `nobody`"),
        ("GET", "/v1/sources/%ff", 400, "UTF-8"),
        ("DELETE", "/metrics", 405, "takes GET"),
        ("GET", "/metrics?sauce=a", 400, "use source=a,b"),
        ("GET", "/metrics?source=", 400, "is empty"),
        ("GET", "/v1/snapshot?label=disk", 400, "KEY=VALUE"),
        ("GET", "/v1/snapshot?metric=%5B", 400, "is not a glob"),
        ("GET", &nested, 400, "braces"),
    ] {
        let reply = daemon.request(method, path, &[]);
        assert_eq!(reply.status, status, "{path}");
        assert_contains(reply.json()["error"].as_str().unwrap(), expected);
    }
}

#[test]
fn sources_are_described_without_their_config() {
    let machine = Machine::with_puppet(CONFIG);
    let daemon = machine.start();
    let list = daemon.get("/v1/sources");
    assert!(!list.text().contains("hunter2"));
    let source = &list.json()["sources"][1];
    let sha256 = sha256(puppet("1"));
    assert_eq!(
        source["plugin"],
        json!({"name": "puppet", "builtin": false, "version": "1", "description": "", "sha256": sha256})
    );
    assert_eq!(
        [&source["name"], &source["status"], &source["error"]],
        [&json!("b"), &json!("ok"), &json!(null)]
    );
    assert_eq!(source["limits"]["memory_bytes"], 128 << 20);
    let collected = humantime::parse_rfc3339(source["collected_at"].as_str().unwrap()).unwrap();
    assert!(collected.elapsed().unwrap().as_secs() < 3600);
}

#[test]
fn a_read_collects_a_stale_refresh_source_and_no_other() {
    let source = |name, refresh| {
        format!("[sources.{name}]\nplugin = 'puppet'\nconfig.count = true\nrefresh = {refresh}\n")
    };
    let machine = Machine::with_puppet(&format!(
        "defaults.interval = '1h'\n{}{}",
        source("fresh", true),
        source("plain", false)
    ));
    let daemon = machine.start();
    let started = std::time::Instant::now();
    let metrics = daemon.wait_for_metrics(|metrics| {
        metrics.get("calls_total", &[("source", "fresh")]) >= Some(3.0)
    });
    assert!(started.elapsed().as_secs() >= 1, "reads within a second share a report");
    assert!(
        metrics.get("instance_calls", &[("source", "fresh"), ("scheduled", "false")]).is_some()
    );
    assert_eq!(metrics.get("calls_total", &[("source", "plain")]), Some(1.0));

    // `/v1/sources` collects nothing, so the report can be seen to grow old.
    let is_old = |source: &serde_json::Value| {
        let collected = humantime::parse_rfc3339(source["collected_at"].as_str().unwrap()).unwrap();
        collected.elapsed().is_ok_and(|age| age.as_millis() > 1100)
    };
    let calls = daemon.wait_for_source("fresh", is_old)["cost"]["collections"].as_f64().unwrap();
    assert_eq!(daemon.metrics().get("calls_total", &[("source", "fresh")]), Some(calls + 1.0));
}

#[test]
fn a_read_does_not_wait_out_a_hung_refresh_source() {
    let settings = "interval = '1h'\ntimeout = '1h'\nrefresh = true\nallow.read = ['script']\nconfig.follow = '$HERE/script'";
    let machine = Machine::with_puppet(&format!("[sources.puppet]\n{settings}"));
    machine.write("script", "{}");
    let daemon = machine.start();
    machine.write("script", r#"{"log": "hanging\n", "fault": "sleep-ms 3600000"}"#);
    daemon.wait_for_metrics(|_| daemon.log().contains("hanging"));
    assert_eq!(daemon.metrics().get("puppet_info", &[]), Some(1.0));
}

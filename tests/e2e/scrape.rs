//! The `scrape` built-in.

use std::collections::BTreeMap;

use support::*;

const UP: &str = "scrape_target_up";

fn machine(urls: &[String], more: &str) -> Machine {
    Machine::new(&format!("[sources.scrape]\nconfig.urls = {urls:?}\n{more}"))
}

/// What it serves, and its warnings.
fn collect(machine: &Machine) -> (Exposition, String) {
    let ran = machine.run(&["once", "--format=prometheus"]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    (Exposition::parse(&ran.stdout), ran.stderr)
}

/// One target's series, without that label. Numbers are spelt one way, and a NaN equals itself.
fn series_of(metrics: &Exposition, target: Option<&str>) -> BTreeMap<(String, Labels), String> {
    let mut found = BTreeMap::new();
    for ((name, mut labels), value) in metrics.series.clone() {
        if let Some(bound) = labels.get_mut("le") {
            *bound = bound.parse::<f64>().unwrap().to_string();
        }
        if labels.remove("target").as_deref() == target && name != UP {
            found.insert((name, labels), value.to_string());
        }
    }
    found
}

#[test]
fn prometheus_s_page_is_served_series_for_series() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    prometheus.start();
    let server = prometheus.server();
    // Some series appear only once the page has been asked for.
    server.get("/metrics");
    let page = Exposition::parse(server.get("/metrics").text());
    for part in ["} NaN\n", "_bucket{"] {
        assert_contains(&page.text, part);
    }

    // An empty label is no label.
    let copy = Origin::pages(vec![page.text.replace("{code=", "{empty=\"\",code=")]);
    let urls = [copy.url(0), format!("http://{}/metrics", server.address)];
    let metrics = machine(&urls, "timeout = '60s'").once(&[]);
    let expected = series_of(&page, None);
    assert_eq!(series_of(&metrics, Some(&urls[0])), expected);
    let live = series_of(&metrics, Some(&urls[1]));
    assert_eq!(Vec::from_iter(live.keys()), Vec::from_iter(expected.keys()));
    assert!(page.types.iter().all(|(name, kind)| metrics.types[name] == *kind));
    page.lines("# HELP").iter().for_each(|help| assert_contains(&metrics.text, help));
    assert_contains(&copy.seen()[0], "Accept: text/plain;version=0.0.4,application/openmetrics");
}

#[test]
fn federation_s_samples_are_served_without_their_timestamps() {
    let Some(mut prometheus) = Store::prometheus() else { return };
    let config = "global: { evaluation_interval: 100ms }\nrule_files: [rules.yml]";
    prometheus.machine.write("prometheus.yml", config);
    let rule = "{ record: orders, expr: '7', labels: { target: shop } }";
    prometheus.machine.write("rules.yml", format!("groups: [{{ name: a, rules: [{rule}] }}]"));
    prometheus.start();
    prometheus.wait_for_values("orders", &[7.0]);

    let name = format!("http://{}/federate", prometheus.server().address);
    let metrics = machine(&[format!("{name}?match[]=orders")], "timeout = '60s'").once(&[]);
    let expected = format!("orders{{exported_target=\"shop\",target=\"{name}\"}} 7");
    assert_eq!(metrics.lines("orders"), [expected]);
}

#[test]
fn a_target_at_fault_costs_only_its_own_series() {
    let pages = Origin::pages(vec![
        &b"# TYPE depth gauge\ndepth 1\n"[..],
        b"# TYPE depth counter\ndepth 2\nlost{name=\"caf\xe9\"} 1\nkept 1\n",
        b"<!DOCTYPE html><title>Sign in</title>",
    ]);
    let cut = Origin::verbatim("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nlost 1\n");
    let unsized_cut = Origin::verbatim("HTTP/1.0 200 OK\r\n\r\nlost 1\nlost_too 12");
    let down = [
        (pages.url("hang"), "no answer in time"),
        (pages.url(2), "expected metrics, and got a web page titled \"Sign in\""),
        (cut.url(""), "error reading a body"),
        (unsized_cut.url(""), "its page seems cut short"),
        (format!("http://{}/", free_address()), "Connection refused"),
    ];
    let up = [pages.url(0), pages.url(1)];
    let urls: Vec<_> = down.iter().map(|(url, _)| url).chain(&up).cloned().collect();

    let (metrics, warnings) = collect(&machine(&urls, ""));
    for (url, why) in &down {
        assert_eq!(metrics.get(UP, &[("target", url)]), Some(0.0), "{url}");
        assert_contains(&warnings, &format!("{url}: {why}"));
    }
    let [first, second] = &up;
    assert_eq!(up.each_ref().map(|url| metrics.get(UP, &[("target", url)])), [Some(1.0); 2]);
    assert_contains(&warnings, &format!("{second}: left out line 3: it is not UTF-8"));
    assert_contains(&warnings, &format!("{second}: left out `depth`, as {first} gives"));
    assert_eq!(warnings.lines().count(), down.len() + 2, "{warnings}");
    assert_eq!(["depth", "kept"].map(|name| metrics.get(name, &[])), [Some(1.0); 2]);
    assert_eq!(metrics.lines("lost"), [""; 0]);
}

#[test]
fn a_target_cannot_take_the_host_s_or_the_node_s_names() {
    let page =
        "gaugebox_source_up 7\nnode_load1 7\nnode_bonding_active 7\nscrape_target_up 7\nown 7\n";
    let origin = Origin::pages(vec![page]);
    let machine = machine(&[origin.url(0)], "timeout = '60s'\n[sources.node-utilization]");
    let daemon = machine.start();
    let metrics = daemon.metrics();
    let mut served = metrics.lines("");
    served.retain(|line| line.contains("target="));
    served.sort();
    let labels = format!("{{target=\"{}\"}}", origin.url(0));
    assert_eq!(served, [format!("own{labels} 7"), format!("{UP}{labels} 1")]);
    assert!(metrics.get("node_load1", &[]).is_some());
    let source = daemon.source("scrape").to_string();
    assert_contains(&source, "the prefix gaugebox_ is the host's");
    assert_contains(&source, "belongs to the built-in plugin node-utilization");
    let alone = machine.run(&["once", "scrape", "--format=prometheus"]);
    assert_eq!(Exposition::parse(&alone.stdout).lines("node_"), [""; 0]);
}

#[test]
fn a_target_that_is_not_granted_is_neither_up_nor_down() {
    let origin = Origin::pages(vec!["a 1\n"; 2]);
    let grant = format!("timeout = '60s'\nallow.http = ['{}']", origin.url(0));
    let (metrics, warnings) = collect(&machine(&[origin.url(0), origin.url(1)], &grant));
    assert_eq!(metrics.lines(UP), [format!("{UP}{{target=\"{}\"}} 1", origin.url(0))]);
    assert_contains(&warnings, &format!("not granted; add \"{}\"", origin.url(1)));
}

#[test]
fn a_hundred_thousand_series_fit_the_default_memory_and_max_series() {
    let origin = Origin::pages(vec![application_page(100_000)]);
    let machine = machine(&[origin.url(0)], "timeout = '120s'");
    let source = machine.start().source("scrape");
    assert!(source["status"] == "ok" && source["cost"]["series"] == 100_001, "{source}");
}

#[test]
fn a_huge_page_of_any_shape_leaves_the_others_served() {
    let labels: String =
        (0..33).map(|n| format!("a_label_name_{n:02}=\"a_label_value\",")).collect();
    for (line, count, copies, fits) in [
        ("huge@ 1\n".into(), 220_000, 1, false),
        ("huge@ 1\n".into(), 900_000, 1, false),
        ("# TYPE huge@ summary\nhuge@{quantile=\"1\"} 1\n".into(), 99_000, 1, true),
        ("# TYPE huge histogram\nhuge_bucket{le=\"1\",a=\"@\"} 1\n".into(), 90_000, 1, true),
        (format!("huge{{{labels}n=\"@\"}} 1\n"), 13_000, 1, true),
        (format!("huge{{{labels}n=\"@\"}} 1\n"), 13_000, 3, false),
    ] {
        let huge: String = (0..count).map(|n| line.replace('@', &n.to_string())).collect();
        let origin = Origin::pages(vec!["small 1\n".into(), huge]);
        let urls = (0..copies).map(|n| origin.url(format!("1#{n}"))).chain([origin.url(0)]);
        let machine = machine(&Vec::from_iter(urls), "timeout = '120s'\nexclude = ['huge*']");
        let (metrics, warnings) = collect(&machine);
        assert_eq!(warnings.contains("left out, as the largest"), !fits, "{line} {warnings}");
        assert_eq!(metrics.get("small", &[]), Some(1.0));
    }
}

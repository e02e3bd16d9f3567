//! The `json` built-in.

use support::*;

const HEALTH: &str = r#"
    [[sources.json.config.metrics]]
    name = "app_up"
    help = "Whether the application is healthy."
    value = "$.status"
    map = { UP = 1, DOWN = 0 }

    [[sources.json.config.metrics]]
    name = "app_component_up"
    each = "$.components.*"
    value = "$.status"
    labels.component = "~"
    map = { UP = 1, DOWN = 0 }

    [[sources.json.config.metrics]]
    name = "app_queries_total"
    type = "counter"
    each = "$.components[?match(@.details.database, 'Postgre.*')].details"
    value = "@.queries"
    labels.id = "$.id"
"#;

fn health_page(status: &str) -> String {
    format!(
        r#"{{"status": "{status}", "components": {{"ping": {{"status": "UP", "load": NaN}},
            "db": {{"status": "{status}", "details":
                {{"database": "PostgreSQL", "id": 9007199254740993, "queries": "12"}}}}}}}}"#
    )
}

fn machine(address: &str, metrics: &str) -> Machine {
    Machine::new(&format!(
        "[sources.json]\ntimeout = '60s'\ninterval = '100ms'\n\
         config.url = 'http://{address}/page.json?key=hunter2'\n{metrics}"
    ))
}

#[test]
fn a_page_that_nginx_serves_is_followed_through_its_changes() {
    let address = free_address();
    let machine = machine(&address, HEALTH);
    let Some(_nginx) = Nginx::start(&machine, &address) else { return };
    machine.write("site/page.json", format!("\u{feff}{}", health_page("UP")));
    let daemon = machine.start();
    daemon.wait_for_status("json", "ok");
    let served = daemon.get("/metrics?metric=app_*");
    assert_eq!(
        Exposition::parse(served.text()).lines("app_"),
        [
            "app_component_up{component=\"db\"} 1",
            "app_component_up{component=\"ping\"} 1",
            "app_queries_total{id=\"9007199254740993\"} 12",
            "app_up 1",
        ]
    );
    assert_contains(served.text(), "# HELP app_up Whether the application is healthy.");
    if let Some(promtool) = tool("promtool") {
        assert_eq!(promtool_remarks(&promtool, served.text()), "");
    }

    machine.write("site/page.json", health_page("STARTING"));
    let warnings = daemon.wait_for_status("json", "degraded")["warnings"].to_string();
    assert_contains(&warnings, "STARTING");
    assert_eq!(daemon.metrics().lines("app_up"), [""; 0]);

    machine.write("site/page.json", "<!DOCTYPE html><title>Sign in</title>");
    let error = daemon.wait_for_status("json", "failed")["error"].to_string();
    assert_contains(&error, "page.json: expected JSON, but got a web page titled");
    assert!(!error.contains("hunter2"), "{error}");
    assert_eq!(daemon.metrics().lines("app_"), [""; 0]);
}

#[test]
fn a_health_page_with_status_503_is_data() {
    let origin =
        Origin::answering(|_| Some(("503 Service Unavailable".into(), health_page("DOWN").into())));
    let metrics = machine(&origin.address, HEALTH).once(&[]);
    assert_eq!(metrics.get("app_up", &[]), Some(0.0));
    assert_eq!(metrics.get("app_queries_total", &[]), Some(12.0));
    assert_contains(&origin.seen()[0].to_lowercase(), "accept: application/json\r\n");
}

#[test]
fn a_wrong_path_fails_check_with_its_key() {
    let machine = machine(&free_address(), &HEALTH.replace("@.queries", ".queries"));
    let ran = machine.run(&["check"]);
    assert_eq!(ran.code, Some(1));
    assert_contains(
        &(ran.stdout + &ran.stderr),
        "config.metrics[2].value: a path starts with `$`; write \"$.queries\"",
    );
}

/// A list of as many items as the default `max-read-size` has room for.
fn full_reply(item: impl Fn(usize) -> String) -> (String, usize) {
    let count = (16 << 20) / (item(0).len() + 1) - 1;
    (format!("[{}]", (0..count).map(item).collect::<Vec<_>>().join(",")), count)
}

#[test]
fn a_reply_of_the_full_size_fits_the_default_memory_or_is_refused() {
    let address = free_address();
    let metrics = "config.metrics = [
        { name = 'app_memory', each = '$[*]', value = '$.allocatedMB', labels.id = '$.id' },
        { name = 'app_costly', each = '$..*..*..*', value = '$' },
    ]";
    let machine = machine(&address, metrics);
    let Some(_nginx) = Nginx::start(&machine, &address) else { return };
    let (applications, count) = full_reply(|index| {
        let more: String =
            (0..20).map(|n| format!(r#","attribute{n}":"some of its text""#)).collect();
        format!(r#"{{"id":"application_{index:06}","allocatedMB":1024{more}}}"#)
    });
    machine.write("site/page.json", applications);
    let ran = machine.run(&["once", "--format=prometheus"]);
    assert_contains(&ran.stderr, "app_costly: `$..*..*..*` is too costly");
    assert_eq!(Exposition::parse(&ran.success()).lines("app_memory").len(), count);

    machine.write("site/page.json", full_reply(|_| r#"{"a":[0]}"#.into()).0);
    assert_contains(
        &machine.run(&["once", "--format=prometheus"]).stderr,
        "too many values to fit in memory",
    );
}

use super::*;

fn health(status: u16, body: &str) -> Result<Collected> {
    let up = json!({"name": "up", "value": "$.status", "map": {"UP": 1, "DOWN": 0, "error": 0}});
    try_collect(json!([up, {"name": "count", "value": "$.count"}]), status, body)
}

#[test]
fn a_health_page_counts_whatever_its_status() {
    let down = health(503, r#"{"status": "DOWN", "count": 4}"#).unwrap();
    assert_eq!((down.value("up", &[]), down.value("count", &[])), (Some(0.0), Some(4.0)));
    assert_warns(&down, &[]);

    let metrics = json!([{"name": "m", "each": "$.*", "value": "$.healthy"}]);
    let dropwizard = try_collect(metrics, 500, r#"{"db": {"healthy": false}}"#).unwrap();
    assert_eq!(dropwizard.value("m", &[]), Some(0.0));
}

#[test]
fn an_error_page_gives_no_numbers() {
    for (status, body) in [
        (503, r#"{"status": 503, "error": "Service Unavailable", "count": 0}"#),
        (502, "<html>"),
        (404, r#"{"status": "DOWN"}"#),
    ] {
        let error = health(status, body).unwrap_err().to_string();
        assert_contains(&error, &format!("http://app/health: status {status}"));
    }
    let mixed = health(500, r#"{"status": "error", "count": 0}"#).unwrap();
    assert_eq!((mixed.value("up", &[]), mixed.value("count", &[])), (Some(0.0), None));
    assert_warns(&mixed, &["count: left out, as the page came with an error status"]);
}

#[test]
fn what_is_not_json_is_named() {
    for (body, expected) in [
        ("<html><title>Sign in</title>", "expected JSON, but got a web page titled \"Sign in\""),
        ("", "an empty body"),
        (r#"{"status": "UP"#, "EOF while parsing a string"),
        ("{}\n{}", "trailing characters at line 2"),
    ] {
        assert_contains(&health(200, body).unwrap_err().to_string(), expected);
    }
}

#[test]
fn a_page_reads_the_same_however_it_is_encoded() {
    let text = "\u{feff}{\"k\": \"é \\\"NaN\\\\\",\r\n\"x\": NaN, \"n\": 1}\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let metric = json!({"value": "$.n", "labels": {"k": "$.k"}});
    for body in [text.as_bytes(), &utf16] {
        assert_eq!(collect(metric.clone(), body).value("m", &[("k", "é \"NaN\\")]), Some(1.0));
    }
    let latin1 = collect(metric, b"{\"k\": \"caf\xe9\", \"n\": 1}");
    assert_eq!(latin1.value("m", &[("k", "caf\u{fffd}")]), Some(1.0));
}

#[test]
fn a_redirect_that_only_adds_a_slash_is_followed() {
    let fake = FakeHost::new();
    fake.respond_with_headers(URL, 301, &[("location", "/health/")], "");
    fake.respond("http://app/health/", 200, "7");
    let config = json!({"url": URL, "metrics": [{"name": "m", "value": "$"}]});
    let collected = fake.start::<Json>(&config.to_string()).unwrap().collect().unwrap();
    assert_eq!(collected.value("m", &[]), Some(7.0));
}

//! `POST /v1/sources/NAME/events`: what is taken, what is not, and from whom.

use std::thread;

use serde_json::json;

use support::*;

const PATH: &str = "/v1/sources/puppet/events";
const ONE: &str = r#"{"kind": "job", "fields": {"n": 1}}"#;

fn counting(settings: &str) -> (Machine, Daemon) {
    let machine =
        Machine::with_puppet(&format!("[sources.puppet]\nconfig.count = true\n{settings}"));
    let daemon = machine.start();
    (machine, daemon)
}

fn wait_for_total(daemon: &Daemon, total: usize) {
    daemon.wait_for_metrics(|metrics| metrics.get("events_total", &[]) == Some(total as f64));
}

#[track_caller]
fn assert_error(reply: Reply, status: u16, part: &str) {
    assert_contains(reply.json()["error"].as_str().unwrap(), part);
    assert_eq!(reply.status, status);
}

#[test]
fn one_event_an_array_and_json_lines_are_taken_however_they_were_saved() {
    let (_machine, daemon) = counting("interval = '20ms'");
    let utf16 = format!("\u{feff}{ONE}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        ONE.to_owned(),
        format!("[{ONE}, {ONE}]"),
        format!("{ONE}\n{ONE}\n\n{ONE}"),
        format!("\u{feff}{ONE}\r\n{ONE}\r\n"),
        r#"{"kind": "", "labels": null}"#.into(),
        "[]".into(),
    ];
    for body in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let reply = daemon.send(
            "POST",
            PATH,
            &[("content-type", "application/x-www-form-urlencoded")],
            &body,
        );
        assert_eq!((reply.status, reply.text()), (204, ""));
    }
    wait_for_total(&daemon, 10);
    daemon
        .wait_for_metrics(|metrics| metrics.get("gaugebox_source_events_total", &[]) == Some(10.0));
    assert_eq!(daemon.metrics().get("events_sum", &[]), Some(9.0));
}

#[test]
fn a_bad_batch_is_refused_whole_with_the_reason() {
    let (_machine, daemon) = counting("interval = '20ms'");
    for (second, why) in [
        (r#"{"kind": "a", "lables": {}}"#, "unknown field `lables`"),
        (r#"{"labels": {}}"#, "missing field `kind` at line 2"),
        (r#"{"kind": "a", "labels": {"code": 200}}"#, "expected a string"),
        (r#"{"kind": "a", "fields": {"n": "1"}}"#, "expected a number, without quotes"),
        (r#"{"kind": "a", "fields": {"n": 1, "n": 2}}"#, "`n` is given twice"),
        (r#"{"kind": "a", "fields": {"n": 1e999}}"#, "number out of range"),
        (r#"{"kind": "a", "fields": {"n": NaN}}"#, "write numbers that JSON lacks as"),
        (r#"{"kind": "a""#, "EOF while parsing"),
        (r#"["kind"]"#, "expected an event, or an array of events"),
        (&"[".repeat(10_000), "recursion limit"),
        (r#"{"kind": "error"}"#, "the queue is away"),
    ] {
        assert_error(daemon.post("puppet", format!("{ONE}\n{second}")), 400, why);
    }
    assert_error(daemon.post("puppet", " \n"), 400, "the body is empty; an event looks like");
    assert_error(daemon.post("puppet", b"{\"kind\": \"\xff\"}"), 400, "line 1 is not UTF-8");
    assert_error(
        daemon.send("POST", PATH, &[("content-encoding", "gzip")], ONE),
        415,
        "compressed",
    );
    assert_error(daemon.request("GET", PATH, &[]), 405, "takes POST");
    assert_error(daemon.post("nobody", ONE), 404, "there is no source `nobody`");

    assert_eq!(daemon.post("puppet", ONE).status, 204);
    wait_for_total(&daemon, 1);
    assert_eq!(
        daemon.source("puppet")["events"],
        json!({"taken": 1, "lost": 0, "rejected_requests": 14})
    );
}

#[test]
fn a_source_that_cannot_take_events_says_why() {
    let machine = Machine::with_puppet(
        "sources.puppet = { interval = '1h', config.fault = 'trap' }
         sources.off = { plugin = 'puppet', enabled = false }
         sources.missing = {}",
    );
    machine.write("plugins.d/plain.wasm", bare::plugin("", ""));
    let daemon = machine.start();
    assert_error(daemon.post("plain", ONE), 400, "takes no events");
    assert_error(daemon.post("off", ONE), 503, "disabled");
    assert_error(daemon.post("missing", ONE), 503, "there is no plugin `missing`");

    daemon.wait_for_status("puppet", "failed");
    let reply = daemon.post("puppet", ONE);
    assert!(reply.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 3000);
    assert_error(reply, 503, "the source has failed");
}

#[test]
fn a_batch_that_traps_twice_is_refused_and_disturbs_nobody_else() {
    let (_machine, daemon) = counting("interval = '1h'");
    let poison = r#"{"kind": "trap"}"#;
    let again = (503, "not applied: on-events trapped");
    let never_again = (400, "do not send it");
    for (taken, (status, why)) in [again, never_again, never_again].into_iter().enumerate() {
        assert_error(daemon.post("puppet", poison), status, why);
        assert_eq!(daemon.metrics().get("gaugebox_source_up", &[]), Some(1.0));
        assert_eq!(daemon.post("puppet", ONE).status, 204);
        assert_eq!(daemon.source("puppet")["events"]["taken"], taken + 1);
    }
    let traps = daemon.metrics().get("gaugebox_source_failures_total", &[("reason", "trap")]);
    assert_eq!(traps, Some(2.0), "the third time, the plugin is not given the batch");
}

#[test]
fn a_body_is_capped_whether_or_not_it_states_its_length() {
    let (_machine, daemon) = counting("interval = '20ms'");
    for (size, status) in [(1 << 20, 204), ((1 << 20) + 1, 413), (20 << 20, 413)] {
        let body = ONE.to_owned() + &" ".repeat(size - ONE.len());
        let mut reader = body.as_bytes();
        assert_eq!(
            daemon.send("POST", PATH, &[], ureq::SendBody::from_reader(&mut reader)).status,
            status
        );
        assert_eq!(daemon.post("puppet", &body).status, status);
    }
    wait_for_total(&daemon, 2);
}

#[test]
fn the_backlog_is_committed_early_and_fills_only_if_it_cannot_be() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '1h'\nmax-event-backlog = '16KiB'\nallow.read = ['script']
         config.follow = '$HERE/script'",
    );
    machine.write("script", r#"{"count": true}"#);
    let daemon = machine.start();
    for _ in 0..100 {
        assert_eq!(daemon.post("puppet", ONE.repeat(10)).status, 204);
    }
    assert_error(
        daemon.post("puppet", ONE.repeat(200)),
        413,
        "too large for the source's `max-event-backlog`",
    );

    machine.write("script", r#"{"fault": "error"}"#);
    let taken =
        (0..100).take_while(|_| daemon.post("puppet", ONE.repeat(10)).status == 204).count();
    assert!((8..16).contains(&taken), "{taken}");
    let reply = daemon.post("puppet", ONE.repeat(10));
    assert_eq!(reply.headers["retry-after"], "1");
    assert_error(reply, 429, "queue is full");

    machine.configure("sources.puppet.config.count = true");
    wait_for_total(&daemon, 1000 + 10 * taken);
}

/// Its call lasts until the file `hang` is removed.
fn in_a_long_call() -> (Machine, Daemon) {
    let (machine, daemon) = counting(
        "interval = '20ms'\ntimeout = '1h'\nallow.read = ['hang']\nconfig.hang-while = '$HERE/hang'",
    );
    machine.write("hang", "1");
    // A call is under way once its count stands still while its CPU time rises.
    let cost = || daemon.source("puppet")["cost"].take();
    let mut before = cost();
    wait_for(|| {
        let now = cost();
        if now["collections"] != before["collections"] {
            before = now.clone();
        }
        let has_hung = now["cpu_seconds"].as_f64()
            > before["cpu_seconds"].as_f64().map(|seconds| seconds + 0.01);
        has_hung.then_some(()).ok_or(now.to_string())
    });
    (machine, daemon)
}

#[test]
fn a_busy_source_has_128_requests_wait_and_turns_the_next_away() {
    let (machine, daemon) = in_a_long_call();
    let mut statuses: Vec<_> = thread::scope(|scope| {
        let posts: Vec<_> =
            (0..129).map(|_| scope.spawn(|| daemon.post("puppet", ONE).status)).collect();
        daemon.wait_for_source("puppet", |source| source["events"]["rejected_requests"] == 1);
        machine.remove("hang");
        posts.into_iter().map(|post| post.join().unwrap()).collect()
    });
    statuses.sort_unstable();
    assert_eq!((statuses.pop(), statuses), (Some(429), vec![204; 128]));
    wait_for_total(&daemon, 128);
}

#[test]
fn a_page_of_another_origin_cannot_post() {
    let (_machine, daemon) = counting("");
    let post = |headers: &[(&str, &str)]| daemon.send("POST", PATH, headers, ONE).status;
    assert_eq!(post(&[("origin", &format!("http://{}", daemon.address))]), 204);
    for origin in ["http://evil.test", "null", "http://127.0.0.1:1"] {
        assert_eq!(post(&[("origin", origin)]), 403, "{origin}");
    }
    // Its own name, made to lead here.
    assert_eq!(post(&[("origin", "http://evil.test:9780"), ("host", "evil.test:9780")]), 421);
    assert_eq!(daemon.source("puppet")["events"]["taken"], 1);
}

#[test]
fn a_write_token_is_demanded_once_it_is_set_and_follows_its_file() {
    let machine = Machine::with_puppet("server.write-token-file = 'write.token'");
    assert_contains(
        &machine.run(&["run", "--listen=127.0.0.1:0"]).stderr,
        "write-token-file: cannot read",
    );
    machine.write("write.token", "first\n");
    let daemon = machine.start();
    let post = |value| daemon.send("POST", PATH, &[("authorization", value)], ONE).status;
    assert_error(daemon.post("puppet", ONE), 401, "Authorization: Bearer");
    assert_eq!(
        ["Bearer first", "bearer  first", "Bearer firs", "Basic first"].map(post),
        [204, 204, 401, 401]
    );
    machine.write("write.token", "second");
    assert_eq!(["Bearer first", "Bearer second"].map(post), [401, 204]);
    machine.write("write.token", "");
    assert_eq!(["Bearer ", "Bearer second"].map(post), [503, 503]);
}

#[test]
fn a_plugin_built_on_the_sdk_takes_events_and_sends_requests() {
    let web = Origin::http();
    let machine = Machine::new(&format!(
        "[sources.tally]\ninterval = '20ms'\nallow.http = ['POST {{config.url}}']\nconfig.url = 'http://{}/a'",
        web.address
    ));
    machine.write("plugins.d/tally.wasm", guest("tally"));
    let daemon = machine.start();
    let event = r#"{"kind":"duration","labels":{"op":"node_update"},"fields":{"seconds":0.25}}"#;
    assert_error(
        daemon.post("tally", format!("[{event}, {ONE}]")),
        400,
        "event 2 of 2: expected a `duration`",
    );
    assert_eq!(daemon.post("tally", event.repeat(2)).status, 204);

    let metrics = daemon.wait_for_metrics(|metrics| {
        metrics.get("op_seconds_total", &[("op", "node_update")]) == Some(0.5)
    });
    assert_eq!(
        metrics.get("reply_status", &[("text", "hello"), ("type", "text/plain")]),
        Some(200.0)
    );
    assert!(web.seen()[0].contains("X-Tally: 1\r\n") && web.seen()[0].ends_with("\r\n\r\nping"));
}

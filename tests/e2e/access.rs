//! Tokens.

use crate::support::*;

const EVENT: &str = r#"{"kind":"a"}"#;
const BOTH: &str = "[server]\nread-token-file = 'read.token'\nwrite-token-file = 'write.token'";

fn guarded(config: &str) -> Machine {
    let machine = Machine::with_puppet(config);
    machine.write("read.token", "reader\n");
    machine.write("write.token", "writer\n");
    machine
}

fn ask(daemon: &Daemon, method: &str, path: &str, token: Option<&str>) -> Reply {
    let value = token.map(|token| format!("Bearer {token}"));
    let headers: Vec<_> = value.iter().map(|value| ("authorization", &**value)).collect();
    match method {
        "POST" => daemon.send(method, path, &headers, EVENT),
        _ => daemon.request(method, path, &headers),
    }
}

#[test]
fn every_route_but_the_health_checks_demands_its_own_token() {
    let machine = guarded(BOTH);
    let daemon = machine.start();
    let api = ask(&daemon, "GET", "/openapi.json", Some("reader")).json();
    let paths = api["paths"].as_object().unwrap();
    assert_eq!(paths.len(), 10);
    for (path, operations) in paths {
        let path = path.replace("{name}", "puppet");
        let (methods, expected) = match &*path {
            "/healthz" | "/readyz" => (&["GET"][..], [200; 5]),
            _ if operations["post"].is_object() => (&["POST"][..], [401, 401, 401, 401, 204]),
            _ => (&["GET", "HEAD"][..], [401, 401, 401, 200, 401]),
        };
        for method in methods {
            let tokens = [None, Some(""), Some("readers"), Some("reader"), Some("writer")];
            let replies = tokens.map(|token| ask(&daemon, method, &path, token));
            assert_eq!(replies.each_ref().map(|it| it.status), expected, "{method} {path}");
            for refusal in replies.iter().filter(|it| it.status == 401) {
                assert_eq!(refusal.headers["www-authenticate"], "Bearer");
                assert!(!refusal.text().contains("puppet"));
            }
        }
    }
    for path in ["/nowhere", "/healthz/../metrics", "//metrics", "/metrics?access_token=reader"] {
        assert_eq!(ask(&daemon, "GET", path, None).status, 401, "{path}");
    }
}

#[test]
fn the_read_token_posts_no_event_even_where_no_write_token_is_set() {
    let machine = guarded("server.read-token-file = 'read.token'");
    let daemon = machine.start();
    let post = |token| ask(&daemon, "POST", "/v1/sources/puppet/events", token).status;
    assert_eq!([Some("reader"), None].map(post), [403, 204]);
}

#[test]
fn a_token_file_is_followed_and_a_bad_one_lets_nobody_in() {
    let machine = guarded(BOTH);
    let daemon = machine.start();
    let read = |token| ask(&daemon, "GET", "/metrics", Some(token)).status;
    machine.write("read.token", "\u{feff}next\r\n\r\n  reader \r\n");
    assert_eq!(["reader", "next", ""].map(read), [200, 200, 401]);
    machine.write("read.token", "next");
    assert_eq!(["reader", "next"].map(read), [401, 200]);
    for bad in ["", "\n", "#tokens\nnext", "Bearer next"] {
        machine.write("read.token", bad);
        assert_eq!(["", "next", "#tokens"].map(read), [503; 3]);
        assert_contains(&machine.run(&["check"]).stderr, "must hold only tokens, one to a line");
    }
    daemon.wait_for_log("requests that need a token are refused");
}

#[test]
fn a_token_that_waits_for_a_restart_is_reported() {
    let machine = guarded("");
    let daemon = machine.start();
    let wait_until = |value| {
        daemon.wait_for_metrics(|it| it.get("gaugebox_restart_needed", &[]) == Some(value));
    };
    machine.configure(BOTH);
    wait_until(1.0);
    let status = machine.run(&["status", "--listen", &daemon.address]);
    assert_contains(&status.stdout, "waits for a restart");
    machine.configure("");
    wait_until(0.0);
}

#[test]
fn status_takes_the_token_from_the_config_or_a_flag() {
    let machine = guarded(BOTH);
    let daemon = machine.start();
    let status = |machine: &Machine, more: &[&str]| {
        machine.run(&[&["status", "--listen", &daemon.address], more].concat())
    };
    machine.configure(&format!("{BOTH}\nmisspelt = 1"));
    assert_contains(&status(&machine, &[]).stdout, "puppet");

    let elsewhere = Machine::new("");
    assert_contains(&status(&elsewhere, &[]).stderr, "--token-file");
    elsewhere.write("token", "reader");
    assert_contains(&status(&elsewhere, &["--token-file=token"]).stdout, "puppet");
}

#[test]
fn listening_beyond_loopback_without_a_token_is_warned_of() {
    // In a network of its own, nothing can reach it.
    let isolated = ["--net", "--map-root-user", env!("CARGO_BIN_EXE_gaugebox")];
    let machine = Machine::new("");
    if !machine
        .program("unshare")
        .args(isolated)
        .arg("help")
        .output()
        .is_ok_and(|it| it.status.success())
    {
        return skip("it needs to run `unshare --net`");
    }
    let mut command = machine.program("unshare");
    Server::spawn(command.args(isolated).args(["run", "--listen=:0"]), "")
        .wait_for_log("WARN listening beyond loopback without a token");
    assert!(!machine.start().log().contains("WARN"));
}

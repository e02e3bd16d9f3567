//! Tokens, and the names that the daemon answers for.

use std::io::{Read, Write};
use std::net::TcpStream;

use support::*;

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
            assert_eq!(replies.each_ref().map(|reply| reply.status), expected, "{method} {path}");
            for refusal in replies.iter().filter(|reply| reply.status == 401) {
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
        daemon
            .wait_for_metrics(|metrics| metrics.get("gaugebox_restart_needed", &[]) == Some(value));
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
        .is_ok_and(|output| output.status.success())
    {
        return skip("it needs to run `unshare --net`");
    }
    let mut command = machine.program("unshare");
    Server::spawn(command.args(isolated).args(["run", "--listen=:0"]), "")
        .wait_for_log("WARN listening beyond loopback without a token");
    assert!(!machine.start().log().contains("WARN"));
}

#[test]
fn no_route_answers_for_a_name_that_a_web_page_pointed_at_loopback() {
    let machine = Machine::with_puppet("");
    let daemon = machine.start();
    let api = daemon.get("/openapi.json").json();
    let rebound = [("host", "rebound.example")];
    for (path, operations) in api["paths"].as_object().unwrap() {
        let path = path.replace("{name}", "puppet");
        for (method, operation) in operations.as_object().unwrap() {
            let reply = match &**method {
                "post" => daemon.send("POST", &path, &rebound, vec![b' '; 8 << 20]),
                _ => daemon.request("GET", &path, &rebound),
            };
            assert_eq!(reply.status, 421, "{path}");
            assert_contains(reply.json()["error"].as_str().unwrap(), "`[server] hosts`");
            assert!(operation["responses"]["421"].is_object(), "{path}");
        }
    }
    assert_eq!(daemon.request("DELETE", "/nowhere", &rebound).status, 421);

    let machine = guarded("server.read-token-file = 'read.token'");
    let with_token = [rebound[0], ("authorization", "Bearer reader")];
    assert_eq!(machine.start().request("GET", "/metrics", &with_token).status, 200);
}

#[test]
fn addresses_and_known_names_are_answered_however_they_are_written() {
    let machine = Machine::new("server.hosts = ['Agent.Example.', 'bücher.example']");
    let daemon = machine.start();
    let status = |target: &str, hosts: &[&str]| {
        let hosts: String = hosts.iter().map(|host| format!("Host: {host}\r\n")).collect();
        let mut stream = TcpStream::connect(&daemon.address).unwrap();
        write!(stream, "GET {target} HTTP/1.1\r\n{hosts}\r\n").unwrap();
        let mut line = [0; 12];
        stream.read_exact(&mut line).unwrap();
        str::from_utf8(&line[9..]).unwrap().parse::<u16>().unwrap()
    };
    let own = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap().trim().to_uppercase();
    let short = own.split('.').next().unwrap();
    let names = ["localhost", "LocalHost.", "agent.example", "xn--bcher-kva.example", &own, short];
    for host in names.into_iter().chain(["127.0.0.1", "192.0.2.1", "[::1]", "[::FFFF:1.2.3.4]", ""])
    {
        assert_eq!(status("/metrics", &[host]), 200, "{host}");
        assert_eq!(status("/metrics", &[&format!("{host}:8080")]), 200, "{host}");
    }
    for host in [
        "REBOUND.example.:9780",
        "localhost.rebound.example",
        "127.0.0.1.rebound.example",
        "sub.agent.example",
        "localhost, rebound.example",
        "bücher.example",
        &format!("{short}.rebound.example"),
    ] {
        assert_eq!(status("/metrics", &[host]), 421, "{host}");
    }
    assert_eq!(status("/metrics", &[]), 200);
    assert_eq!(status("/metrics", &["localhost", "rebound.example"]), 421);
    assert_eq!(status("http://localhost:1/metrics", &["localhost"]), 200);
    assert_eq!(status("http://rebound.example/metrics", &["localhost"]), 421);
}

#[test]
fn a_token_file_on_a_hung_mount_costs_only_the_routes_that_need_it() {
    let machine = guarded(BOTH);
    let Some((daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    daemon.wait_until_ready();
    let post = |token| ask(&daemon, "POST", "/v1/sources/puppet/events", Some(token)).status;
    assert_eq!(post("writer"), 204);
    let threads = daemon.threads();

    machine.link("hung/token", "write.token");
    std::thread::scope(|scope| {
        for _ in 0..50 {
            scope.spawn(|| assert_eq!([post("writer"), post("writer")], [503; 2]));
        }
        daemon.get("/healthz");
    });
    daemon.wait_for_log("write.token does not answer");
    assert!(daemon.threads() < threads + 20, "{threads} became {}", daemon.threads());

    // Readers and reloads go on.
    machine.write("conf.d/rack.toml", "labels.rack = 'r7'");
    wait_for(|| {
        let metrics = ask(&daemon, "GET", "/metrics", Some("reader")).text().to_owned();
        if metrics.contains(r#"puppet_info{rack="r7""#) { Ok(()) } else { Err(metrics) }
    });

    // The mount stays hung, and so do the reads that went there.
    machine.write("write.token", "next");
    wait_for(|| (post("next") == 204).then_some(()).ok_or("the new token is refused".into()));
    assert_eq!(post("writer"), 401);
}

#[test]
fn a_secret_that_waits_for_a_restart_is_off_limits_beside_the_one_in_use() {
    let files = ["write.token", "next.token", "next.key", "later.token"];
    let probes = serde_json::json!(files.map(|file| ["read".into(), format!("$HERE/{file}")]));
    let config = |server: &str| {
        format!(
            "[server]\n{server}\n[sources.puppet]\ninterval = '20ms'\nallow.read = ['**']
             config.probes = {probes}"
        )
    };
    let machine = guarded(&config("write-token-file = 'write.token'"));
    files.iter().for_each(|file| machine.write(file, "secret"));
    let daemon = machine.start();
    let denied_once = |metric: &str, value: f64| {
        daemon.wait_for_metrics(|metrics| metrics.get(metric, &[]) == Some(value));
        daemon.wait_for_a_call("puppet");
        let metrics = daemon.metrics();
        files
            .map(|file| metrics.probe("read", &machine.expand(&format!("$HERE/{file}"))))
            .map(|result| result == Some("denied"))
    };
    assert_eq!(denied_once("gaugebox_restart_needed", 0.0), [true, false, false, false]);

    machine.configure(&config(
        "read-token-file = 'next.token'\ncert-file = 'next.crt'\nkey-file = 'next.key'",
    ));
    assert_eq!(denied_once("gaugebox_restart_needed", 1.0), [true, true, true, false]);

    machine.configure(&config("read-token-file = 'later.token'\nmisspelt = 1"));
    assert_eq!(denied_once("gaugebox_config_valid", 0.0), [true, false, false, true]);
}

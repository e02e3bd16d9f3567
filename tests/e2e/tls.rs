//! The server's TLS.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use rustls::{ClientConfig, ClientConnection, StreamOwned};
use serde_json::json;

use support::certificates::{Authority, authority, client, identity, issue};
use support::*;

const TLS: &str = "[server]\ncert-file = 'server.crt'\nkey-file = 'server.key'\n";

fn serving(authority: &Authority, more: &str) -> Machine {
    let machine = Machine::with_puppet(&format!("{TLS}{more}"));
    let (certificate, key) = issue(authority, "localhost");
    machine.write("server.crt", certificate.pem());
    machine.write("server.key", key.serialize_pem());
    machine.write("read.token", "reader");
    machine
}

fn connect(daemon: &Daemon, config: ClientConfig) -> impl Read + Write + use<> {
    let tls = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    StreamOwned::new(tls, TcpStream::connect(&daemon.address).unwrap())
}

/// The whole reply, or else the error.
fn ask(daemon: &Daemon, config: ClientConfig, request: &str) -> String {
    let mut stream = connect(daemon, config);
    let mut reply = String::new();
    let sent = write!(stream, "{request} HTTP/1.1\r\nConnection: close\r\n\r\n");
    match sent.and_then(|()| stream.read_to_string(&mut reply)) {
        Ok(_) => reply,
        Err(error) => format!("failed: {error}"),
    }
}

#[test]
fn prometheus_scrapes_over_tls_with_a_token_and_a_client_certificate() {
    let Some(mut store) = Store::prometheus() else { return };
    let authority = authority("fleet");
    let machine = serving(&authority, "read-token-file = 'read.token'\nclient-ca-file = 'ca.pem'");
    machine.write("ca.pem", authority.pem());
    let daemon = machine.start();
    store.machine.write("client.pem", identity(&authority, "prometheus"));
    let job = |name: &str, token: &str, identity: &str| {
        json!({"job_name": name, "scrape_interval": "1s", "scheme": "https",
            "authorization": {"credentials": token},
            "tls_config": {"ca_file": machine.path("ca.pem"), "server_name": "localhost",
                "cert_file": identity, "key_file": identity},
            "static_configs": [{"targets": [daemon.address]}]})
    };
    let jobs = [
        job("right", "reader", "client.pem"),
        job("token", "wrong", "client.pem"),
        job("anonymous", "reader", ""),
    ];
    store.machine.write("prometheus.yml", json!({"scrape_configs": jobs}).to_string());
    store.start();
    store.wait_for_values("gaugebox_source_up{job='right', source='puppet'}", &[1.0]);
    store.wait_for_values("up{job!='right'}", &[0.0, 0.0]);
}

#[test]
fn only_the_health_checks_answer_without_tls_or_a_client_certificate() {
    let right = authority("right");
    let wrong = authority("wrong");
    let machine = serving(&right, "client-ca-file = 'ca.pem'");
    machine.write("ca.pem", right.pem());
    let daemon = machine.start();
    assert_contains(&daemon.log(), "serving https://");
    daemon.get("/healthz");
    assert_contains(&ask(&daemon, client(&right, None), "GET /readyz"), "200 OK");
    for request in ["GET /", "GET /metrics", "GET /v1/sources", "POST /v1/sources/puppet/events"] {
        let (method, path) = request.split_once(' ').unwrap();
        assert_contains(daemon.send(method, path, &[], "").text(), "use https://");
        assert_contains(&ask(&daemon, client(&right, None), request), "certificate is needed");
        assert!(ask(&daemon, client(&right, Some(&wrong)), request).starts_with("failed"));
    }
    assert_contains(&ask(&daemon, client(&right, Some(&right)), "GET /metrics"), "source_up");
}

#[test]
fn a_rotation_applies_once_certificate_and_key_fit() {
    let old = authority("old");
    let new = authority("new");
    let machine = serving(&old, "");
    let daemon = machine.start();
    let wait_for_validity = |authority, validity: &str| {
        wait_for(|| {
            let reply = ask(&daemon, client(authority, None), "GET /metrics");
            let line = format!("\ngaugebox_tls_config_valid {validity}\n");
            if reply.contains(&line) { Ok(()) } else { Err(reply) }
        });
    };
    let mut kept = connect(&daemon, client(&old, None));
    kept.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").unwrap();
    kept.read_exact(&mut [0; 12]).unwrap();

    let (certificate, key) = issue(&new, "localhost");
    machine.write("server.crt", certificate.pem());
    wait_for_validity(&old, "0");
    assert_eq!(daemon.log().matches("server.key must be the key of").count(), 1);
    assert_contains(&machine.run(&["check"]).stderr, "server.key must be the key of");
    assert_contains(&ask(&daemon, client(&old, None), "GET /v1/sources"), "must be the key of");
    let status = machine.run(&["status", "--listen", &daemon.address]);
    assert_contains(&status.stderr, "another certificate than the config's");
    machine.write("server.key", key.serialize_pem());
    wait_for_validity(&new, "1");

    kept.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").unwrap();
    assert_contains(&io::read_to_string(kept).unwrap(), "connection: close");
}

#[test]
fn a_handshake_that_stalls_or_is_garbage_is_closed_and_holds_up_nobody() {
    let authority = authority("any");
    let machine = serving(&authority, "read-timeout = '2s'");
    let daemon = machine.start();
    let starts = [&b""[..], b"\x16", b"\x16\x03\x01\x40\0a", b"\x16\x03\x01\0\x02\xff\xff\xff"];
    let stalled = starts.map(|start| {
        let mut stream = TcpStream::connect(&daemon.address).unwrap();
        stream.write_all(start).unwrap();
        stream
    });
    assert_contains(&ask(&daemon, client(&authority, None), "GET /metrics"), "200 OK");
    for mut stream in stalled {
        let _ = stream.read_to_end(&mut Vec::new());
    }
    assert!(!daemon.log().contains("panic"));
}

#[test]
fn status_trusts_the_daemons_own_certificate_and_no_other() {
    let right = authority("right");
    let clients = authority("clients");
    let machine = serving(&right, "read-token-file = 'read.token'\nclient-ca-file = 'ca.pem'");
    machine.write("ca.pem", right.pem());
    let daemon = machine.start();
    let address = daemon.address.replace("127.0.0.1", "localhost");
    let status = |machine: &Machine, more: &[&str]| {
        let ran = machine.run(&[&["status", "--listen", &address], more].concat());
        ran.stdout + &ran.stderr
    };
    assert_contains(&status(&machine, &[]), "puppet");
    assert_contains(&status(&serving(&right, ""), &[]), "name its authority in --ca-file");

    machine.write("ca.pem", clients.pem());
    let elsewhere = Machine::new("");
    elsewhere.write("ca.pem", right.pem());
    elsewhere.write("client.pem", identity(&clients, "operator"));
    elsewhere.write("token", "reader");
    let flags = [
        "--ca-file=ca.pem",
        "--cert-file=client.pem",
        "--key-file=client.pem",
        "--token-file=token",
    ];
    for (given, expected) in
        [(0, "--ca-file"), (1, "--cert-file"), (3, "--token-file"), (4, "puppet")]
    {
        assert_contains(&status(&elsewhere, &flags[..given]), expected);
        let query = [&["query", "puppet_info", "--listen", &address], &flags[..given]].concat();
        let ran = elsewhere.run(&query);
        assert_contains(&(ran.stdout + &ran.stderr), expected);
    }
    assert_contains(&status(&machine, &[]), "--cert-file");
}

#[test]
fn a_key_on_a_hung_mount_leaves_the_last_good_one_in_use() {
    let old = authority("old");
    let new = authority("new");
    let machine = serving(&old, "");
    let Some((daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    daemon.wait_until_ready();
    let threads = daemon.threads();
    let wait_for_reply = |authority, request, part: &str| {
        wait_for(|| {
            let reply = ask(&daemon, client(authority, None), request);
            if reply.contains(part) { Ok(()) } else { Err(reply) }
        });
    };

    machine.link("hung/key", "server.key");
    for _ in 0..50 {
        assert_contains(&ask(&daemon, client(&old, None), "GET /healthz"), "200 OK");
    }
    daemon.get("/healthz");
    wait_for_reply(&old, "GET /v1/sources", "server.key does not answer");
    assert!(daemon.threads() < threads + 20, "{threads} became {}", daemon.threads());

    let (certificate, key) = issue(&new, "localhost");
    machine.write("server.crt", certificate.pem());
    machine.write("server.key", key.serialize_pem());
    wait_for_reply(&new, "GET /metrics", "\ngaugebox_tls_config_valid 1\n");
}

//! Pushing through a proxy. A plain request to a proxy is one to its store but for its target, so
//! the test's store plays both where the proxy must misbehave.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::json;
use support::certificates::{authority, identity};
use support::otlp::Collector;
use support::remote_write::FaultyStore;
use support::*;

use super::{pushing, wait_for_error};

/// No name server is asked for it, as a proxy is handed the name.
const BEHIND_THE_PROXY: &str = "http://store.invalid/api/v1/write";

fn origin_of(store: &FaultyStore) -> String {
    url::Url::parse(&store.url).unwrap().origin().ascii_serialization()
}

fn start_with_proxy_variable(machine: &Machine, proxy: &str) -> Daemon {
    let mut command = machine.command(["run", "--listen=127.0.0.1:0"]);
    command.env_clear().env("XDG_DATA_HOME", machine.path("data")).env("http_proxy", proxy);
    Daemon(Server::start(&mut command))
}

/// The proxy has echoed the request's head in an error.
fn assert_login_is_hidden(daemon: &Daemon) {
    let shown = wait_for(|| {
        let shown = daemon.log() + daemon.get("/v1/sources").text();
        if shown.contains("proxy-authorization: Basic ****") { Ok(shown) } else { Err(shown) }
    });
    assert!(!shown.contains("s3cr3t") && !shown.contains("bWU6czNjcjN0"), "{shown}");
}

/// Starts a SOCKS5 proxy that joins one connection to the store, and gives its URL.
fn socks_proxy_to(store: &FaultyStore) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5h://{}", listener.local_addr().unwrap());
    let store = origin_of(store).replace("http://", "");
    thread::spawn(move || -> io::Result<u64> {
        let mut client = listener.accept()?.0;
        // The greeting offers one way to log in, and the request has a name and a port.
        client.read_exact(&mut [0; 3])?;
        client.write_all(&[5, 0])?;
        client.read_exact(&mut [0; 5 + "store.invalid".len() + 2])?;
        client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
        let mut store = TcpStream::connect(store)?;
        let mut replies = store.try_clone()?;
        let mut back = client.try_clone()?;
        thread::spawn(move || io::copy(&mut replies, &mut back));
        io::copy(&mut client, &mut store)
    });
    url
}

#[test]
fn the_key_names_the_proxy_and_its_password_shows_nowhere() {
    let proxy = FaultyStore::new("407 Who");
    let address = origin_of(&proxy).replace("//", "//me:s3cr3t@");
    let machine = pushing(BEHIND_THE_PROXY, "", &format!("proxy = '{address}'"));
    let daemon = machine.start();
    wait_for_error(&daemon, "put the user and password in the URL of the proxy");
    proxy.answer(FaultyStore::OK);
    proxy.wait_for_sample(|sample| sample.name() == "one");
    let head = &proxy.received()[0].head;
    assert_contains(head, &format!("POST {BEHIND_THE_PROXY} "));
    assert_contains(head, "proxy-authorization: Basic bWU6czNjcjN0\r\n");
    assert_login_is_hidden(&daemon);
}

#[test]
fn the_password_of_the_environments_proxy_shows_nowhere() {
    let proxy = FaultyStore::new("407 Who");
    let machine = pushing(BEHIND_THE_PROXY, "", "");
    let address = origin_of(&proxy).replace("//", "//me:s3cr3t@");
    let daemon = start_with_proxy_variable(&machine, &address);
    wait_for_error(&daemon, "407");
    assert_login_is_hidden(&daemon);
}

#[test]
fn a_proxy_that_opens_no_tunnel_is_named_with_the_fix() {
    let more = format!("proxy = 'http://{}'", free_address());
    let machine = pushing("https://store.invalid/write", "", &more);
    wait_for_error(&machine.start(), "check the proxy's address, user and password");
}

#[test]
fn a_socks_proxy_is_followed() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(BEHIND_THE_PROXY, "", "");
    let _daemon = start_with_proxy_variable(&machine, &socks_proxy_to(&store));
    store.wait_for_sample(|sample| sample.name() == "one");
}

#[test]
fn the_environment_names_the_proxy_for_all_but_loopback() {
    let [proxy, store] = [FaultyStore::OK; 2].map(FaultyStore::new);
    let local = format!("[[push]]\nurl = '{}'\ninterval = '100ms'", store.url);
    let machine = pushing(BEHIND_THE_PROXY, "", &local);
    let _daemon = start_with_proxy_variable(&machine, &origin_of(&proxy));
    for server in [&proxy, &store] {
        server.wait_for_sample(|sample| sample.name() == "one");
    }
    assert!(proxy.received().iter().all(|request| request.head.contains(BEHIND_THE_PROXY)));
}

#[test]
fn remote_write_arrives_through_a_real_proxy() {
    let (Some(mut store), Some(proxy)) = (Store::prometheus(), Tinyproxy::start()) else { return };
    store.start();
    let machine = pushing(&store.write_url(), "", &format!("proxy = '{}'", proxy.url()));
    let _daemon = machine.start();
    store.wait_for_values("one", &[1.0]);
    proxy.wait_for_request(&format!("POST {}", store.write_url()));
}

#[test]
fn otlp_arrives_through_a_real_proxy_once_the_password_is_right() {
    let (Some(collector), Some(proxy)) = (Collector::started(), Tinyproxy::start()) else { return };
    let keys = |proxy: &str| format!("protocol = 'otlp'\nproxy = '{proxy}'");
    let machine = pushing(&collector.url(), "", &keys(&proxy.url().replace("s3cr3t", "wrong")));
    let daemon = machine.start();
    wait_for_error(&daemon, "the store answered 40");
    assert!(collector.points().is_empty());

    machine.configure(&super::config(&collector.url(), "", &keys(&proxy.url())));
    collector.wait_for_point(|point| point.name == "one");
    proxy.wait_for_request(&format!("POST {}", collector.url()));
    assert_eq!(daemon.get("/v1/sources").json()["pushes"][0]["dropped_samples"], 0);
}

#[test]
fn otlp_over_tls_arrives_through_a_real_proxys_tunnel() {
    let (Some(mut collector), Some(proxy)) = (Collector::new(), Tinyproxy::start()) else { return };
    let authority = authority("collector");
    let (host, _) = collector.address.split_once(':').unwrap();
    collector.machine.write("server.pem", identity(&authority, host));
    collector.start_with(json!({"tls": {"cert_file": "server.pem", "key_file": "server.pem"}}));
    let keys = format!(
        "protocol = 'otlp'\nproxy = '{}'\n[[push.credentials]]\nca-file = 'ca.pem'",
        proxy.url()
    );
    let machine = pushing(&collector.url().replace("http:", "https:"), "", &keys);
    machine.write("ca.pem", authority.pem());
    let _daemon = machine.start();
    collector.wait_for_point(|point| point.name == "one");
    proxy.wait_for_request(&format!("CONNECT {}", collector.address));
}

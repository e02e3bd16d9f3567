//! Pushing through a proxy. A plain request to a proxy is one to its store but for its target, so
//! the test's store plays both.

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
    assert!(!(daemon.log() + daemon.get("/v1/sources").text()).contains("s3cr3t"));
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

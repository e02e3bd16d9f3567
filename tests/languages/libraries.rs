//! The libraries that authors know, under the probes.

use support::certificates::{authority, demanding_server, identity};
use support::*;

use crate::toolchains::{Language, machine_with};

/// Each action fetches over HTTPS, with a certificate and a token that only the host holds.
fn assert_each_fetches(language: Language, actions: &[&str]) {
    let Some(built) = language.built() else { return };
    let ca = authority("ours");
    let web = Origin::https(demanding_server(&ca));
    let url = format!("https://localhost:{}", web.port());
    let tables = |action: &&str| {
        format!(
            "[sources.{action}]\nplugin = 'it'\nlabels.case = '{action}'\ninterval = '1h'
             allow.http = ['{url}']
             config = {{ do = '{action}', target = '{url}/redirect?/gzip?70000' }}
             [[sources.{action}.credentials]]\nurl = '{url}'\nvalue-file = 'token'
             ca-file = 'ca.pem'\ncert-file = 'client.pem'\nkey-file = 'client.pem'
             [sources.ungranted-{action}]\nplugin = 'it'
             config = {{ do = '{action}', target = '{url}/' }}\n"
        )
    };
    let machine = machine_with(&built.probe, &actions.iter().map(tables).collect::<String>());
    machine.write("ca.pem", ca.pem());
    machine.write("client.pem", identity(&ca, "client"));
    machine.write("token", "Bearer s3cr3t-t0k3n");
    let daemon = machine.start();
    for action in actions {
        let got = ["probe_status", "probe_bytes"]
            .map(|name| daemon.metrics().get(name, &[("case", action)]));
        assert_eq!(got, [Some(200.0), Some(70_000.0)], "{}", daemon.source(action));
        let refused = daemon.source(&format!("ungranted-{action}"));
        assert_contains(refused["error"].as_str().unwrap(), "allow.http");
    }
    assert!(web.seen().iter().all(|request| request.contains("Bearer s3cr3t-t0k3n")));
}

#[test]
fn go_s_net_http_goes_through_the_host() {
    assert_each_fetches(Language::Go, &["library", "cloned-transport"]);
}

#[test]
fn python_s_requests_and_urllib_go_through_the_host() {
    assert_each_fetches(Language::Python, &["library", "urllib"]);
}

#[test]
fn javascript_s_fetch_goes_through_the_host() {
    assert_each_fetches(Language::Js, &["library"]);
}

#[test]
fn python_s_redis_keeps_its_connection_to_a_real_server() {
    let Some(built) = Language::Python.built() else { return };
    let server = Machine::bare();
    let Some(redis) = Redis::start(&server) else { return };
    redis.ask("SET answer 42");
    let at = redis.address();
    let machine = machine_with(
        &built.probe,
        &format!(
            "[sources.it]\ninterval = '50ms'\nallow.tcp = ['{at}']
             config = {{ do = 'redis', target = '{at}' }}"
        ),
    );
    let daemon = machine.start();
    daemon.wait_for_a_call("it");
    assert_eq!(daemon.metrics().get("probe_answer", &[]), Some(42.0), "{}", daemon.source("it"));
    // The others are the wait for the server to start, and the two of `ask`.
    assert_contains(&redis.ask("INFO stats"), "total_connections_received:4\r");
}

#[test]
fn go_s_own_dial_fails_with_what_to_use_in_a_plugin_and_in_a_plain_program() {
    let Some(built) = Language::Go.built() else { return };
    let peer = Origin::tcp();
    let at = &peer.address;
    let source = format!("[sources.it]\nallow.tcp = ['{at}']\n");
    let plugin = machine_with(
        &built.probe,
        &format!("{source}config = {{ do = 'bare-dial', target = '{at}' }}"),
    );
    assert_contains(&plugin.run(&["once"]).stdout, "gaugebox.Dial");

    let program = Machine::new(&source);
    program.write(
        "main.go",
        format!(
            r#"package main
               import ("log"; "net")
               func main() {{ _, err := net.Dial("tcp", "{at}"); log.Fatal(err) }}"#
        ),
    );
    let mut build = program.program("go");
    build.args(["build", "-o", "plugins.d/it.wasm", "main.go"]);
    Ran::of(build.env("GOOS", "wasip1").env("GOARCH", "wasm")).success();
    assert_contains(&program.run(&["once"]).stdout, "a WASI preview 1 program has no network");
}

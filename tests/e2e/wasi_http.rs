//! A program that is built with stock `wasi:http` bindings, and with none of gaugebox's code.

use serde_json::json;

use crate::network::assert_urls_are_confined;
use support::*;

fn machine() -> Machine {
    let machine = Machine::new("");
    machine.write("plugins.d/puppet.wasm", fetcher());
    machine
}

#[test]
fn it_reaches_only_what_is_granted_however_its_url_is_spelt() {
    assert_urls_are_confined(&machine());
}

#[test]
fn it_gets_the_source_s_credentials_without_seeing_them_and_is_replayed() {
    let web = Origin::http();
    let at = &web.address;
    let echo = format!("GET http://{at}/echo");
    let machine = machine();
    machine.write("token", "Bearer s3cr3t-t0k3n");
    machine.configure(&format!(
        "[sources.puppet]\ntimeout = '1m'\nallow.http = ['http://{at}']\nconfig.probes = {}
         [[sources.puppet.credentials]]\nurl = 'http://{at}/'\nvalue-file = 'token'",
        json!([["fetch", echo]])
    ));
    let recorded = machine.run(&["once", "--format=json", "--record=tape.json"]).success();
    assert_contains(&web.seen().concat(), "Authorization: Bearer s3cr3t-t0k3n");
    assert_contains(&recorded, "Authorization: ******");
    assert_eq!(machine.succeed(&["once", "--format=json", "--replay=tape.json"]), recorded);
    assert_eq!(web.seen().len(), 1);
}

#[test]
fn each_reply_is_capped_and_so_are_all_that_it_holds_at_once() {
    let web = Origin::http();
    let [zipped, over, largest] = ["gzip?1048576", "gzip?1048577", "bytes?1000000"]
        .map(|path| format!("GET http://{}/{path}", web.address));
    let daemon = machine().assert_probes(
        "",
        &format!(
            "memory = '16MiB'\nmax-read-size = '1MiB'\ntimeout = '1m'\ninterval = '1h'
             allow.http = ['http://{}']",
            web.address
        ),
        &[
            ("fetch-size", &zipped, "200 1048576"),
            ("fetch", &over, "too-large"),
            ("hoard", &largest, "8"),
        ],
    );
    assert_contains(&daemon.source("puppet")["refused"].to_string(), "half of `memory`");
}

#[test]
fn a_revoked_grant_ends_a_request_that_is_under_way() {
    let web = Origin::http();
    let machine = machine();
    let script = format!(
        "[sources.puppet]\ntimeout = '1h'\nconfig.probes = [['fetch', 'GET http://{}/hang']]",
        web.address
    );
    machine.configure(&format!("{script}\nallow.http = ['http://{}']", web.address));
    let _daemon = machine.launch();
    wait_for(|| web.seen().pop().ok_or("no request".into()));
    machine.configure(&script);
    wait_for(|| (web.connections().closed == 1).then_some(()).ok_or("it is open".into()));
    assert_eq!(web.seen().len(), 1);
}

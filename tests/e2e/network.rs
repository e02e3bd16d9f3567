//! HTTP and TCP under grants.

use serde_json::json;

use support::*;

#[test]
fn a_request_reaches_only_what_is_granted_however_its_url_is_spelt() {
    assert_urls_are_confined(&Machine::with_puppet(""));
}

/// The machine's plugin `puppet` makes the requests.
pub fn assert_urls_are_confined(machine: &Machine) {
    let granted = Origin::http();
    let other = Origin::http();
    let cases = [
        // What it asks for, what it gets, and what the server sees of it.
        ("GET http://A/api/a?q=../1#top", "200 hello", "GET /api/a?q=../1"),
        ("get HTTP://A/%61pi/./x/../b", "200 hello", "GET /api/b"),
        ("GET http://A/api/%2f", "200 hello", "GET /api/%2F"),
        ("HEAD http://A/api", "200 ", "HEAD /api"),
        ("POST http://A/write/x|ping", "200 hello", "POST /write/x"),
        ("GET http://A/api/redirect?/admin", "302 moved", "GET /api/redirect?/admin"),
        ("GET http://A/api/redirect?http://B/", "302 moved", "GET /api/redirect?http://B/"),
    ];
    let refused = [
        "GET http://A/admin",
        "GET http://A/api2",
        "GET http://A/API/a",
        "GET http://A//api/a",
        "GET http://A/api%2fa",
        "GET http://A/api/../admin",
        "GET http://A/api/%2e%2E/admin",
        "GET http://A/api/.\t./admin",
        "GET http://A/api\\..\\admin",
        "GET http://A/api/..%2fadmin",
        "GET http://A/api/..%5Cadmin",
        "GET http://A/api/..;/admin",
        "GET http://A/api/%252e%252e/admin",
        "GET http://A/api/%c0%ae%c0%ae/admin",
        "GET http://A/api/%u002e%u002e/admin",
        "GET http://user:hunter2@A/api/a",
        "GET http://A@B/api/a",
        "GET http://B\\@A/api/a",
        "GET http://B/api/a",
        "GET https://A/api/a",
        "GET file:///api/a",
        "GET http://A/write/x",
        "DELETE http://A/api/a",
        "TRACE http://A/api/a",
        "GET http://A/api/a|GET /admin HTTP/1.1",
        "GET http://A/api/a|Host: other",
        "GET http://A/api/a|X_HTTP_Method_Override: DELETE",
        "GET http://A/api/a|X-Original-URL: /admin",
    ];
    let fill = |text: &str| {
        let a = &granted.address;
        let b = &other.address;
        let text = text.replace("//A", &format!("//{a}")).replace("@A", &format!("@{a}"));
        text.replace("//B", &format!("//{b}")).replace("@B", &format!("@{b}"))
    };
    let all = cases
        .map(|case| (fill(case.0), case.1))
        .into_iter()
        .chain(refused.map(|url| (fill(url), "denied")));
    let all: Vec<_> = all.collect();
    let probes: Vec<_> =
        all.iter().map(|(request, result)| ("fetch", &**request, *result)).collect();
    let grants = fill("interval = '1h'\nallow.http = ['http://A/api/', 'POST http://A/write']");
    let daemon = machine.assert_probes("", &grants, &probes);

    assert_eq!(granted.targets(), cases.map(|case| fill(case.2)));
    assert_eq!(other.seen(), [""; 0]);
    assert!(!daemon.source("puppet").to_string().contains("hunter2"));
}

#[test]
fn the_line_that_a_refusal_offers_allows_the_access_and_shows_everywhere() {
    let web = Origin::http();
    let peer = Origin::tcp();
    let by_name = format!("localhost:{}", peer.port());
    let get = format!("GET http://{}/a?key=hunter2", web.address);
    let put = format!("PUT http://{}/b", web.address);
    let sockets = Machine::bare();
    let socket = Origin::unix(&sockets.path("odd [name].sock"));
    let on_socket = format!(
        "GET unix:{}:/a?key=hunter2",
        Origin::http_on_unix(&sockets.path("a web.sock")).address
    );
    for (operation, target, result) in [
        ("fetch", &*get, "200 hello"),
        ("fetch", &put, "200 hello"),
        ("wasi-connect", &peer.address, "pong"),
        ("wasi-connect", &by_name, "pong"),
        ("connect", &peer.address, "pong"),
        ("connect", &by_name, "pong"),
        ("connect", &socket.address, "pong"),
        ("fetch", &on_socket, "200 hello"),
        ("lines", "$HERE/gaugebox.log", "a line\n"),
        ("wasi-read", "$HERE/odd [name]", "text"),
        ("wasi-list", "$HERE/plugins.d", "[puppet.wasm]"),
    ] {
        let probes = json!([[operation, target]]);
        let machine = Machine::with_puppet(&format!("sources.puppet.config.probes = {probes}"));
        machine.write("odd [name]", "text");
        machine.write("gaugebox.log", "a line\n");
        let daemon = machine.start();
        let line = daemon.remedies("puppet").remove(0);
        assert!(!daemon.source("puppet").to_string().contains("hunter2"));
        assert_contains(&machine.run(&["status", "--listen", &daemon.address]).stdout, &line);
        assert_contains(&machine.run(&["once"]).stdout, &line);
        drop(daemon);
        machine.assert_probes("", &line, &[(operation, target, result)]);
    }
}

#[test]
fn a_reply_is_capped_after_decompression_and_a_request_in_time() {
    let web = Origin::http();
    let requests =
        ["bytes?4096", "bytes?4097", "gzip?4096", "gzip?4097", "gzip?100000", "hang", "not-gzip"];
    let [at, over, zipped, zipped_over, bomb, hang, plain] =
        requests.map(|path| format!("GET http://{}/{path}", web.address));
    Machine::with_puppet("").assert_probes(
        "",
        &format!("max-read-size = '4KiB'\ntimeout = '1m'\nallow.http = ['http://{}']", web.address),
        &[
            ("fetch-size", &at, "200 4096"),
            ("fetch-size", &over, "too-large"),
            ("fetch-size", &zipped, "200 4096"),
            ("fetch-size", &zipped_over, "too-large"),
            ("fetch-size", &bomb, "too-large"),
            ("fetch", &plain, "the reply is not the gzip that it says it is: invalid gzip header"),
            ("fetch-within-ms 50", &hang, "timed-out"),
        ],
    );
    // With no time of its own, it ends before the call does.
    let grant = format!("allow.http = ['http://{}']", web.address);
    Machine::with_puppet("").assert_probes("", &grant, &[("fetch", &hang, "timed-out")]);
}

#[test]
fn tcp_goes_only_to_granted_addresses_and_nothing_listens() {
    let granted = Origin::tcp();
    let other = Origin::tcp();
    let daemon = Machine::with_puppet("").assert_probes(
        "",
        &format!("interval = '1h'\nallow.tcp = ['localhost:{}']", granted.port()),
        &[
            ("wasi-connect", &format!("LocalHost:{}", granted.port()), "pong"),
            ("wasi-connect", &other.address, "denied"),
            ("wasi-connect", &format!("localhost:{}", other.port()), "denied"),
            ("wasi-listen", "127.0.0.1:0", "denied"),
            ("wasi-listen", "0.0.0.0:0", "denied"),
            ("wasi-udp", "127.0.0.1:0", "denied"),
            ("fetch", &format!("GET http://{}/", granted.address), "denied"),
        ],
    );
    assert_eq!((granted.seen(), other.seen()), (vec!["ping".to_owned()], Vec::new()));
    assert_contains(&daemon.source("puppet")["refused"].to_string(), "a UDP socket");
}

#[test]
fn no_grant_reaches_gaugeboxs_own_listener() {
    let machine = Machine::with_puppet("");
    let daemon = machine.start();
    let port = daemon.address.rsplit(':').next().unwrap();
    let hosts = ["127.0.0.1", "localhost", "0.0.0.0", "[::ffff:127.0.0.1]"]
        .map(|host| format!("{host}:{port}"));
    let urls = hosts.clone().map(|host| format!("http://{host}/healthz"));
    let mut probes: Vec<_> = urls.iter().map(|url| ("fetch", format!("GET {url}"))).collect();
    probes.extend(hosts[..2].iter().map(|host| ("wasi-connect", host.clone())));
    probes
        .extend(hosts.iter().flat_map(|host| [("connect", host.clone()), ("peer", host.clone())]));
    machine.configure(&format!(
        "[sources.puppet]\nallow.http = {}\nallow.tcp = {}\nconfig.probes = {}",
        json!(urls),
        json!(hosts),
        json!(probes)
    ));

    let served = daemon.wait_for_metrics(|metrics| !metrics.select("probe", &[]).is_empty());
    let once = machine.once(&["--listen", &daemon.address]);
    for (operation, target) in probes {
        // A name may have a second address, at which nothing listens.
        for result in [&served, &once].map(|metrics| metrics.probe(operation, &target)) {
            assert!(matches!(result, Some("denied" | "failed")), "{target}: {result:?}");
        }
    }
    assert_eq!(daemon.remedies("puppet"), [""; 0]);
    assert_contains(&daemon.source("puppet")["refused"].to_string(), "gaugebox's own address");
}

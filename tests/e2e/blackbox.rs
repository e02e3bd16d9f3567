//! The `blackbox` built-in.

use std::path::Path;

use support::certificates::{authority, self_signed_server, server_until};
use support::*;

const SUCCESS: &str = "probe_success";
const STATUS: &str = "probe_http_status_code";
const EXPIRY: &str = "probe_ssl_earliest_cert_expiry";

fn config(targets: &[String], more: &str) -> String {
    format!("[sources.blackbox]\nconfig.targets = {targets:?}\n{more}")
}

/// What it serves, and its warnings.
fn collect(machine: &Machine) -> (Exposition, String) {
    let ran = machine.run(&["once", "--format=prometheus"]);
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    (Exposition::parse(&ran.stdout), ran.stderr)
}

/// Whether openssl trusts the server, and when it says that its certificate expires.
fn ask_openssl(openssl: &Path, machine: &Machine, server: &str) -> (bool, f64) {
    let run =
        |words: &str| Ran::of(machine.program(openssl.to_str().unwrap()).args(words.split(' ')));
    let shown = run(&format!("s_client -connect {server}")).stdout;
    machine.write("shown.pem", shown);
    let verified = run("verify -CAfile ca.pem -verify_hostname localhost shown.pem");
    let end = run("x509 -in shown.pem -noout -enddate").success();
    let date = ["+%s", "--date", end.trim().trim_start_matches("notAfter=")];
    let seconds = Ran::of(machine.program("date").args(date)).success();
    (verified.code == Some(0), seconds.trim().parse().unwrap())
}

#[test]
fn it_agrees_with_openssl_on_a_valid_an_expired_and_an_untrusted_certificate() {
    let Some((openssl, promtool)) = tool("openssl").zip(tool("promtool")) else { return };
    let (trusted, stranger) = (authority("trusted"), authority("stranger"));
    let cases = [(&trusted, 2090, ""), (&trusted, 2020, "expired"), (&stranger, 2091, "ca-file")];
    let origins = cases.map(|(issuer, year, _)| Origin::https(server_until(issuer, year)));
    let servers = origins.each_ref().map(|origin| format!("localhost:{}", origin.port()));
    let targets_of = |server| [format!("https://{server}/"), format!("tls://{server}")];
    let targets: Vec<_> = servers.iter().flat_map(targets_of).collect();
    let credential =
        |url| format!("[[sources.blackbox.credentials]]\nurl = '{url}'\nca-file = 'ca.pem'\n");
    let credentials: String = targets.iter().map(credential).collect();
    let machine = Machine::new(&config(&targets, &format!("timeout = '60s'\n{credentials}")));
    machine.write("ca.pem", trusted.pem());

    let (metrics, warnings) = collect(&machine);
    for (server, (.., why)) in servers.iter().zip(cases) {
        let (is_trusted, expiry) = ask_openssl(&openssl, &machine, server);
        assert_eq!(is_trusted, why.is_empty());
        for target in targets_of(server) {
            let found = [SUCCESS, EXPIRY].map(|name| metrics.get(name, &[("target", &target)]));
            assert_eq!(found, [Some(is_trusted.into()), Some(expiry)], "{target}: {warnings}");
            let warning = warnings.lines().find(|line| line.contains(&target));
            assert_eq!(warning.map(|line| line.contains(why)), (!is_trusted).then_some(true));
        }
    }
    assert_eq!(promtool_remarks(&promtool, &metrics.text), "");
}

#[test]
fn it_agrees_with_openssl_on_self_signed_certificates() {
    let Some(openssl) = tool("openssl") else { return };
    let stranger = self_signed_server("localhost", 2090).1;
    for (name, year, is_listed, why) in [
        ("localhost", 2090, true, ""),
        ("localhost", 2020, true, "expired"),
        ("other", 2090, true, "not valid for name"),
        ("localhost", 2090, false, "self-signed, name it in a `ca-file`"),
    ] {
        let (settings, pem) = self_signed_server(name, year);
        let origin = Origin::https(settings);
        let server = format!("localhost:{}", origin.port());
        let more =
            "timeout = '60s'\ncredentials = [{ url = '{config.targets}', ca-file = 'ca.pem' }]";
        let machine = Machine::new(&config(&[format!("https://{server}/")], more));
        machine.write("ca.pem", if is_listed { &pem } else { &stranger });
        let (metrics, warnings) = collect(&machine);
        let (is_trusted, expiry) = ask_openssl(&openssl, &machine, &server);
        let found = [SUCCESS, EXPIRY].map(|name| metrics.get(name, &[]));
        assert_eq!((found, is_trusted), ([Some(is_trusted.into()), Some(expiry)], why.is_empty()));
        assert_contains(&warnings, why);
    }
}

#[test]
fn redirects_are_followed_as_far_as_the_grants_allow() {
    let (origin, elsewhere) = (Origin::http(), Origin::http());
    let targets = [
        origin.url("redirect?a/../b#near"),
        origin.url(format!("redirect?{}#far", elsewhere.url("c"))),
    ];
    let grant = format!("timeout = '60s'\nallow.http = ['{}']", origin.url(""));
    let (metrics, warnings) = collect(&Machine::new(&config(&targets, &grant)));
    let found = |name: &str| {
        let target = origin.url(name);
        [SUCCESS, STATUS].map(|name| metrics.get(name, &[("target", &target)]))
    };
    assert_eq!(found("redirect#near"), [Some(1.0), Some(200.0)]);
    assert!(origin.targets().contains(&"GET /b".into()));
    assert_eq!(found("redirect#far"), [Some(0.0), Some(302.0)]);
    let far = elsewhere.url("c");
    assert_contains(&warnings, &format!("redirects to {far}: not granted; add \"{far}\""));
    assert_eq!(elsewhere.connections().opened, 0);
}

#[test]
fn fifty_targets_of_which_ten_hang_are_all_reported_at_each_call() {
    let origin = Origin::http();
    let path = |n| if n < 10 { format!("{n}/hang") } else { format!("{n}/") };
    let targets: Vec<_> = (0..50).map(|n| origin.url(path(n))).collect();
    let machine = Machine::new(&config(&targets, "interval = '100ms'"));
    let daemon = machine.start();
    for calls in 1..=2 {
        daemon.wait_for_source("blackbox", |source| {
            source["cost"]["collections"].as_u64() >= Some(calls)
        });
        let metrics = daemon.metrics();
        let found = targets.iter().map(|target| metrics.get(SUCCESS, &[("target", target)]));
        assert!(found.eq((0..50).map(|n| Some(f64::from(n >= 10)))), "{}", metrics.text);
    }
}

#[test]
fn a_target_past_max_open_files_is_neither_up_nor_down() {
    let origin = Origin::http();
    let targets = [origin.url("a"), format!("tcp://{}", origin.address)];
    let limits = "timeout = '60s'\nmax-open-files = 1";
    let (metrics, warnings) = collect(&Machine::new(&config(&targets, limits)));
    assert_eq!(metrics.lines(SUCCESS), [format!("{SUCCESS}{{target=\"{}\"}} 1", targets[0])]);
    assert_contains(&warnings, "raise `max-open-files`");
}

#[test]
fn a_recording_replays_to_the_same_output_once_the_servers_are_gone() {
    let site = Machine::bare();
    site.write("site/docs/index.html", "hello");
    let address = free_address();
    let Some(nginx) = Nginx::start(&site, &address) else { return };
    let secure = Origin::https(server_until(&authority("stranger"), 2090));
    let mut targets = vec![
        format!("http://{address}/docs/"),
        format!("http://{address}/absent?key=1"),
        format!("tcp://{address}"),
        format!("tcp://{}", free_address()),
        format!("https://localhost:{}/", secure.port()),
        format!("tls://localhost:{}", secure.port()),
    ];
    // nginx redirects these to the first, so that tasks of one name overlap.
    targets.extend((0..8).map(|n| format!("http://{address}/docs#{n}")));
    let machine = Machine::new(&config(&targets, "timeout = '60s'"));
    let recorded = machine.succeed(&["once", "--format=json", "--record=tape.json"]);

    drop(nginx);
    let connections = secure.connections().opened;
    assert_eq!(machine.succeed(&["once", "--format=json", "--replay=tape.json"]), recorded);
    assert_eq!(secure.connections().opened, connections);
    let replayed = machine.succeed(&["once", "--format=prometheus", "--replay=tape.json"]);
    let metrics = Exposition::parse(&replayed);
    assert_eq!([SUCCESS, STATUS, EXPIRY].map(|name| metrics.select(name, &[]).len()), [14, 10, 2]);
    assert_eq!(metrics.select(SUCCESS, &[]).iter().map(|(_, up)| up).sum::<f64>(), 10.0);
}

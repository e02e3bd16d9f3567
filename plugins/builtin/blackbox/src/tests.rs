use gaugebox_sdk::host::ErrorKind;
use gaugebox_sdk::testing::{Collected, FakeHost};
use gaugebox_sdk::tls::{Certificate, Peer};

use super::*;

/// Its success, status and expiry, and its warnings.
fn probe(fake: &FakeHost, target: &str) -> ([Option<f64>; 3], String) {
    let config = format!(r#"{{"targets": "{target}"}}"#);
    let collected: Collected = fake.start::<Blackbox>(&config).unwrap().collect().unwrap();
    let value = |name| collected.value(name, &[]);
    assert_eq!(value("probe_duration_seconds").is_some(), value("probe_success").is_some());
    let names = ["probe_success", "probe_http_status_code", "probe_ssl_earliest_cert_expiry"];
    (names.map(value), collected.warnings().join("\n"))
}

fn redirect(fake: &FakeHost, from: &str, to: &str) {
    fake.respond_with_headers(from, 302, &[("location", to)], "");
}

fn set_expiries(fake: &FakeHost, server: &str, expiries: &[f64]) {
    let certificate = |&not_after| Certificate { not_after, ..Certificate::default() };
    let certificates = expiries.iter().map(certificate).collect();
    fake.set_peer(server, Peer { certificates, distrust: None });
}

#[test]
fn only_a_2xx_is_a_success_and_no_reply_has_no_status() {
    let fake = FakeHost::new();
    let refused = "http://a/: connection refused".into();
    assert_eq!(probe(&fake, "http://a/?key=secret"), ([Some(0.0), None, None], refused));
    for (status, success) in [(200, 1.0), (204, 1.0), (302, 0.0), (404, 0.0), (503, 0.0)] {
        fake.respond("http://a/", status, "");
        let (values, warnings) = probe(&fake, "http://a/");
        assert_eq!(values, [Some(success), Some(status.into()), None]);
        assert_eq!(warnings.starts_with(&format!("http://a/: status {status}")), success == 0.0);
    }
}

#[test]
fn ten_redirects_are_followed_and_no_more() {
    let fake = FakeHost::new();
    fake.respond("http://a/0", 200, "");
    (1..=11).for_each(|n| redirect(&fake, &format!("http://a/{n}"), &(n - 1).to_string()));
    assert_eq!(probe(&fake, "http://a/10"), ([Some(1.0), Some(200.0), None], String::new()));
    let warning = "http://a/11 redirects to http://a/1: over 10 redirects".into();
    assert_eq!(probe(&fake, "http://a/11"), ([Some(0.0), Some(302.0), None], warning));
}

#[test]
fn the_expiry_is_the_earliest_of_every_chain_on_the_way() {
    let fake = FakeHost::new();
    redirect(&fake, "http://a/", "https://a/");
    redirect(&fake, "https://a/", "https://b:8443/");
    fake.respond("https://b:8443/", 200, "");
    set_expiries(&fake, "a:443", &[30.0, 10.0]);
    let (values, warnings) = probe(&fake, "https://b:8443/");
    assert_eq!(values, [Some(1.0), Some(200.0), None]);
    assert!(warnings.contains("no certificate came from b:8443"), "{warnings}");

    set_expiries(&fake, "b:8443", &[20.0]);
    assert_eq!(probe(&fake, "http://a/"), ([Some(1.0), Some(200.0), Some(10.0)], String::new()));
}

#[test]
fn what_the_host_refuses_is_neither_up_nor_down() {
    let fake = FakeHost::new();
    fake.fail("tcp://a:1", ErrorKind::Denied);
    fake.fail("http://a/large", ErrorKind::TooLarge);
    for target in ["tcp://a:1", "http://a/large"] {
        let (values, warnings) = probe(&fake, target);
        assert!(values == [None; 3] && warnings.starts_with(target), "{values:?} {warnings}");
    }
}

#[test]
fn a_redirect_that_cannot_be_followed_is_no_success() {
    let fake = FakeHost::new();
    let login = "http://me:secret@b/login;id=secret?ticket=secret";
    redirect(&fake, "http://a/", login);
    fake.fail(login, ErrorKind::Denied);
    let (values, warnings) = probe(&fake, "http://a/");
    assert_eq!(values, [Some(0.0), Some(302.0), None]);
    assert!(warnings.starts_with("http://a/ redirects to http://b/login: "), "{warnings}");
    assert!(!warnings.contains("secret"), "{warnings}");
}

#[test]
fn a_target_that_is_wrong_fails_with_its_key() {
    for (target, why) in [
        ("db:5432", "to start with http://"),
        ("unix:/run/a.sock:/", "to start with http://"),
        ("tls://db", "to end with a port"),
        ("tcp://db:*", "to end with a port"),
        ("https://me:secret@a/", "no user or password"),
    ] {
        let config = format!(r#"{{"targets": ["tcp://a:1", "{target}"]}}"#);
        let error = FakeHost::new().start::<Blackbox>(&config).err().unwrap().to_string();
        assert!(error.starts_with("config.targets[1]: ") && error.contains(why), "{error}");
    }
}

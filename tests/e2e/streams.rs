//! Byte streams and Unix sockets under grants.

use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use serde_json::json;

use support::certificates::{authority, demanding_server, identity};
use support::*;

#[test]
fn a_stream_goes_only_to_a_granted_address_and_is_held_to_its_limits() {
    let granted = Origin::tcp();
    let other = Origin::tcp();
    let by_name = format!("LocalHost:{}", granted.port());
    let daemon = Machine::with_puppet("").assert_probes(
        "",
        &format!("interval = '1h'\ntimeout = '1m'\nmax-open-files = 5\nallow.tcp = ['{by_name}']"),
        &[
            ("connect", &by_name, "pong"),
            ("connect", &other.address, "denied"),
            ("connect", &format!("localhost:{}", other.port()), "denied"),
            ("connect", &format!("redis://me:hunter2@{by_name}"), "denied"),
            ("wait-then-talk", &by_name, "Err(IoError::TimedOut), pong"),
            ("finish", &by_name, r#"["pong\n", ""]"#),
            ("read-closed", &by_name, "the stream is closed"),
            ("hoard", &by_name, "5"),
        ],
    );
    assert_eq!(other.connections().opened, 0);
    let refused = daemon.source("puppet")["refused"].to_string();
    assert!(
        refused.contains("raise `max-open-files`") && !refused.contains("hunter2"),
        "{refused}"
    );
}

#[test]
fn the_host_does_a_stream_s_tls_with_the_certificates_that_are_meant_for_streams() {
    let ca = authority("ours");
    let server = Origin::https(demanding_server(&ca));
    let at = format!("localhost:{}", server.port());
    let machine = Machine::with_puppet("");
    machine.write("ca.pem", ca.pem());
    machine.write("client.pem", identity(&ca, "client"));
    let get = |scheme: &str| {
        machine.configure(&format!(
            "[sources.puppet]\ntimeout = '1m'\nconfig.probes = [['get', 'tls://{at}']]
             allow.tcp = ['{at}']\n[[sources.puppet.credentials]]\nurl = '{scheme}://{at}'
             ca-file = 'ca.pem'\ncert-file = 'client.pem'\nkey-file = 'client.pem'"
        ));
        machine.once(&[]).probe("get", &format!("tls://{at}")).unwrap().to_owned()
    };
    assert_eq!(get("tls"), "HTTP/1.1 200 OK");
    assert_contains(&get("https"), "name its authority in a `ca-file`");
}

#[test]
fn a_socket_that_is_not_granted_is_out_of_reach_by_links_dots_and_abstract_names() {
    let machine = Machine::with_puppet("");
    let _granted = Origin::unix(&machine.path("root/run/open/a.sock"));
    let other = Origin::unix(&machine.path("root/run/closed/b.sock"));
    let name = machine.expand("$HERE/abstract");
    let unnamed = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    machine.write("root/run/open/file.sock", "");
    machine.link("a.sock", "root/run/open/to-a.sock");
    machine.link("../closed/b.sock", "root/run/open/to-b.sock");
    machine.link("/run/closed", "root/run/open/folder");
    machine.link(&other.address, "root/run/open/out-of-root.sock");
    machine.link("open/a.sock", "root/run/in.sock");
    machine.link("../run", "root/var/run");
    let daemon = machine.assert_probes(
        "root = 'root'",
        "interval = '1h'\nallow.unix = ['/run/open/**']\nallow.read = ['/**']",
        &[
            ("connect", "/run/open/a.sock", "pong"),
            ("connect", "unix:///run//open/./to-a.sock", "pong"),
            ("connect", "/run/open/file.sock", "not a socket"),
            ("connect", "/run/open/missing.sock", "there is no such socket"),
            ("connect", "/run/open/out-of-root.sock", "there is no such socket"),
            ("connect", "/run/closed/b.sock", "denied"),
            ("connect", "/run/open/to-b.sock", "denied"),
            ("connect", "/run/open/folder/b.sock", "denied"),
            ("connect", "/run/open/../closed/b.sock", "denied"),
            ("connect", "/run/in.sock", "denied"),
            ("connect", "run/open/a.sock", "denied"),
            ("connect", &format!("@{name}"), "denied"),
            ("connect", &format!("unix:@{name}"), "denied"),
            ("connect", &format!("\0{name}"), "denied"),
            ("fetch", "GET unix:/run/open/a.sock:/", "denied"),
        ],
    );
    assert_eq!(other.connections().opened, 0);
    unnamed.set_nonblocking(true).unwrap();
    assert!(unnamed.accept().is_err());
    assert_contains(&daemon.remedies("puppet")[0], r#""/run/closed/b.sock""#);
    drop(daemon);

    let older_name = "/var/run/open/a.sock";
    let grant = format!("allow.unix = ['{older_name}']");
    machine.assert_probes("root = 'root'", &grant, &[("connect", older_name, "pong")]);
}

#[test]
fn under_an_http_grant_on_a_socket_no_other_path_or_method_gets_through() {
    let machine = Machine::with_puppet("");
    let docker = Origin::http_on_unix(&machine.path("root/run/docker.sock"));
    let other = Origin::http_on_unix(&machine.path("root/run/other.sock"));
    machine.link("other.sock", "root/run/link.sock");
    machine.write("token", "Bearer s3cr3t-t0k3n");
    let refused = [
        "GET unix:/run/docker.sock:/containers",
        "GET unix:/run/docker.sock:/containers/json2",
        "GET unix:/run/docker.sock:/containers/json/../1/export",
        "GET unix:/run/docker.sock:/containers/json/..%2f1/export",
        "GET unix:/run/docker.sock:/containers/json/../../../other.sock:/containers/json",
        "GET unix:/run/docker.sock:/containers/json|POST /containers/create HTTP/1.1",
        "GET unix:/run/docker.sock:/containers/json|X-HTTP-Method-Override: POST",
        "POST unix:/run/docker.sock:/containers/json",
        "CONNECT unix:/run/docker.sock:/containers/json",
        "GET unix:/run/other.sock:/containers/json",
        "GET unix:/run/link.sock:/containers/json",
        "GET unix:/run/../run/docker.sock:/containers/json",
    ];
    let mut probes = vec![
        ("fetch", "GET unix:/run/docker.sock:/containers/json?all=1|Upgrade: tcp", "200 hello"),
        ("connect", "/run/docker.sock", "denied"),
    ];
    probes.extend(refused.map(|request| ("fetch", request, "denied")));
    machine.assert_probes(
        "root = 'root'",
        "interval = '1h'
         allow.http = ['unix:/run/docker.sock:/containers/json', 'unix:/run/link.sock:/']
         credentials = [{ url = 'unix:/run/docker.sock:/', value-file = 'token' }]",
        &probes,
    );
    assert_eq!(docker.targets(), ["GET /containers/json?all=1"]);
    let request = docker.seen().concat();
    assert!(request.contains("Host: localhost") && request.contains("Bearer s3cr3t-t0k3n"));
    assert!(!request.contains("Upgrade"), "{request}");
    assert_eq!(other.connections().opened, 0);
}

/// The config that revokes the grant is one that the plugin refuses, so its old instance runs on,
/// and is not called for an hour.
#[test]
fn a_stream_lasts_from_call_to_call_and_closes_the_moment_that_its_grant_is_revoked() {
    let sockets = Machine::bare();
    for (key, server) in [("tcp", Origin::tcp()), ("unix", Origin::unix(&sockets.path("a.sock")))] {
        let script = format!(
            "[sources.puppet]\ninterval = '1h'\nrefresh = true\nconfig.probes = {}",
            json!([["talk", server.address]])
        );
        let machine =
            Machine::with_puppet(&format!("{script}\nallow.{key} = ['{}']", server.address));
        let daemon = machine.start();
        daemon.wait_for_metrics(|_| server.seen().len() >= 2);
        assert_eq!((server.connections().opened, server.connections().closed), (1, 0));

        machine.configure(&format!("{script}\nconfig.init-fault = 'error'"));
        wait_for(|| (server.connections().closed == 1).then_some(()).ok_or("it is open".into()));
        daemon.wait_for_metrics(|metrics| metrics.probe("talk", &server.address) == Some("denied"));
        assert_eq!(server.connections().opened, 1);
    }
}

//! Parts of files, links, certificates and the clock, and all of `gaugebox:system` in recordings.

use std::os::unix::fs::MetadataExt;

use serde_json::json;

use support::certificates::{authority, demanding_server};
use support::*;

/// The year 4096, which is when the tests' certificates end.
const NOT_AFTER: &str = "67090118400";

#[test]
fn a_part_of_a_file_of_any_size_is_read_with_the_file_s_identity() {
    let machine = Machine::with_puppet("");
    machine.write("open/large", "abcdef".repeat(1000));
    machine.write("secret", "hidden\n");
    machine.link("../secret", "open/out");
    let file = machine.path("open/large").metadata().unwrap();
    machine.assert_probes(
        "",
        "max-read-size = '1KiB'\nallow.read = ['open/*']",
        &[
            (
                "part 3",
                "$HERE/open/large",
                &format!("cde of 6000 in {}:{}", file.dev(), file.ino()),
            ),
            ("part 1025", "$HERE/open/large", "too-large"),
            ("part", "$HERE/open/missing", "not-found"),
            ("part", "$HERE/secret", "denied"),
            ("part", "$HERE/open/out", "denied"),
            ("lines", "$HERE/secret", "denied"),
            ("lines", "$HERE/open/out", "denied"),
        ],
    );
}

#[test]
fn a_granted_link_is_read_wherever_it_leads() {
    let machine = Machine::with_puppet("");
    machine.write("open/a/file", "");
    machine.link("/no/where", "open/a/dangling");
    machine.link("its secret", "other/link");
    machine.link("../other", "open/folder");
    let namespace = std::fs::read_link("/proc/self/ns/net").unwrap().display().to_string();
    machine.assert_probes(
        "",
        "allow.read = ['open/*/*', 'other/file', '/proc/self/ns/net']",
        &[
            ("link", "$HERE/open/a/dangling", "/no/where"),
            ("link", "/proc/self/ns/net", &namespace),
            ("link", "$HERE/open/a/file", "not a link"),
            ("link", "$HERE/open/a/missing", "not-found"),
            ("link", "$HERE/other/link", "denied"),
            ("link", "$HERE/open/folder/link", "not-found"),
            ("link", "/proc/self/exe", "denied"),
        ],
    );
}

#[test]
fn each_mount_point_of_a_batch_is_granted_and_measured_by_itself() {
    let machine = Machine::with_puppet("");
    for file in ["root/measured/file", "root/read/file", "root/other/file"] {
        machine.write(file, "");
    }
    machine.link("other", "root/link");
    let usage = rustix::fs::statvfs(machine.path("root")).unwrap();
    let size = usage.f_blocks * usage.f_frsize;
    machine.assert_probes(
        "root = 'root'",
        "allow.disk-usage = ['/measured', '/missing', '/link']\nallow.read = ['/read/*']",
        &[(
            "disks",
            "/other|/measured|/missing|/read|/link|/measured/../other",
            &format!("denied|{size}|not-found|{size}|denied|denied"),
        )],
    );
}

#[test]
fn a_server_s_certificate_is_told_whether_or_not_it_is_trusted() {
    let ca = authority("ours");
    let server = Origin::https(demanding_server(&ca));
    let plain = Origin::tcp();
    let at = format!("localhost:{}", server.port());
    let told =
        |trusted| format!(r#"["localhost"] by CN=ours until {NOT_AFTER}, trusted: {trusted}"#);
    let machine = Machine::with_puppet("");
    machine.write("ca.pem", ca.pem());
    machine.assert_probes(
        "",
        &format!("timeout = '1m'\nallow.tcp = ['{at}']"),
        &[("peer", &at, &told(false)), ("peer", &plain.address, "denied")],
    );
    machine.assert_probes(
        "",
        &format!(
            "timeout = '1m'\nallow.http = ['https://{at}/health', 'http://{}']
             credentials = [{{ url = 'https://{at}/health', ca-file = 'ca.pem' }}]",
            plain.address
        ),
        &[("peer", &at, &told(true)), ("peer", &plain.address, "denied")],
    );
    assert_eq!((server.seen().len(), plain.connections().opened), (0, 0));
}

#[test]
fn keeping_a_tick_needs_no_grant() {
    Machine::with_puppet("").assert_probes("", "", &[("keep-tick", "-", "kept")]);
}

#[test]
fn the_clock_s_status_needs_its_grant() {
    let machine = Machine::with_puppet("");
    let line =
        machine.assert_probes("", "", &[("clock", "-", "denied")]).remedies("puppet").remove(0);
    assert_eq!(line, r#"allow.kernel = ["clock"]"#);
    machine.configure(&format!("[sources.puppet]\nconfig.probes = [['clock', '-']]\n{line}"));
    // The kernel keeps a tick within a tenth of its 10 ms.
    let tick: f64 = machine.once(&[]).probe("clock", "-").unwrap().parse().unwrap();
    assert!((0.009..=0.011).contains(&tick), "{tick}");
}

#[test]
fn every_answer_is_replayed_over_several_calls_with_their_events() {
    let server = Origin::https(demanding_server(&authority("ours")));
    let peer = Origin::tcp();
    let probes = json!([
        ["part 3", "/files/log"],
        ["lines", "/files/log"],
        ["link", "/files/link"],
        ["disks", "/files|/files/missing|/refused"],
        ["clock", "-"],
        ["peer", server.address],
        ["talk", peer.address],
        ["wait-then-talk", peer.address],
        ["connect", "/refused.sock"],
    ]);
    let machine = Machine::with_puppet(
        &format!(
            "root = 'root'\n[sources.puppet]\ntimeout = '1m'\nconfig = {{ count = true }}
         allow = {{ read = ['/files/*'], kernel = ['clock'], tcp = ['{}', '{}'] }}",
            server.address, peer.address
        )
        .replace("count = true", &format!("count = true, probes = {probes}")),
    );
    machine.write("root/files/log", b"one\n\xfftwo\n");
    machine.link("log", "root/files/link");
    machine.write("events.json", r#"{"kind": "a", "fields": {"n": 7}}"#);
    let once =
        |more: &[&str]| machine.succeed(&[&["once", "puppet", "--format=json"], more].concat());
    let recorded = once(&["--calls=3", "--pause=0s", "--events=events.json", "--record=tape.json"]);
    assert_contains(&recorded, "pong");
    let connections = peer.connections().opened;

    machine.remove("root/files");
    machine.remove("events.json");
    assert_eq!(once(&["--replay=tape.json"]), recorded);
    assert_eq!((connections, peer.connections().opened), (4, 4));
}

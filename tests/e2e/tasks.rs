//! Requests that overlap, and the limits on them.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use support::*;

fn grant(web: &Origin, more: &str) -> String {
    format!("interval = '1h'\ntimeout = '1m'\nallow.http = ['http://{}']\n{more}", web.address)
}

#[test]
fn requests_are_under_way_together_under_their_grants_and_up_to_max_open_files() {
    let all_have_come = Arc::new(Barrier::new(5));
    let web = Origin::answering(move |_| {
        all_have_come.wait();
        Some(("200 OK".into(), Vec::new()))
    });
    let other = Origin::http();
    let daemon = Machine::with_puppet("").assert_probes(
        "",
        &grant(&web, "max-open-files = 5"),
        &[
            ("overlap 8", &format!("http://{}/", web.address), "5 started, 5 answered"),
            ("overlap 2", &format!("http://{}/", other.address), "2 started, 0 answered"),
        ],
    );
    assert_eq!(other.connections().opened, 0);
    assert_contains(&daemon.source("puppet")["refused"].to_string(), "raise `max-open-files`");
}

#[test]
fn a_task_that_is_not_waited_for_ends_with_the_call() {
    let has_come = Arc::new(AtomicBool::new(false));
    let web = Origin::answering(move |request| {
        if request.starts_with("GET /hang") {
            has_come.store(true, SeqCst);
            return None;
        }
        Some((if has_come.load(SeqCst) { "200 OK" } else { "503 Wait" }.into(), Vec::new()))
    });
    let url = format!("http://{}/hang", web.address);
    let settings = grant(&web, "").replace("'1m'", "'1h'");
    let _daemon =
        Machine::with_puppet("").assert_probes("", &settings, &[("abandon", &url, "started 1")]);
    wait_for(|| {
        let connections = web.connections();
        (connections.closed == connections.opened).then_some(()).ok_or(format!("{connections:?}"))
    });
}

#[test]
fn replies_that_are_under_way_together_share_half_of_the_memory() {
    // Each is within the limit on one reply, and lacks its last byte.
    let head = "200 OK\r\nTransfer-Encoding: chunked";
    let body = [&b"300001\r\n"[..], &[b'x'; 0x30_0000]].concat();
    let web = Origin::answering(move |_| Some((head.into(), body.clone())));
    let url = format!("http://{}/", web.address);
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\nconfig.probes = [['overlap 3', '{url}']]\n{}",
        grant(&web, "memory = '16MiB'")
    ));
    let daemon = machine.launch();
    let why = "the room for its requests and replies";
    daemon.wait_for_source("puppet", |source| source["refused"].to_string().contains(why));
}

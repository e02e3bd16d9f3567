//! Pushing to a store that fails, from a machine that fails.

use std::process::Stdio;

use rustix::process::Signal;

use super::{assert_in_order, dropped, pushing, wait_for_error};
use support::certificates::{authority, demanding_server, identity};
use support::remote_write::{FaultyStore, decode};
use support::*;

#[test]
fn a_request_is_sent_again_until_it_is_taken() {
    for answer in [
        "500 Oops",
        "503 Down",
        "429 Slow\r\nRetry-After: 1",
        "401 Who",
        "404 What",
        "307 Moved\r\nLocation: /b",
    ] {
        let store = FaultyStore::new(answer);
        let machine = pushing(&store.url, "", "");
        let daemon = machine.start();
        wait_for_error(&daemon, &answer[..3]);
        store.next_requests(1);
        assert_eq!(daemon.metrics().get("gaugebox_push_up", &[]), Some(0.0));
        assert_contains(
            &machine.run(&["status", "--listen", &daemon.address]).stdout,
            &answer[..3],
        );

        store.answer(FaultyStore::OK);
        let metrics =
            daemon.wait_for_metrics(|metrics| metrics.get("gaugebox_push_up", &[]) == Some(1.0));
        let received = store.received();
        let failures = received.iter().filter(|request| request.answer == answer).count();
        assert!(received[..=failures].iter().all(|request| request.body == received[0].body));
        assert_eq!(metrics.get("gaugebox_push_retries_total", &[]), Some(failures as f64));
        store.next_requests(2);
        assert_in_order(&store.taken());
    }
}

/// Both stores answer these with 400, as they do samples that they will not have.
#[test]
fn a_wrong_path_or_scheme_is_not_blamed_on_the_samples() {
    let (Some(mut victoria), Some(program)) = (Store::victoria_metrics(), tool("prometheus"))
    else {
        return;
    };
    victoria.start();
    let machine = pushing(&victoria.write_url().replace("write", "wrote"), "", "");
    wait_for_error(&machine.start(), "check the path in `url`");

    machine.write("server.pem", identity(&authority("store"), "localhost"));
    machine.write("web.yml", "tls_server_config: {cert_file: server.pem, key_file: server.pem}");
    machine.write("prometheus.yml", "");
    let mut command = machine.program(program.to_str().unwrap());
    command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"]);
    command.args(["--web.config.file=web.yml", "--web.listen-address=127.0.0.1:0"]);
    let prometheus = Server::start(&mut command);
    let machine = pushing(&format!("http://{}/api/v1/write", prometheus.address), "", "");
    wait_for_error(&machine.start(), "begin `url` with https://");
}

#[test]
fn a_hung_store_delays_no_collection_and_no_stop() {
    let store = FaultyStore::new(FaultyStore::HANG);
    let machine = pushing(&store.url, "", "timeout = '1h'");
    let mut daemon = machine.start();
    wait_for(|| machine.buffered(&store.url).get(10).map(drop).ok_or("few requests".into()));
    daemon.wait_for_a_call("puppet");
    assert!(daemon.stop(Signal::TERM).success());
    assert_eq!(store.received().len(), 1);

    machine.configure(&super::config(&store.url, "", "timeout = '50ms'"));
    wait_for_error(&machine.start(), "no answer in 50ms");
}

#[test]
fn a_full_buffer_drops_its_oldest_samples_and_counts_them() {
    let store = FaultyStore::new("503 Down");
    let machine = pushing(&store.url, "", "buffer = '16KiB'");
    let daemon = machine.start();
    let first =
        wait_for(|| store.received().first().map(|request| decode(&request.body)).ok_or("".into()));
    let metrics =
        daemon.wait_for_metrics(|metrics| dropped(metrics, "full") > 10.0 * first.len() as f64);
    assert_eq!(metrics.get("gaugebox_push_buffer_bytes", &[]), Some(16_384.0));
    daemon.wait_for_log("the buffer is full");
    // One more may be there for a moment.
    assert!(machine.buffered(&store.url).len() <= 5);

    store.answer(FaultyStore::OK);
    store.next_requests(6);
    assert!(store.taken()[0].milliseconds > first[0].milliseconds);
    assert_in_order(&store.taken());
}

#[test]
fn a_full_disk_does_not_stop_a_push() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "");
    let fill = "mkdir data/gaugebox/push && mount -t tmpfs -o size=4k full data/gaugebox/push &&
        head -c 4096 /dev/zero > data/gaugebox/push/filler";
    let Some(daemon) = machine.launch_after(fill, Stdio::null()) else { return };
    store.wait_for_sample(|sample| sample.name() == "one");
    daemon.wait_for_log("No space left on device");
}

/// A machine that cannot write its buffer, as a file is in the way, and holds a request in memory.
fn holding_samples(store: &FaultyStore) -> (Machine, Daemon) {
    let machine = pushing(&store.url, "", "");
    machine.configure(&super::config(&store.url, "", "").replace("100ms", "1h"));
    machine.write("data/gaugebox/push", "");
    let daemon = machine.start();
    wait_for_error(&daemon, "503");
    (machine, daemon)
}

#[test]
fn a_stop_writes_what_was_held_in_memory() {
    let store = FaultyStore::new("503 Down");
    let (machine, mut daemon) = holding_samples(&store);
    machine.remove("data/gaugebox/push");
    assert!(daemon.stop(Signal::TERM).success());
    let first = decode(&store.received()[0].body);
    assert_eq!(machine.buffered(&store.url)[0][0].milliseconds, first[0].milliseconds);
}

#[test]
fn a_stop_that_loses_samples_says_so() {
    let store = FaultyStore::new("503 Down");
    let (_machine, mut daemon) = holding_samples(&store);
    assert_eq!(daemon.stop(Signal::TERM).code(), Some(1));
    assert_contains(&daemon.log(), "samples, which the store did not take and which cannot be");
}

#[test]
fn a_token_on_a_hung_mount_is_said_to_be_the_cause() {
    let store = FaultyStore::new(FaultyStore::OK);
    let machine = pushing(&store.url, "", "[[push.credentials]]\nvalue-file = 'hung/token'");
    let Some((daemon, _mount)) = machine.launch_with_hung_mount() else { return };
    wait_for_error(&daemon, "the files of its `credentials` do not answer");
}

#[test]
fn credentials_are_read_as_they_are_now_and_show_nowhere() {
    let authority = authority("store");
    let store = FaultyStore::start("500 Echo", Some(demanding_server(&authority).into()));
    let credentials = "[[push.credentials]]\nvalue-prefix = 'Bearer '\nvalue-file = 'token'
        ca-file = 'ca.pem'\ncert-file = 'client.pem'\nkey-file = 'client.pem'
        [[push.credentials]]\nheader = 'X-Scope-OrgID'\nvalue-file = 'tenant'";
    let machine = pushing(&store.url, "", credentials);
    machine.write("ca.pem", authority.pem());
    machine.write("client.pem", identity(&authority, "client"));
    machine.write("tenant", "team");
    let daemon = machine.start();
    wait_for_error(&daemon, "cannot read");
    assert_contains(&machine.run(&["check"]).stderr, "token: No such file");
    assert!(store.received().is_empty());

    machine.write("token", "first-s3cr3t");
    wait_for_error(&daemon, "authorization: ****");
    machine.write("token", "second-s3cr3t");
    store.answer(FaultyStore::OK);
    let head = store.next_requests(2).remove(1).head;
    assert_contains(&head, "authorization: Bearer second-s3cr3t\r\nx-scope-orgid: team\r\n");
    assert!(!daemon.log().contains("s3cr3t"));
}

/// `cargo bench --bench fleet` does the same with twenty.
#[test]
fn every_sample_of_a_fleet_arrives_once_through_an_outage_and_a_kill() {
    fleet::assert_every_sample_arrives_once(3, std::time::Duration::from_millis(300));
}

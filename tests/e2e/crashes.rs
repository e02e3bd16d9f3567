//! What got a 204 outlasts `kill -9`, and a damaged log costs only what is damaged.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;

use crate::redelivery::{Ending, event, wait_for_totals};
use support::*;

const LOG: &str = "data/gaugebox/state/puppet.puppet.events";

/// A machine whose daemon was killed with the events from 1 to `last` uncommitted.
fn killed_after(last: u64) -> Machine {
    let machine = Machine::with_puppet("[sources.puppet]\ninterval = '1h'\nconfig.count = true");
    let mut daemon = machine.start();
    (1..=last).for_each(|number| assert_eq!(daemon.post("puppet", event(number)).status, 204));
    daemon.stop(Signal::KILL);
    machine
}

#[test]
fn batches_that_no_report_has_counted_are_counted_once_after_a_kill() {
    let machine = killed_after(97);
    for _ in 0..2 {
        let mut daemon = machine.start();
        assert_eq!(daemon.metrics().get("events_total", &[]), Some(97.0));
        wait_for_totals(&daemon, 97, 97 * 98 / 2);
        daemon.stop(Signal::KILL);
    }
    assert!(!machine.path(LOG).exists(), "the log is cut back once the state counts its events");
}

/// The log's unit tests try every byte.
#[test]
fn a_log_that_is_cut_or_damaged_loses_only_that_batch_and_says_so() {
    for (is_cut, lost_event) in [(true, 5), (false, 3)] {
        let machine = killed_after(5);
        let mut log = fs::read(machine.path(LOG)).unwrap();
        let length = log.len();
        match is_cut {
            true => log.truncate(length - 1),
            false => log[length / 2] ^= 1,
        }
        machine.write(LOG, &log);

        let daemon = machine.start();
        wait_for_totals(&daemon, 4, 15 - lost_event);
        let source = daemon.source("puppet");
        assert_eq!(source["events"]["lost"], 1);
        let warning = source["warnings"][0].as_str().unwrap();
        let (_, copy) = warning.split_once("is damaged; the file is kept as ").unwrap();
        assert_eq!(fs::read(copy).unwrap(), log);
    }
}

fn gets_no_answer(daemon: &Daemon, number: u64) -> bool {
    let url = format!("http://{}/v1/sources/puppet/events", daemon.address);
    client().post(url).send(event(number)).is_err()
}

#[test]
fn a_batch_whose_flush_fails_is_not_acknowledged_and_the_log_is_written_anew() {
    let machine = killed_after(0);
    let mut daemon = machine.start();
    assert_eq!(daemon.post("puppet", event(1)).status, 204);
    // It takes any write, and refuses a flush.
    machine.link("/dev/null", LOG);
    assert!(gets_no_answer(&daemon, 2));
    assert_eq!(daemon.post("puppet", event(3)).status, 204);
    daemon.stop(Signal::KILL);
    wait_for_totals(&machine.start(), 3, 6);
}

#[test]
fn a_batch_whose_write_hangs_is_not_said_to_be_unapplied_and_the_next_is() {
    let machine = killed_after(0);
    let daemon = machine.start();
    // Opening it waits for a reader.
    let fifo = machine.path(format!("{LOG}.tmp"));
    assert!(machine.program("mkfifo").arg(&fifo).status().unwrap().success());
    assert!(gets_no_answer(&daemon, 1));
    assert_eq!(daemon.post("puppet", event(2)).status, 503);

    fs::read(fifo).unwrap();
    wait_for(|| (daemon.post("puppet", event(4)).status == 204).then_some(()).ok_or("503".into()));
    machine.configure("sources.puppet = { interval = '20ms', config.count = true }");
    wait_for_totals(&daemon, 1, 4);
}

#[test]
fn damage_that_a_failed_swap_comes_upon_is_told_and_kept_once() {
    let machine = Machine::with_puppet("sources.puppet.interval = '20ms'");
    machine.write("plugins.d/other.wasm", puppet("init-fails"));
    for extension in ["state", "events"] {
        machine.write(format!("data/gaugebox/state/puppet.other.{extension}"), "scribble");
    }
    let daemon = machine.start();
    machine.configure("sources.puppet = { interval = '20ms', plugin = 'other' }");
    daemon.wait_for_source("puppet", |source| source["cost"]["failures"].as_u64() >= Some(3));
    assert_contains(&daemon.log(), "started without its saved state, which is damaged");
    let files = fs::read_dir(machine.path("data/gaugebox/state")).unwrap().flatten();
    let kept =
        files.filter(|file| file.path().extension().is_some_and(|extension| extension == "bad"));
    assert_eq!(kept.count(), 2);
}

#[test]
fn damaged_finished_records_are_told_of_though_the_source_never_reports() {
    let machine = Machine::with_puppet("");
    machine.write("plugins.d/puppet.wasm", "not a plugin");
    machine.write("data/gaugebox/state/puppet.finished", "scribble");
    let daemon = machine.start();
    daemon.wait_for_status("puppet", "failed");
    assert_contains(&daemon.log(), "its log of finished records");
}

/// How often each batch of one sender's stream was counted is not served, so each sender has an
/// `op` of its own. Its batches wait for their answers, so only its last can be in doubt.
struct Stream {
    op: String,
    acknowledged: u32,
}

const BATCH: u32 = 3;

fn send_until_killed(address: &str, op: String, is_over: &AtomicBool) -> Stream {
    let event = json!({"kind": "duration", "labels": {"op": op}, "fields": {"seconds": 1}});
    let batch = event.to_string().repeat(BATCH as usize);
    let client = client();
    let mut acknowledged = 0;
    while !is_over.load(SeqCst) {
        let url = format!("http://{address}/v1/sources/tally/events");
        let Ok(reply) = client.post(url).send(&batch) else { break };
        assert_eq!(reply.status(), 204);
        acknowledged += BATCH;
    }
    Stream { op, acknowledged }
}

#[test]
fn a_hundred_kills_under_a_stream_of_events_and_of_swaps() {
    let machine = Machine::new("[sources.tally]\ninterval = '30ms'\ntimeout = '1m'");
    let versions = [guest("tally"), [guest("tally"), bare::section(0, b"\x01x")].concat()];
    let mut random = fastrand::Rng::with_seed(15);
    let mut streams = Vec::new();
    let mut rounds_with_swaps = 0;
    machine.write("plugins.d/tally.wasm", &versions[0]);
    for round in 0..100 {
        let mut daemon = machine.start();
        let address = daemon.address.clone();
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            let _ending = Ending(&is_over);
            let senders = [0, 1].map(|sender| {
                let address = &address;
                let is_over = &is_over;
                scope
                    .spawn(move || send_until_killed(address, format!("{round}-{sender}"), is_over))
            });
            daemon.wait_for_source("tally", |source| source["events"]["taken"] != 0);
            // In every other round, swaps follow each other until the kill.
            for step in 0..random.usize(..40) {
                if round % 2 == 1 && step % 8 == 0 {
                    machine.write("plugins.d/tally.wasm", &versions[step / 8 % 2]);
                    daemon.signal(Signal::HUP);
                }
                // This waits for nothing: it chooses the moment of the kill.
                thread::sleep(Duration::from_micros(random.u64(..20_000)));
            }
            daemon.signal(Signal::KILL);
            streams.extend(senders.map(|sender| sender.join().unwrap()));
        });
        daemon.stop(Signal::KILL);
        rounds_with_swaps += usize::from(daemon.log().contains("swapped"));
    }
    assert!(rounds_with_swaps > 0);

    let metrics = machine.start().metrics();
    for Stream { op, acknowledged } in streams {
        let counted = metrics.get("op_seconds_total", &[("op", &op)]).unwrap_or(0.0) as u32;
        assert!([acknowledged, acknowledged + BATCH].contains(&counted), "{op}: {counted}");
    }
}

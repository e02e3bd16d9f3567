//! Saved state, across stops, kills and damage.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;

use support::*;

const FILE: &str = "data/gaugebox/state/puppet.puppet.state";
const JOB: &str = r#"{"kind": "job"}"#;

fn counting(interval: &str) -> Machine {
    Machine::with_puppet(&format!("[sources.puppet]\ninterval = '{interval}'\nconfig.count = true"))
}

fn calls(daemon: &Daemon) -> f64 {
    daemon.metrics().get("calls_total", &[]).unwrap()
}

fn wait_until_taken(daemon: &Daemon) {
    wait_for(|| {
        let reply = daemon.post("puppet", JOB);
        if reply.status == 204 { Ok(()) } else { Err(reply.text().into()) }
    });
}

#[test]
fn a_clean_stop_collects_once_more_and_commits() {
    let machine = counting("1h");
    for (signal, expected) in [(Signal::TERM, 1.0), (Signal::INT, 3.0), (Signal::TERM, 5.0)] {
        let mut daemon = machine.start();
        assert_eq!(calls(&daemon), expected);
        assert!(daemon.stop(signal).success());
    }
}

#[test]
fn a_swap_collects_the_old_version_once_more_and_hands_its_state_on() {
    let machine = counting("1h");
    let daemon = machine.start();
    machine.write("plugins.d/puppet.wasm", puppet("2"));
    daemon.wait_for_source("puppet", |source| source["plugin"]["version"] == "2");
    assert_eq!(calls(&daemon), 3.0);
}

#[test]
fn a_served_counter_never_goes_back_after_a_kill() {
    let machine = counting("10ms");
    let mut served = 0.0;
    for round in 0..50 {
        let mut daemon = machine.start();
        assert!(calls(&daemon) > served);
        // The kill comes at another point of the cycle each round.
        for _ in 0..=round {
            served = calls(&daemon);
        }
        daemon.stop(Signal::KILL);
        // By the time that a new daemon is read, it may have counted past a loss.
        let saved: serde_json::Value =
            serde_json::from_slice(&fs::read(machine.path(FILE)).unwrap()[16..]).unwrap();
        assert!(saved["calls"].as_f64() >= Some(served));
    }
}

#[test]
fn once_neither_loads_nor_saves_state_and_works_beside_the_daemon() {
    let machine = counting("1h");
    let _daemon = machine.start();
    let saved = fs::read(machine.path(FILE)).unwrap();
    for _ in 0..2 {
        assert_eq!(machine.once(&[]).get("calls_total", &[]), Some(1.0));
    }
    assert_eq!(fs::read(machine.path(FILE)).unwrap(), saved);
}

#[test]
fn a_damaged_or_newer_file_is_set_aside_with_a_warning() {
    let machine = counting("1h");
    let mut kept = Vec::new();
    for (contents, why) in
        [("scribble", "is damaged"), ("GBXSTATE\x03\0\0\0new", "a newer gaugebox wrote")]
    {
        machine.write(FILE, contents);
        let daemon = machine.start();
        let warning = daemon.source("puppet")["warnings"][0].as_str().unwrap().to_owned();
        let (_, path) = warning.split_once(&format!("{why}; the file is kept as ")).unwrap();
        kept.push((path.to_owned(), contents));
        assert_eq!(calls(&daemon), 1.0);
    }
    for (path, contents) in kept {
        assert_eq!(fs::read_to_string(path).unwrap(), contents);
    }
}

#[test]
fn a_full_disk_degrades_the_source_that_saves_and_stops_nothing() {
    // With one inode, not even the data directory can be made.
    for room in ["size=64k", "size=64k,nr_inodes=2"] {
        let machine = Machine::bare();
        machine.write("plugins.d/puppet.wasm", puppet("1"));
        machine.configure(
            "defaults.interval = '20ms'\nsources.puppet.config.count = true\n\
             sources.stateless.plugin = 'puppet'",
        );
        let fill = format!(
            "mkdir data && mount -t tmpfs -o {room} full data && head -c 64k /dev/zero > data/filler"
        );
        let Some(daemon) = machine.launch_after(&fill, Stdio::null()) else { return };
        let source = daemon.wait_for_status("puppet", "degraded");
        assert_contains(&source["warnings"].to_string(), "No space left on device");
        daemon.wait_for_status("stateless", "ok");
        let refused = daemon.post("puppet", JOB);
        assert_contains(refused.text(), "No space left on device");
        assert_eq!(refused.status, 503);

        let data = daemon.proc("root") + &machine.expand("$HERE/data");
        let grow = [
            "--mount=".to_owned() + &daemon.proc("ns/mnt"),
            "mount".into(),
            "-oremount,size=1m,nr_inodes=99".into(),
        ];
        assert!(
            machine
                .program("nsenter")
                .args(grow)
                .arg(machine.path("data"))
                .status()
                .unwrap()
                .success()
        );
        daemon.wait_for_status("puppet", "ok");
        wait_until_taken(&daemon);
        daemon.wait_for_metrics(|metrics| metrics.get("events_total", &[]) == Some(1.0));
        let saved = fs::read(data + "/gaugebox/state/puppet.puppet.state").unwrap();
        assert_contains(&String::from_utf8_lossy(&saved), r#""events":1"#);
    }
}

#[test]
fn state_that_cannot_be_written_degrades_the_source_until_it_can() {
    let machine = counting("20ms");
    let daemon = machine.start();
    let obstacle = machine.path(format!("{FILE}.tmp"));
    wait_for(|| fs::create_dir(&obstacle).map_err(|error| error.to_string()));
    assert_contains(
        &daemon.wait_for_status("puppet", "degraded")["warnings"].to_string(),
        "cannot save state",
    );
    let served = calls(&daemon);
    // The directory goes too, and must be made again.
    fs::rename(machine.path("data/gaugebox/state"), machine.path("away")).unwrap();
    daemon.wait_for_status("puppet", "ok");
    assert!(calls(&daemon) > served);
}

#[test]
fn state_that_could_not_be_written_outlasts_being_disabled_and_its_loss_is_logged() {
    let machine = counting("1h");
    let mut daemon = machine.start();
    fs::create_dir(machine.path(format!("{FILE}.tmp"))).unwrap();
    machine.configure("sources.puppet.enabled = false");
    daemon.wait_for_status("puppet", "disabled");
    machine.configure("sources.puppet = { interval = '1h', config.count = true }");
    daemon.wait_for_status("puppet", "degraded");
    assert_eq!(calls(&daemon), 3.0);
    assert_eq!(daemon.stop(Signal::TERM).code(), Some(1));
    assert_contains(&daemon.log(), "lost what it counted since its state could last be saved");
}

#[test]
fn while_state_cannot_be_written_events_are_turned_away_and_none_that_was_taken_is_lost() {
    let machine = counting("1h");
    let mut daemon = machine.start();
    let obstacle = machine.path(format!("{FILE}.tmp"));
    fs::create_dir(&obstacle).unwrap();
    assert_eq!(daemon.post("puppet", JOB.repeat(100)).status, 204);
    machine.configure("sources.puppet = { interval = '20ms', config.count = true }");
    daemon.wait_for_status("puppet", "degraded");

    let refused = daemon.post("puppet", JOB.repeat(500));
    assert_contains(refused.text(), "cannot save state");
    assert_eq!(refused.status, 503);
    assert_eq!(daemon.metrics().get("events_total", &[]), Some(100.0));
    assert_eq!(daemon.stop(Signal::TERM).code(), Some(1));
    assert_contains(&daemon.log(), "the stop has lost what could not be saved for puppet");

    fs::remove_dir(obstacle).unwrap();
    assert_eq!(machine.start().metrics().get("events_total", &[]), Some(100.0));
}

#[test]
fn a_data_directory_that_is_removed_is_locked_and_filled_again() {
    let machine = counting("1h");
    let mut daemon = machine.start();
    assert_eq!(daemon.post("puppet", JOB).status, 204);
    machine.remove("data/gaugebox");
    daemon.wait_for_log("has been taken again");
    let second = machine.run(&["run", "--listen=127.0.0.1:0"]);
    assert_contains(&second.stderr, "another gaugebox is running on the data directory");

    assert_eq!(daemon.post("puppet", JOB).status, 204);
    daemon.stop(Signal::KILL);
    let metrics = machine.start().metrics();
    assert_eq!(["calls_total", "events_total"].map(|name| metrics.get(name, &[])), [Some(2.0); 2]);
}

//! `once --record` and `once --replay`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::containers::{V2_FILES, write_group};
use support::*;

const RECORD: [&str; 3] = ["once", "--format=json", "--record=tape.json"];
const REPLAY: [&str; 3] = ["once", "--format=json", "--replay=tape.json"];

fn tape(machine: &Machine) -> String {
    fs::read_to_string(machine.path("tape.json")).unwrap()
}

/// With no config, so with no grants.
fn another_machine(tape: impl AsRef<[u8]>) -> Machine {
    let machine = Machine::new("");
    machine.remove("gaugebox.toml");
    machine.write("tape.json", tape);
    machine
}

#[test]
fn container_usage_replays_to_the_same_report_once_its_files_are_gone() {
    let machine = Machine::new(
        "root = 'root'\nlabels.rack = \"r\\u007f\\\"7\"\n[sources.container-usage]\ntimeout = '60s'
         exclude = ['container_fs_*']\nexclude-labels.name = ['hidden*']",
    );
    machine.write("root/proc/7/net/dev", format!("eth0: {}\n", ["1"; 16].join(" ")));
    for n in 0..20 {
        write_group(&machine, format!("docker/{n:064}"), &V2_FILES);
    }
    write_group(&machine, "system.slice/hidden.service", &V2_FILES);
    let recorded = machine.run(&RECORD);
    assert_eq!(recorded.stdout.matches("container_memory_usage_bytes").count(), 20);
    assert_eq!(fs::metadata(machine.path("tape.json")).unwrap().permissions().mode(), 0o100_600);

    machine.remove("root/sys");
    machine.remove("root/proc");
    assert!(!machine.run(&RECORD[..2]).stdout.contains("container_memory_usage_bytes"));
    let from_windows = format!("\u{feff}{}", tape(&machine).replace('\n', "\r\n"));
    for machine in [another_machine(from_windows), machine] {
        let replayed = machine.run(&REPLAY);
        assert_eq!((replayed.code, &*replayed.stderr), (Some(0), ""));
        assert_eq!(replayed.stdout, recorded.stdout);
    }
}

#[test]
fn every_answer_of_the_host_is_replayed_and_no_credential_is_kept() {
    let web = Origin::http();
    let at = &web.address;
    let probes = json!([
        ["read", "/files/binary"],
        ["read", "/files/token-copy"],
        ["read", "/files/missing"],
        ["read", "/refused"],
        ["stat", "/files/binary"],
        ["list", "/files"],
        ["disk", "/files"],
        ["page-size", ""],
        ["fetch", format!("GET http://{at}/bytes?5")],
        ["fetch", format!("GET http://{at}/echo|X-Own: the-plugin's-secret")],
    ]);
    let machine = Machine::with_puppet(&format!(
        "root = 'root'\n[sources.puppet]\ntimeout = '60s'\nconfig.probes = {probes}
         allow = {{ read = ['/files/**'], disk-usage = ['/files'], http = ['http://{at}'] }}
         [[sources.puppet.credentials]]\nurl = 'http://{at}/'\nvalue-file = 'token'"
    ));
    machine.write("token", "Bearer s3cr3t");
    machine.write("root/files/binary", b"\xff\0\x01");
    machine.write("root/files/token-copy", "token=s3cr3t");
    let Ran { stdout: recorded, stderr: notes, .. } = machine.run(&RECORD);
    assert_contains(&notes, "a secret of puppet was replaced in what it read");
    assert_contains(&web.seen().concat(), "Bearer s3cr3t");
    for secret in ["s3cr3t", "session=1"] {
        assert!(!tape(&machine).contains(secret), "{}", tape(&machine));
    }

    machine.remove("plugins.d");
    let elsewhere = another_machine(tape(&machine));
    let requests = web.seen().len();
    assert_contains(&elsewhere.run(&REPLAY).stderr, "add the path of puppet.wasm");
    elsewhere.write("any-name.wasm", puppet("1"));
    let replayed = elsewhere.run(&[&REPLAY[..], &["any-name.wasm"]].concat());
    assert_eq!(replayed.stdout, recorded.replace("s3cr3t", "REDACTED"));
    assert_eq!((web.seen().len(), &*replayed.stderr), (requests, ""));
    let table = elsewhere.run(&["once", "--replay=tape.json", "any-name.wasm"]).stdout;
    assert_contains(&table, "/refused: it was refused when it was recorded");
}

#[test]
fn secrets_in_a_config_are_left_out_and_the_requests_that_held_them_still_replay() {
    let web = Origin::http();
    let url = format!("http://{}/hello?api_key=k%2Fey-one&page=2", web.address);
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ntimeout = '60s'\nallow.http = ['http://{}']
         config = {{ log = '{url}', probes = [['fetch', 'GET {url}']] }}
         [sources.other]\nplugin = 'puppet'\nlabels.db = 'me:key-one@db'
         config.redis = {{ Password = 'two' }}",
        web.address
    ));
    let recorded = machine.run(&RECORD).stdout;
    let kept: Value = serde_json::from_str(&tape(&machine)).unwrap();
    assert_eq!(kept["sources"][0]["config"], json!({"redis": {"Password": "REDACTED"}}));
    assert!(!kept.to_string().contains("ey-one"), "{kept}");
    assert_contains(&recorded, "200 hello");
    assert_eq!(machine.run(&REPLAY).stdout, recorded.replace("k%2Fey-one", "REDACTED"));
}

#[test]
fn clocks_and_random_numbers_are_replayed_and_wasi_s_files_are_said_not_to_be() {
    for program in programs() {
        let machine = Machine::new(
            "[sources.program]\ntimeout = '60s'\nallow.read = ['$HERE/file']
             config.probes = [['now', ''], ['random', ''], ['nap', '5'], ['read', '$HERE/file']]",
        );
        machine.write("plugins.d/program.wasm", program);
        machine.write("file", "its contents");
        let recorded = machine.run(&RECORD);
        assert_contains(&recorded.stderr, "program had files through WASI");
        let expected = recorded.stdout.replace("its contents", "PermissionDenied");
        assert_eq!(machine.run(&REPLAY).stdout, expected);
    }
}

#[test]
fn a_recording_grants_nothing_and_a_damaged_one_says_so() {
    let machine = Machine::with_puppet("[sources.puppet]\nallow.read = ['/**']");
    machine.run(&RECORD);
    let whole = tape(&machine);
    let mut edited: Value = serde_json::from_str(&whole).unwrap();
    let source = &mut edited["sources"][0];
    source["settings"].as_array_mut().unwrap().push("allow.read = ['/**']".into());
    source["settings"][2] = "memory = '64GiB'".into();
    source["config"] =
        json!({"probes": [["read", "/proc/loadavg"], ["wasi-read", "/proc/loadavg"]]});
    machine.write("tape.json", edited.to_string());
    machine.write("plugins.d/puppet.wasm", puppet("2"));
    let ran = machine.run(&["once", "--replay=tape.json"]);
    assert_contains(&ran.stdout, "/proc/loadavg: it is not in the recording");
    assert!(!ran.stdout.contains("allow.read"), "{}", ran.stdout);
    assert_contains(&ran.stderr, "recorded with another build");
    assert_contains(&ran.stderr, "puppet gets less `memory`");

    for (damaged, why) in [
        (whole[..whole.len() / 2].into(), "give a whole file that `once --record` wrote"),
        ("{}".into(), "give a whole file"),
        (whole.replace("recording\": 2", "recording\": 3"), "its format is 3"),
        (whole.replace("5s", "5"), "timeout"),
        (whole.replace("\"name\": \"puppet", "\"name\": \"../a"), "not a valid name"),
    ] {
        machine.write("tape.json", damaged);
        let ran = machine.run(&REPLAY);
        assert_eq!((ran.code, ran.stderr.lines().count()), (Some(1), 1), "{}", ran.stderr);
        assert_contains(&ran.stderr, why);
    }
    let kept = "is there, and is no recording";
    for (file, why) in [
        ("gaugebox.toml", kept),
        ("plugins.d/puppet.wasm", kept),
        ("data", kept),
        ("no/a", "not found"),
    ] {
        assert_contains(&machine.run(&["once", "--record", file]).stderr, why);
    }
}

//! What the examples report.

use std::fs;

use rustix::process::Signal;

use crate::toolchains::{Language, machine_with};
use support::*;

pub fn counts(language: Language) {
    let Some(built) = language.built() else { return };
    let machine = machine_with(
        &built.example,
        r#"[sources.it]
           interval = '20ms'
           allow.read = ['$HERE/*.log*']
           config = { path = '$HERE/é.log', match = "\"né\" 😀" }
           [sources.ungranted]
           plugin = 'it'
           [sources.misspelt]
           plugin = 'it'
           config.pth = '/a'
           [sources.mistyped]
           plugin = 'it'
           config.path = 7"#,
    );
    let path = machine.expand("$HERE/é.log");
    let hit = "\"né\" 😀";
    let append = |text: &str| machine.append("é.log", text);
    // The same lines each time, so that nothing but the file's identity tells of a rename.
    let append_hits = |count| append(&format!("{hit}\n").repeat(count));
    let rename = |to| fs::rename(&path, machine.path(to)).unwrap();
    let expect = |daemon: &Daemon, matches: f64| {
        daemon.wait_for_a_call("it");
        daemon.wait_for_status("it", "ok");
        let metrics = daemon.metrics();
        let get = |name| metrics.get(name, &[("path", &path)]);
        assert_eq!(get("my_log_matches_total"), Some(matches));
        assert_eq!(get("my_log_file_size_bytes"), Some(fs::metadata(&path).unwrap().len() as f64));
    };

    machine.append("é.log", b"\xff\0");
    append(&format!("{hit} {hit}\nmiss\n{hit}\r\nunfinished {hit}"));
    let mut daemon = machine.start();
    expect(&daemon, 2.0);
    append("\n");
    expect(&daemon, 3.0);
    rename("é.log.1");
    append_hits(10);
    expect(&daemon, 13.0);
    rename("é.log.2");
    append_hits(15);
    expect(&daemon, 28.0);
    // This comes from a worker that has not yet opened the new file.
    machine.append("é.log.2", format!("{hit}\n"));
    expect(&daemon, 29.0);

    // Each rotation from here on takes away lines that were not yet read.
    daemon.stop(Signal::KILL);
    append_hits(2);
    rename("é.log.3");
    append_hits(20);
    let mut daemon = machine.start();
    expect(&daemon, 51.0);
    daemon.stop(Signal::KILL);
    append_hits(3);
    fs::copy(&path, machine.path("é.log.4")).and_then(|_| fs::write(&path, "")).unwrap();
    append(&format!("again {hit}\n").repeat(47));
    let daemon = machine.start();
    expect(&daemon, 101.0);

    fs::write(&path, "").unwrap();
    append(&(format!("{:99}\n", "miss").repeat(99) + &format!("{hit:94}\n")).repeat(1700));
    expect(&daemon, 1801.0);

    let source = daemon.wait_for_status("it", "ok");
    assert_eq!(source["plugin"]["version"], "0.1.0");
    let warnings = daemon.wait_for_status("ungranted", "degraded")["warnings"].to_string();
    assert_contains(&warnings, "/var/log/syslog: not granted");
    let default = [("path", "/var/log/syslog")];
    assert_eq!(daemon.metrics().get("my_log_matches_total", &default), None);
    for (name, key) in [("misspelt", "pth"), ("mistyped", "path")] {
        let error = daemon.wait_for_status(name, "failed")["error"].to_string();
        assert!(error.contains("gaugebox.toml:") && error.contains(key), "{error}");
    }
}

#[test]
fn plain_go_and_c_programs_run_as_their_compilers_leave_them() {
    for program in [Language::Go, Language::C].into_iter().filter_map(Language::plain_program) {
        let machine = machine_with(
            &program,
            "[sources.it]\nallow.read = ['{config.path}']\nconfig.path = '$HERE/text'
             [sources.ungranted]\nplugin = 'it'\nconfig.path = '$HERE/text'",
        );
        machine.write("text", "line\n".repeat(40_000));
        let metrics = machine.once(&["it"]);
        assert_eq!(metrics.lines("wc_"), ["wc_lines 40000", "wc_size_bytes 200000"]);
        assert_eq!(metrics.types["wc_lines"], "gauge");

        let ran = machine.run(&["once", "ungranted"]);
        assert_eq!(ran.code, Some(1));
        assert_contains(&ran.stdout, "the program exited with status 1: ");
        assert_contains(&ran.stdout, "/text: Permission denied");
    }
}

//! What the examples report.

use rustix::process::Signal;

use crate::toolchains::{Language, machine_with};
use support::*;

pub fn counts(language: Language) {
    let Some(built) = language.built() else { return };
    let machine = machine_with(
        &built.example,
        r#"[sources.it]
           interval = '20ms'
           allow.read = ['$HERE/*.log']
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
    let expect = |daemon: &Daemon, log: &[u8], matches: f64| {
        machine.write(&path, log);
        let get = |metrics: &Exposition, name| metrics.get(name, &[("path", &path)]);
        let is_read =
            |metrics: &Exposition| get(metrics, "my_log_file_size_bytes") == Some(log.len() as f64);
        assert_eq!(get(&daemon.wait_for_metrics(is_read), "my_log_matches_total"), Some(matches));
    };
    let hit = "\"né\" 😀";
    let mut log =
        [b"\xff\0", format!("{hit} {hit}\nmiss\n{hit}\nunfinished {hit}").as_bytes()].concat();

    let mut daemon = machine.start();
    expect(&daemon, &log, 2.0);
    log.push(b'\n');
    expect(&daemon, &log, 3.0);
    expect(&daemon, format!("{hit}\n").as_bytes(), 4.0);
    daemon.stop(Signal::KILL);
    let daemon = machine.start();
    expect(&daemon, format!("{hit}\nagain {hit}\n").as_bytes(), 5.0);

    let source = daemon.wait_for_status("it", "ok");
    assert_eq!(source["plugin"]["version"], "0.1.0");
    let warnings = daemon.wait_for_status("ungranted", "degraded")["warnings"].to_string();
    assert_contains(&warnings, "/var/log/syslog: not granted");
    let default = [("path", "/var/log/syslog")];
    assert_eq!(daemon.metrics().get("my_log_matches_total", &default), Some(0.0));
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

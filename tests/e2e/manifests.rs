//! What a plugin says of itself, and what the host makes of that.

use serde_json::{Value, json};
use support::*;

const LOGCOUNT: &str = r#"
name = "logcount"
version = "1.2.0"
description = "Counts lines"

[config.path]
type = "string"
default = "$HERE/app.log"

[config.match]
type = "string"
default = "WARN"

[requests]
allow.read = ["{config.path}"]
interval = "50ms"
memory = "200MiB"
"#;

fn with_logcount(manifest: &str) -> Machine {
    let machine = Machine::new("");
    machine.write("app.log", "WARN a\nERROR b\nWARN c\n");
    machine.write(
        "plugins.d/logcount.wasm",
        with_manifest(&guest("logcount"), machine.expand(manifest)),
    );
    machine
}

fn json_of(ran: &Ran) -> Value {
    serde_json::from_str(&ran.stdout).unwrap()
}

fn wait_for_matches(daemon: &Daemon) {
    daemon.wait_for_metrics(|metrics| metrics.get("logcount_matches_total", &[]) == Some(2.0));
    daemon.wait_for_source("logcount", |source| source["to_allow"].is_null());
}

#[test]
fn a_dropped_in_file_gets_nothing_and_says_the_same_everywhere_of_what_it_lacks() {
    let machine = with_logcount(LOGCOUNT);
    let daemon = machine.start();
    let source = daemon.source("logcount");
    assert_eq!(source["grants"]["read"], json!([]));
    assert_eq!(source["limits"]["memory_bytes"], 128 << 20);
    assert_eq!(source["limits"]["interval_seconds"], 10.0);
    let keys: Vec<_> =
        source["requests"].as_array().unwrap().iter().map(|asked| &asked["key"]).collect();
    assert_eq!(keys, ["allow.read", "interval", "memory"]);

    let table = source["to_allow"]["table"].as_str().unwrap();
    let expected = "[sources.logcount]\nallow.read = [\"{config.path}\"]\ninterval = \"50ms\"\n\
                    memory = \"200MiB\"\nconfig.path = \"$HERE/app.log\"\n";
    assert_eq!(table, machine.expand(expected));
    let check = machine.run(&["check"]);
    assert_eq!(check.code, Some(1));
    let status = machine.succeed(&["status", "--check", "--listen", &daemon.address]);
    for text in [&check.stdout, &status, &daemon.log()] {
        assert_contains(text, &machine.expand("read $HERE/app.log"));
        assert_contains(text, &format!("{}\n", source["to_install"].as_str().unwrap()));
        table.lines().for_each(|line| assert_contains(text, &format!("{line}\n")));
    }

    machine.write(source["to_allow"]["file"].as_str().unwrap(), table);
    wait_for_matches(&daemon);
    assert_eq!(daemon.source("logcount")["requests"], json!([]));
    machine.succeed(&["check"]);
}

#[test]
fn the_command_that_it_offers_works_from_any_folder() {
    let machine = with_logcount(LOGCOUNT);
    let daemon = machine.start();
    let command = daemon.source("logcount")["to_install"].as_str().unwrap().to_owned();
    let script = format!("gaugebox() {{ \"$0\" \"$@\"; }}; cd /; {command} --yes");
    Ran::of(machine.program("sh").args(["-c", &script, &gaugebox_program()])).success();
    wait_for_matches(&daemon);
}

#[test]
fn check_catches_a_missing_or_wrong_key_and_lets_a_request_be_declined() {
    let machine = with_logcount(
        &LOGCOUNT.replace("default = \"WARN\"", "required = true\nhelp = 'Some text'"),
    );
    let check = |config: &str| {
        machine.configure(&format!("[sources.logcount]\n{config}"));
        let ran = machine.run(&["check", "--format=json"]);
        let mut sources = json_of(&ran)["sources"].take();
        let sources = sources.as_array_mut().unwrap();
        (ran.code, sources.iter().find(|source| source["name"] == "logcount").unwrap().clone())
    };
    let (code, source) = check("");
    assert_eq!(code, Some(1));
    assert_contains(&source["error"].to_string(), "the plugin requires config.match");
    assert_contains(
        &source["to_allow"].to_string(),
        "# config.match = …  # Required, a string: Some text",
    );
    assert_contains(&source["to_install"].to_string(), " --set match=VALUE");

    let (code, source) = check("config.mach = 'a'");
    assert_eq!(code, Some(1));
    assert_contains(
        &source["error"].to_string(),
        "gaugebox.toml:2: unknown key `sources.logcount.config.mach`",
    );
    assert_eq!(check("config.match = 'a'").0, Some(1));
    assert_eq!(check("config.match = 'a'\nignore-requests = true").0, Some(0));

    machine.configure("[sources");
    let ran = machine.run(&["check", "--format=json"]);
    assert_eq!(ran.code, Some(1));
    assert_contains(&json_of(&ran)["config_error"].to_string(), "not valid TOML");
}

#[test]
fn a_new_default_moves_no_grant() {
    let machine = with_logcount(LOGCOUNT);
    machine.configure("[sources.logcount]\nallow.read = ['{config.path}']");
    let ran = machine.run(&["once", "logcount"]);
    assert_contains(&ran.stdout, &machine.expand("refused    $HERE/app.log: not granted"));
}

#[test]
fn a_plain_program_s_manifest_bounds_its_names_and_says_why_it_is_idle() {
    let manifest = "name = 'p'\nversion = '3'\nmetrics = ['app_*']\nidle = 'No jobs yet.'";
    let machine = Machine::new("labels = { plugin = 'mine' }");
    machine.write("plugins.d/quiet.wasm", with_manifest(&bare::printing(""), manifest));
    let talking = with_manifest(&bare::printing("app_jobs 1\nother_jobs 2\n"), manifest);
    machine.write("plugins.d/talking.wasm", &talking);
    let daemon = machine.start();
    assert_eq!(daemon.source("quiet")["idle"], "No jobs yet.");
    let source = daemon.source("talking");
    assert!(source["idle"].is_null());
    assert_contains(
        &source["warnings"].to_string(),
        "dropped `other_jobs`: the name is not among the `metrics`",
    );

    let metrics = daemon.metrics();
    assert_eq!([metrics.get("app_jobs", &[]), metrics.get("other_jobs", &[])], [Some(1.0), None]);
    let sha256 = sha256(talking);
    let labels = [
        ("source", "talking"),
        ("plugin", "talking"),
        ("version", "3"),
        ("sha256", &sha256),
        ("exported_plugin", "mine"),
    ];
    assert_eq!(metrics.get("gaugebox_source_info", &labels), Some(1.0));
    assert_eq!(
        metrics.get("gaugebox_source_up", &[("source", "talking"), ("plugin", "mine")]),
        Some(1.0)
    );
}

#[test]
fn a_declared_secret_is_in_no_recording() {
    let machine = with_logcount(&LOGCOUNT.replace("default = \"WARN\"", "secret = true"));
    machine.configure("[sources.logcount]\nconfig.match = 'open sesame'");
    machine.succeed(&["once", "logcount", "--record=case.json"]);
    assert_contains(&machine.read("case.json"), r#""match": "REDACTED""#);
}

#[test]
fn pack_writes_what_inspect_and_plugins_read_however_it_was_saved() {
    let machine = Machine::new("");
    let [module, component] = programs();
    for (wasm, kind) in [
        (module, "plain program, as a core module"),
        (component, "plain program, as a component"),
        (guest("tally"), "component"),
    ] {
        machine.write("plugins.d/it.wasm", with_manifest(&wasm, "not toml"));
        let saved = format!("\u{feff}colour = 1{}", machine.expand(LOGCOUNT)).replace('\n', "\r\n");
        machine.write("plugin.toml", saved);
        let packed = machine.run(&["pack", "plugins.d/it.wasm"]);
        assert_contains(&packed.stderr, "passes over the key `colour`");

        let found = json_of(&machine.run(&["inspect", "plugins.d/it.wasm", "--format=json"]));
        assert_eq!(
            (&found["kind"], &found["manifest"]["version"]),
            (&kind.into(), &"1.2.0".into())
        );
        assert_eq!(found["sha256"], machine.installed()["it.wasm"]);
        assert_eq!(found["takes_events"], kind == "component");
        assert_contains(&found["imports"].to_string(), "wasi");
        assert_contains(found["table"].as_str().unwrap(), "[sources.it]\nallow.read = [");
    }
    let listed = machine.succeed(&["plugins"]);
    let words =
        |name| listed.lines().find(|line| line.starts_with(name)).unwrap().split_whitespace();
    assert_eq!(words("it ").take(3).collect::<Vec<_>>(), ["it", "1.2.0", "file"]);
    assert_eq!(words("textfile").nth(2), Some("built-in"));
    assert_contains(&machine.succeed(&["inspect", "textfile"]), "max-age (duration)");
    assert!(!machine.path("data/gaugebox/state").exists());
}

#[test]
fn a_bad_manifest_is_refused_by_every_command_and_costs_only_its_own_source() {
    let machine = Machine::with_puppet("");
    let wasm = bare::printing("a 1\n");
    let daemon = machine.start();
    for (manifest, cause) in [
        (b"name = ".to_vec(), "not valid TOML"),
        (b"name = '\xff'".to_vec(), "line 1 is not UTF-8"),
        (vec![b'#'; 1 << 20], "64"),
        (
            b"name = 'a'\nversion = \"\\u001b[2J\\n[sources.b]\"".to_vec(),
            "control character U+001B",
        ),
    ] {
        machine.write("plugin.toml", &manifest);
        machine.assert_refused(&["pack", "plugins.d/puppet.wasm"], cause);
        let bad = with_manifest(&wasm, manifest);
        machine.write("bad.wasm", &bad);
        machine.assert_refused(&["inspect", "bad.wasm"], cause);
        machine.assert_refused(&["install", "bad.wasm", "--yes"], cause);
        machine.write("plugins.d/bad.wasm", bad);
        daemon.wait_for_source("bad", |source| {
            source["error"].as_str().is_some_and(|error| error.contains(cause))
        });
    }
    machine.write("two.wasm", with_manifest(&with_manifest(&wasm, "name = 'a'"), "name = 'b'"));
    machine.assert_refused(&["install", "two.wasm", "--yes"], "more than one manifest");

    let status =
        |args: &[&str]| machine.run(&[&["status", "--listen", &daemon.address], args].concat());
    assert_eq!(
        [&[][..], &["--check"], &["--check", "puppet"]].map(|args| status(args).code),
        [0, 1, 0].map(Some)
    );
    assert_eq!(json_of(&status(&["bad", "--format=json"]))["status"], "failed");
    assert_eq!(json_of(&status(&["--format=json"]))["sources"][0]["name"], "bad");
}

#[test]
fn a_list_of_hashes_lets_a_fleet_change_files_at_its_own_pace() {
    let machine = Machine::with_puppet(&format!(
        "sources.puppet.sha256 = ['{}', '{}']",
        sha256(puppet("1")),
        sha256(puppet("2"))
    ));
    let daemon = machine.start();
    for (version, runs, status) in [("2", "2", "ok"), ("3", "2", "degraded"), ("1", "1", "ok")] {
        machine.write("plugins.d/puppet.wasm", puppet(version));
        daemon.wait_for_source("puppet", |source| {
            source["status"] == status && source["plugin"]["version"] == runs
        });
        let labels = [("version", runs), ("sha256", &sha256(puppet(runs)))];
        assert_eq!(daemon.metrics().get("gaugebox_source_info", &labels), Some(1.0));
    }
}

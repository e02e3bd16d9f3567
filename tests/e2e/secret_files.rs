//! Config values that come from `secret-files`.

use support::*;

const SECRET: &str = r#"hunter2 "é*" s3cr3t"#;

fn secret_bytes(metrics: &Exposition) -> Option<f64> {
    metrics.get("secret_bytes", &[("source", "puppet"), ("secret", "REDACTED")])
}

#[test]
fn a_secret_reaches_the_plugin_and_shows_nowhere_though_the_plugin_gives_it_away() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\nsecret-files.blab = 'password'
         [sources.fails]\nplugin = 'puppet'\nsecret-files.blab = 'password'\nconfig.fault = 'error'
         [sources.traps]\nplugin = 'puppet'\nsecret-files.blab = 'password'\nconfig.fault = 'trap'
         [sources.long]\nplugin = 'puppet'\nsecret-files.blab = 'token'
         [sources.thief]\nplugin = 'puppet'\nallow.read = ['/**']
         config.probes = [['read', '$HERE/password'], ['lines', '$HERE/password']]",
    );
    machine.write("password", format!("\u{feff}{SECRET}\r\n"));
    machine.write("token", SECRET.repeat(100));
    let daemon = machine.start();
    assert_eq!(secret_bytes(&daemon.metrics()), Some(SECRET.len() as f64));
    assert_eq!(daemon.source("fails")["error"], "I know REDACTED");

    let routes = ["/metrics", "/v1/snapshot", "/v1/sources", "/v1/sources/puppet"];
    let mut shown = routes.map(|path| daemon.get(path).text().to_owned()).concat();
    let status = ["status", "puppet", "--listen", &daemon.address];
    for command in [&["once", "--record=tape.json"][..], &["check"], &status] {
        let ran = machine.run(command);
        shown += &(ran.stdout + &ran.stderr);
    }
    shown += &(daemon.log() + &machine.read("tape.json"));
    assert!(!shown.contains("hunter2") && !shown.contains("s3cr3t"), "{shown}");
}

#[test]
fn a_changed_file_is_read_again_and_a_lost_one_costs_no_series() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '20ms'\nsecret-files.blab = 'password'\nconfig.count = true",
    );
    let daemon = machine.start();
    assert_contains(
        daemon.source("puppet")["error"].as_str().unwrap(),
        "secret-files.blab: cannot read",
    );

    machine.write("password", "the first one");
    daemon.wait_for_metrics(|metrics| secret_bytes(metrics) == Some(13.0));
    assert_eq!(daemon.post("puppet", r#"{"kind": "a"}"#).status, 204);
    machine.write("password", "the second one");
    let metrics = daemon.wait_for_metrics(|metrics| secret_bytes(metrics) == Some(14.0));
    assert_eq!(metrics.get("events_total", &[]), Some(1.0));

    machine.remove("password");
    daemon.wait_for_source("puppet", |source| {
        source["warnings"].to_string().contains("secret-files.blab")
    });
    assert_eq!(secret_bytes(&daemon.metrics()), Some(14.0));
}

#[test]
fn a_secret_file_counts_for_the_manifest_and_a_clash_is_refused() {
    let manifest =
        "name = 'puppet'\n[config.blab]\ntype = 'string'\nsecret = true\nrequired = true";
    let machine = Machine::new("");
    machine.write("plugins.d/puppet.wasm", with_manifest(&puppet("1"), manifest));
    machine.write("password", SECRET);
    machine.write("empty", "\n");
    let check = |lines: &str| {
        machine.configure(&format!("[sources.puppet]\n{lines}"));
        machine.run(&["check"])
    };
    check("secret-files.blab = 'password'").success();
    for (lines, why) in [
        (
            "secret-files.blub = 'password'",
            "gaugebox.toml:2: unknown key `sources.puppet.secret-files.blub`",
        ),
        ("secret-files.blab = 'empty'", "empty must hold the secret"),
        ("secret-files.blab = 'password'\nconfig.blab = 'x'", "config.blab is set too"),
        ("secret-files.blab = 'password'\nallow.read = ['{config.blab}']", "grants are shown"),
    ] {
        let ran = check(lines);
        assert_eq!(ran.code, Some(1));
        assert_contains(&(ran.stdout + &ran.stderr), why);
    }
}

#[test]
fn a_stranger_s_recording_gets_no_file_read() {
    let machine = Machine::with_puppet("[sources.puppet]");
    machine.write("password", SECRET);
    machine.succeed(&["once", "--record=tape.json"]);
    let line = machine.expand(r#""settings": ["secret-files.blab = '$HERE/password'","#);
    machine.write("tape.json", machine.read("tape.json").replace(r#""settings": ["#, &line));
    assert_eq!(secret_bytes(&machine.once(&["--replay=tape.json"])), None);
}

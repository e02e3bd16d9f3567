//! `units` and `exclude-units`.

use super::*;

const LOADED: [&str; 6] =
    ["docker-1.scope", "docker.path", "dockerd.target", "ssh.service", r"x\x2dy.target", "z.slice"];

/// The units that a config reports, and its warnings.
fn chosen_by(config: &str) -> (Vec<&'static str>, Vec<String>) {
    let fake = FakeHost::new();
    let mut script = Script::systemd();
    script.list(Units(&LOADED.map(|name| (name, "active"))));
    script.get("ssh.service", "Service.Type", Text("notify")).serve(&fake);
    let collected = fake.start::<Systemd>(config).unwrap().collect().unwrap();
    assert_eq!(collected.value("node_systemd_units", &[("state", "active")]), Some(6.0));
    let chosen = LOADED.into_iter().filter(|name| collected.count(STATE, &[("name", name)]) > 0);
    (chosen.collect(), collected.warnings().into())
}

#[test]
fn globs_choose_units_and_noisy_ones_only_by_their_suffix() {
    for (config, expected) in [
        ("{}", &LOADED[1..5]),
        (r#"{"units": "ssh"}"#, &["ssh.service"]),
        (r#"{"units": "docker*"}"#, &LOADED[1..3]),
        (r#"{"units": ["*", "*.scope"]}"#, &LOADED[..5]),
        (r#"{"units": ["x\\x2dy.target", "z.slice"]}"#, &LOADED[4..]),
        (r#"{"exclude-units": ["docker.*", "absent*"]}"#, &LOADED[2..5]),
        (r#"{"units": "*.target", "exclude-units": "x*"}"#, &["dockerd.target"]),
    ] {
        assert_eq!(chosen_by(config), (expected.into(), Vec::new()), "{config}");
    }
}

#[test]
fn a_glob_that_does_nothing_is_a_warning() {
    for (config, warning) in [
        (r#"{"units": "sshd"}"#, "config.units: `sshd.service` matches no loaded unit"),
        (r#"{"units": "z*"}"#, "config.units: `z*` must end in `.slice`"),
        (r#"{"units": "dock.*"}"#, "not a regular expression; write `dock*`"),
        (r#"{"exclude-units": "ss.*"}"#, "config.exclude-units: `ss.*` matches no unit"),
    ] {
        let (_, warnings) = chosen_by(config);
        assert!(matches!(&*warnings, [only] if only.contains(warning)), "{warnings:?}");
    }
}

#[test]
fn what_is_no_glob_over_names_is_refused() {
    for (units, cause) in [
        (r#"".+""#, "`.+` looks like a regular expression"),
        (r#"".*""#, "looks like a regular expression"),
        (r#""ssh\\.service""#, "looks like a regular expression"),
        (r#"["ssh", "(a|b).service"]"#, "looks like a regular expression"),
        (r#""ssh, cron""#, "no unit can have a name like `ssh, cron`"),
        (r#""ssh[""#, "`ssh[` is not a glob"),
        ("[]", "an empty list chooses no unit"),
        ("[1]", "expected a string, or a list of strings"),
    ] {
        let started = FakeHost::new().start::<Systemd>(&format!(r#"{{"units": {units}}}"#));
        let error = started.err().unwrap().to_string();
        assert!(error.starts_with("config.units: ") && error.contains(cause), "{error}");
    }
}

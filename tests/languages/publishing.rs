//! A starter's way to a fleet, through a real registry with real `oras` and `cosign`.

use support::*;

use crate::toolchains::Language;

#[test]
fn a_starter_is_pushed_signed_installed_upgraded_and_rolled_back() {
    let machine = Machine::new("");
    let (true, Some(registry)) = (Language::C.is_installed(), Registry::start(&machine, "", ""))
    else {
        return;
    };
    machine.succeed(&["new", "errors", "--lang=c"]);
    let build = |file: &str| {
        Ran::of(machine.program("make").args(["-C", "errors"]).env("GAUGEBOX", gaugebox_program()))
            .success();
        std::fs::rename(machine.path("errors/errors.wasm"), machine.path(file)).unwrap();
        sha256(std::fs::read(machine.path(file)).unwrap())
    };
    let first = build("1.wasm");
    machine.write(
        "errors/plugin.toml",
        machine.read("errors/plugin.toml").replace("0.1.0", "0.2.0") + "timeout = '9s'\n",
    );
    let second = build("2.wasm");

    // The first is in the CNCF's layout for Wasm, and the second as a plain push leaves it.
    let [one, two] = ["plugins/errors:1", "plugins/errors:2"].map(|name| registry.at(name));
    machine.write("config.json", r#"{"architecture": "wasm", "os": "wasip1"}"#);
    let config = "config.json:application/vnd.wasm.config.v0+json";
    registry.oras(&["push", "--plain-http", "--config", config, &one, "1.wasm:application/wasm"]);
    registry.oras(&["push", "--plain-http", &two, "2.wasm"]);
    registry.make_key("ours");
    registry.make_key("theirs");
    let digest = registry.sign(&one, "ours.key");
    let [one, two_signed] = [&one, &two].map(|tagged| format!("oci://{tagged}"));
    let install = |place, key| ["install", place, "--key", key, "--yes"];

    machine.write("app.log", "ERROR a\nERROR b\n");
    let daemon = machine.start();
    let wait_for = |version: &str, sha256: &str, matches: f64| {
        daemon.wait_for_metrics(|metrics| {
            metrics
                .get("gaugebox_source_info", &[("version", version), ("sha256", sha256)])
                .is_some()
                && metrics.get("errors_matches_total", &[]) == Some(matches)
        });
    };
    machine.assert_refused(&install(&one, "theirs.pub"), "does not match the key theirs.pub");
    let path = machine.expand("--set=path=$HERE/app.log");
    machine.succeed(&[&install(&one, "ours.pub")[..], &[&path]].concat());
    wait_for("0.1.0", &first, 2.0);

    // After each rotation, only saved state can have the earlier matches.
    machine.write("app.log", "ERROR c\n");
    machine.assert_refused(&install(&two_signed, "ours.pub"), "it has no signature");
    registry.sign(&two, "theirs.key");
    machine.assert_refused(&install(&two_signed, "ours.pub"), "does not match the key ours.pub");
    registry.sign(&two, "ours.key");
    let shown = machine.succeed(&install(&two_signed, "ours.pub"));
    assert_contains(&shown, "It asks to:\n  take up to 9s for a call\n\n");
    wait_for("0.2.0", &second, 3.0);

    machine.write("app.log", "ERROR\n");
    let by_digest = format!("{one}@{digest}");
    machine.succeed(&install(&by_digest, "ours.pub"));
    wait_for("0.1.0", &first, 4.0);
    assert_eq!(daemon.source("errors")["cost"]["failures"], 0);

    registry.corrupt(&second);
    machine.assert_refused(&install(&two_signed, "ours.pub"), "does not match its digest");
    registry.oras(&["push", "--plain-http", "--annotation=moved=yes", &two, "1.wasm"]);
    machine.assert_refused(&install(&two_signed, "ours.pub"), "it has no signature");
}

//! `install` and `uninstall`. `tests/languages` takes a signed starter through a real registry.

mod crashes;
mod remote;

use std::fs;
use std::os::unix::fs::MetadataExt;

use support::*;

const FIRST: &str = r#"
name = "puppet"
version = "1"
config.count = { type = "boolean", required = true }
config.log = { type = "string", secret = true }

[requests]
allow.read = ["/srv/first"]
interval = "50ms"
"#;

/// It needs a config key that the first refuses, so no mix of the two can work.
const SECOND: &str = r#"
name = "puppet"
version = "2"
config.count = { type = "boolean", required = true }
config.log = { type = "string", secret = true }
config.warnings = { type = "list", required = true }

[requests]
allow.read = ["/srv/first", "/etc/**"]
interval = "50ms"
memory = "256MiB"
"#;

const INSTALL_FIRST: [&str; 4] = ["install", "1.wasm", "--yes", "--set=count=true"];
const INSTALL_SECOND: [&str; 4] = ["install", "2.wasm", "--yes", "--set=warnings=[]"];

/// Has `1.wasm` and `2.wasm` at hand.
fn machine() -> Machine {
    let machine = Machine::new("");
    machine.write("1.wasm", with_manifest(&puppet("1"), FIRST));
    machine.write("2.wasm", with_manifest(&puppet("2"), SECOND));
    machine
}

/// Gives its count of calls.
fn wait_for_version(daemon: &Daemon, version: &str) -> f64 {
    daemon.wait_for_source("puppet", |source| source["plugin"]["version"] == version);
    daemon.wait_for_a_call("puppet");
    daemon.metrics().get("calls_total", &[]).unwrap()
}

fn without_notes(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.starts_with("# gaugebox install/")).collect()
}

#[test]
fn an_upgrade_and_a_rollback_keep_the_operator_s_edits_and_the_state() {
    let machine = machine();
    let daemon = machine.start();
    let shown = machine.succeed(&INSTALL_FIRST);
    assert_contains(&shown, "It asks to:\n  read /srv/first\n  be called every 50ms");
    let calls = wait_for_version(&daemon, "1");

    let edited = machine
        .read("conf.d/puppet.toml")
        .replace("\"50ms\"", "'30ms' # Ours.")
        .replace("/srv/first", "/srv/ours");
    let edited = format!("# Team post.\n{edited}labels.team = 'post'\n");
    machine.write("conf.d/puppet.toml", &edited);
    daemon.wait_for_metrics(|metrics| metrics.get("calls_total", &[("team", "post")]).is_some());
    assert_contains(&machine.succeed(&INSTALL_FIRST), "installed already");

    let shown = machine.succeed(&INSTALL_SECOND);
    assert_contains(&shown, "replaces   puppet 1");
    let asks = "It asks to:\n  read /etc/** (BROAD: it covers a large part of the machine)\n  \
                use up to 256MiB of memory\n\n";
    assert_contains(&shown, asks);
    assert!(!shown.contains("/srv/") && !shown.contains("interval"), "{shown}");
    let more_calls = wait_for_version(&daemon, "2");
    assert_eq!(
        daemon.source("puppet")["grants"]["read"],
        serde_json::json!(["/srv/ours", "/etc/**"])
    );

    machine.succeed(&["install", "1.wasm", "--yes"]);
    assert!(calls < more_calls && more_calls < wait_for_version(&daemon, "1"));
    assert_eq!(without_notes(&machine.read("conf.d/puppet.toml")), without_notes(&edited));
    assert_eq!(daemon.source("puppet")["cost"]["failures"], 0, "{}", daemon.log());

    // The key that the second requires was set aside, and comes back.
    assert_contains(&machine.succeed(&["install", "2.wasm", "--yes"]), "config.warnings = []");

    machine.succeed(&["uninstall", "puppet"]);
    daemon.wait_for_source("puppet", serde_json::Value::is_null);
    assert!(machine.installed().is_empty());
    machine.succeed(&INSTALL_FIRST);
    assert!(more_calls < wait_for_version(&daemon, "1"));
}

#[test]
fn only_what_install_granted_is_taken_out_and_what_was_declined_stays_out() {
    let machine = Machine::new("");
    let install = |requests: &str| {
        let manifest = format!("name = 'it'\n[requests]\n{requests}");
        machine.write("it.wasm", with_manifest(&bare::printing(""), manifest));
        let shown = machine.succeed(&["install", "it.wasm", "--name=it", "--yes"]);
        let file = machine.read("conf.d/it.toml");
        let lines = without_notes(&file).into_iter().filter(|line| !line.starts_with("sha256"));
        (shown, lines.skip(1).collect::<Vec<_>>().join("; "))
    };
    let own = "allow.read = ['/srv/own']; memory = '16MiB'";
    machine.write("conf.d/it.toml", format!("[sources.it]\n{}", own.replace("; ", "\n")));
    assert_eq!(install(&own.replace("; ", "\n")).1, own);
    assert_eq!(install("").1, own);

    let wide = "allow.tcp = ['db:*']\ntimeout = '1s'";
    install(wide);
    machine.write("conf.d/it.toml", machine.read("conf.d/it.toml").replace("db:*", "db:1"));
    assert_contains(&install("").0, "have the default `timeout` again, which allows it more");
    let narrowed =
        r#"allow.read = ['/srv/own']; allow.tcp = ["db:1"]; memory = '16MiB'; timeout = "1s""#;
    assert_eq!(install(wide).1, narrowed);
    assert_eq!(install("timeout = '2s'").1, narrowed.replace("1s", "2s"));
}

#[test]
fn a_plugin_that_runs_only_under_other_names_is_upgraded_without_a_new_source() {
    let machine = machine();
    machine.write("plugins.d/puppet.wasm", with_manifest(&puppet("0"), "name = 'puppet'"));
    machine.configure(
        "sources.mail = { plugin = 'puppet', config.count = true, ignore-requests = true }",
    );
    assert_contains(&machine.succeed(&["install", "1.wasm", "--yes"]), "the source mail");
    assert_eq!(Vec::from_iter(machine.installed().into_keys()), ["puppet.wasm"]);
    assert_eq!(
        machine.once(&[]).get("puppet_info", &[("source", "mail"), ("version", "1")]),
        Some(1.0)
    );
}

#[test]
fn a_built_in_gets_its_config_back_when_its_replacement_is_uninstalled() {
    let machine = Machine::new("# textfile");
    let own = "[sources.textfile]\nconfig.directory = '/srv/text'\n";
    machine.write("conf.d/textfile.toml", own);
    let manifest = "name = 'a'\nrequests = { allow.read = ['/srv/**'], interval = '1m' }";
    machine.write("a.wasm", with_manifest(&bare::printing(""), manifest));
    machine.succeed(&["install", "a.wasm", "--name=textfile", "--set=extra=1", "--yes"]);
    machine.succeed(&["uninstall", "textfile"]);
    assert_eq!(without_notes(&machine.read("conf.d/textfile.toml")), without_notes(own));
    machine.succeed(&["check"]);
}

#[test]
fn a_terminal_is_asked_and_only_a_yes_installs() {
    let machine = machine();
    machine
        .assert_refused(&["install", "1.wasm", "--set=count=true"], "approve the above with --yes");
    let Some(script) = tool("script") else { return };
    for (answer, is_installed) in [("", false), ("\n", false), ("no\n", false), ("Y\n", true)] {
        machine.write("answer", answer);
        let mut command = machine.program(script.to_str().unwrap());
        command.args(["-qec", "\"$PROGRAM\" install 1.wasm --set count=true", "/dev/null"]);
        command
            .env("PROGRAM", gaugebox_program())
            .stdin(fs::File::open(machine.path("answer")).unwrap());
        let ran = Ran::of(&mut command);
        assert_contains(&ran.stdout, "Install it? [y/N]");
        assert_eq!(
            (ran.code == Some(0), !machine.installed().is_empty()),
            (is_installed, is_installed)
        );
    }
}

#[test]
fn what_would_not_work_is_refused_and_replaces_nothing() {
    let machine = machine();
    machine.assert_refused(&["install", "1.wasm", "--yes"], "give that with --set count=VALUE");
    machine.succeed(&INSTALL_FIRST);
    machine.write("page.wasm", "<html>");
    machine.write("no-plugin.wasm", with_manifest(&wat::parse_str("(module)").unwrap(), FIRST));
    machine.write(
        "broken.wasm",
        with_manifest(&puppet("init-fails"), format!("{FIRST}allow.env = ['TZ']")),
    );
    let other_hash = format!("--sha256={}", sha256("another"));
    for (args, cause) in [
        (&["missing.wasm"][..], "there is no such file"),
        (&["page.wasm"], "is not WebAssembly"),
        (&["no-plugin.wasm"], "exports nothing"),
        (&["broken.wasm"], "init failed"),
        (&["1.wasm", &other_hash], "not that of --sha256"),
        (&["1.wasm", "--set=cuont=true"], "the nearest valid key is `count`"),
        (&["1.wasm", "--set=count=often"], "expected true or false"),
        (&["1.wasm", "--set=count"], "KEY=VALUE"),
        (&["1.wasm", "--name=../up"], "not a valid name"),
        (&["1.wasm", "--key=1.wasm"], "not a P-256 public key"),
        (&["http://plugins.invalid/a.wasm"], "plain HTTP is for loopback only"),
        (&["ftp://plugins.invalid/a.wasm"], "not from ftp://"),
    ] {
        machine.assert_refused(&[&["install", "--yes"], args].concat(), cause);
    }

    let pinned = format!(
        "[sources.twin]\nplugin = 'puppet'\nsha256 = '{}'",
        machine.installed()["puppet.wasm"]
    );
    for (config, cause) in [
        ("sources.puppet.allow.read = []", "a later file in conf.d sets `allow.read`"),
        ("sources.twin = { plugin = 'puppet', config.count = true }", "requires config.warnings"),
        (&pinned, "`twin` runs this plugin too"),
    ] {
        machine.write("conf.d/site.toml", config);
        machine.assert_refused(&INSTALL_SECOND, cause);
        machine.assert_refused(&["uninstall", "puppet"], "has another table");
    }
    machine.assert_refused(&["uninstall", "textfile"], "it is built in");
    machine.assert_refused(&["uninstall", "other"], "it is not installed");
}

#[test]
fn a_manifest_cannot_name_its_way_into_another_source_s_place() {
    let machine = machine();
    machine.succeed(&[&INSTALL_FIRST[..], &["--name=installed"]].concat());
    machine.write("plugins.d/dropped.wasm", puppet("1"));
    machine.write(
        "conf.d/site.toml",
        "sources.waiting.config.password = 'p'\nsources.shared.plugin = 'dropped'",
    );
    for name in ["installed", "dropped", "waiting", "node-utilization", "shared"] {
        machine.write("new.wasm", with_manifest(&puppet("2"), format!("name = '{name}'")));
        machine.assert_refused(&["install", "new.wasm", "--yes"], "with --name");
    }
    // Here the operator has typed the name.
    machine.write("waiting.wasm", with_manifest(&bare::printing(""), "name = 'waiting'"));
    let shown = machine.succeed(&["install", "waiting.wasm", "--yes"]);
    assert_contains(&shown, "the config and grants under [sources.waiting]");
}

#[test]
fn files_can_be_read_by_a_daemon_whatever_the_umask_and_a_secret_by_no_one_else() {
    let machine = machine();
    machine.remove("gaugebox.toml");
    let install = |settings: &str| {
        let script = format!("umask 077; \"$0\" install 1.wasm --yes {settings}");
        Ran::of(machine.program("sh").args(["-c", &script, &gaugebox_program()])).success()
    };
    let mode = |name| fs::metadata(machine.path(name)).unwrap().mode() & 0o777;
    assert_contains(&install("--set count=true"), "gaugebox.toml was made");
    let files =
        ["gaugebox.toml", "conf.d", "conf.d/puppet.toml", "plugins.d", "plugins.d/puppet.wasm"];
    assert_eq!(files.map(mode), [0o644, 0o755, 0o644, 0o755, 0o644]);

    assert!(!install("--set log=sesame").contains("sesame"));
    assert_contains(&machine.read("conf.d/puppet.toml"), "config.log = \"sesame\"");
    assert_eq!(mode("conf.d/puppet.toml"), 0o640);
}

#[test]
fn uninstall_leaves_what_else_the_operator_put_in_the_file() {
    let machine = Machine::new("");
    machine.write("conf.d/plain.toml", "[labels]\nrack = 'r7' # Ours.\n");
    machine.write("plain.wasm", bare::printing("a 1\n"));
    assert_contains(&machine.succeed(&["install", "plain.wasm", "--yes"]), "it has no manifest");
    assert_eq!(machine.once(&["plain"]).get("a", &[("rack", "r7")]), Some(1.0));
    machine.succeed(&["uninstall", "plain"]);
    assert_eq!(machine.read("conf.d/plain.toml"), "[labels]\nrack = 'r7' # Ours.\n");
}

//! `run`, `once`, `check` and `status`, as an operator meets them.

use std::net::TcpListener;

use support::*;

#[track_caller]
fn assert_one_line_error(machine: &Machine, args: &[&str], cause: &str, fix: &str) {
    let ran = machine.run(args);
    assert_eq!((ran.code, ran.stderr.lines().count()), (Some(1), 1), "{}", ran.stderr);
    assert_contains(&ran.stderr, cause);
    assert_contains(&ran.stderr, fix);
}

#[test]
fn a_start_that_cannot_work_gives_one_line_with_the_cause_and_the_fix() {
    let machine = Machine::new("listen = '127.0.0.1:0'");
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    assert_one_line_error(
        &machine,
        &["run", "--listen", &address],
        "Address already in use",
        "--listen",
    );
    machine.write("file", "");
    assert_one_line_error(
        &machine,
        &["run", "--data-dir=file/data"],
        "cannot write to the data directory",
        "--data-dir",
    );
    assert_one_line_error(&machine, &["run", "--root=missing"], "No such file", "--root");
    assert_one_line_error(
        &machine,
        &["run", "--plugin-dir=file"],
        "Not a directory",
        "--plugin-dir",
    );
    assert_one_line_error(&machine, &["run", "--config=missing.toml"], "missing.toml", "--config");

    let _running = machine.start();
    assert_one_line_error(&machine, &["run"], "another gaugebox is running", "--data-dir");
    machine.write("conf.d/late.toml", "[defaults]\ntimeout = 10");
    for command in ["run", "once", "check"] {
        assert_one_line_error(&machine, &[command], "late.toml:2: defaults.timeout", "\"10s\"");
    }
}

#[test]
fn the_example_plugin_runs_with_the_example_config() {
    let config = std::fs::read_to_string(repository().join("examples/gaugebox.toml")).unwrap();
    let machine = Machine::new("");
    machine.write("gaugebox.toml", config);
    machine.write("build/logcount.wasm", guest("logcount"));
    machine.write("root/var/log/mail.log", "status=bounced\nstatus=sent\nstatus=bounced\n");
    let metrics = machine.once(&["build/logcount.wasm", "--root=root"]);
    assert_eq!(metrics.get("logcount_matches_total", &[("team", "post")]), Some(2.0));
    assert_eq!(metrics.select("gaugebox_source_up", &[]).len(), 1);
}

#[test]
fn once_prints_each_format_and_exits_1_if_a_source_failed() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\n[sources.mail]\nplugin = 'puppet'
         config.probes = [['list', '/spool']]\nconfig.fault = 'error'",
    );

    let table = machine.run(&["once"]);
    assert_eq!(table.code, Some(1));
    assert_contains(&table.stdout, "mail (puppet.wasm 1): failed");
    assert_contains(&table.stdout, r#"allow.read = ["/spool/*"]"#);
    assert_contains(&table.stdout, r#"puppet_info{source="puppet",version="1"}  1"#);

    let json = machine.run(&["once", "puppet", "--format=json"]);
    let sources = &serde_json::from_str::<serde_json::Value>(&json.stdout).unwrap()["sources"];
    assert_eq!(
        (json.code, sources.as_array().unwrap().len(), &sources[0]["status"]),
        (Some(0), 1, &"ok".into())
    );
    assert_one_line_error(&machine, &["once", "pupet"], "there is no source `pupet`", "puppet");
}

#[test]
fn once_works_without_a_usable_data_directory() {
    let machine = Machine::with_puppet("");
    let ran = machine.run(&["once", "--data-dir=gaugebox.toml/data"]);
    assert_eq!(ran.code, Some(0));
    assert_contains(&ran.stdout, "puppet_info");
}

#[test]
fn check_lists_grants_and_finds_a_bad_plugin_config_without_collecting() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\nallow.read = ['/var/spool/**']\nconfig.fault = 'trap'",
    );
    let good = machine.run(&["check"]);
    assert_eq!(good.code, Some(0), "{}", good.stdout);
    assert_contains(&good.stdout, r#"allow.read = ["/var/spool/**"]"#);

    machine.configure("[sources.node-utilization]\nconfig.colectors = []");
    let bad = machine.run(&["check"]);
    assert_eq!(bad.code, Some(1));
    assert_contains(&bad.stdout, "config.colectors`; the nearest valid key is `collectors`");
}

#[test]
fn status_shows_failures_refusals_and_the_next_retry() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\nconfig = { probes = [['read', '/etc/hostname']], fault = 'trap' }",
    );
    let daemon = machine.start();
    let status = |args: &[&str]| {
        machine.run(&[&["status", "--listen", &daemon.address], args].concat()).stdout
    };
    let overview = status(&[]);
    assert!(
        overview.lines().any(|line| line.split_whitespace().take(2).eq(["puppet", "failed"])),
        "{overview}"
    );
    for expected in [
        "get-metrics trapped",
        "next retry",
        r#"allow.read = ["/etc/hostname"]"#,
        "told to",
        "timeout 5s",
    ] {
        assert_contains(&status(&["puppet"]), expected);
    }

    // Bound but not listening, so that no other test's server can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = closed.local_addr().unwrap().to_string();
    assert_one_line_error(
        &machine,
        &["status", "--listen", &address],
        "no answer from gaugebox",
        "gaugebox run",
    );
}

#[test]
fn completions_offer_the_commands_and_their_flags() {
    let machine = Machine::bare();
    machine.write("completions", machine.run(&["completions", "bash"]).stdout);
    let complete = |words: &str| {
        let script = format!(
            "source completions; COMP_WORDS=(gaugebox {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
             _gaugebox gaugebox ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[@]}}"
        );
        String::from_utf8(machine.program("bash").args(["-c", &script]).output().unwrap().stdout)
            .unwrap()
    };
    assert_eq!(["c", "status --to"].map(complete), ["check completions\n", "--token-file\n"]);
}

#[test]
fn labels_take_environment_variables_which_status_does_not_need() {
    let machine = Machine::with_puppet(
        "labels.node = '${GAUGEBOX_NODE}'\nsources.puppet.labels.price = '$$5 on ${GAUGEBOX_NODE}'",
    );
    let mut command = machine.command(["run", "--listen=127.0.0.1:0"]);
    let daemon = Daemon(Server::start(command.env("GAUGEBOX_NODE", "n\"7")));
    daemon.wait_until_ready();
    let metrics = daemon.metrics();
    let labels = [("node", "n\"7"), ("price", "$5 on n\"7")];
    assert_eq!(metrics.get("puppet_info", &labels), Some(1.0), "{}", metrics.text);
    assert_eq!(metrics.get("gaugebox_config_valid", &labels[..1]), Some(1.0));

    let status = machine.run(&["status", "--listen", &daemon.address]);
    assert_eq!((status.code, &*status.stderr), (Some(0), ""));
    assert_one_line_error(&machine, &["check"], "toml:1: labels.node", "GAUGEBOX_NODE is not set");
}

#[test]
fn a_plugins_key_outside_config_is_told_where_it_belongs() {
    let machine = Machine::new("[sources.textfile]\ndirectory = '/var/lib/textfile'");
    assert_one_line_error(&machine, &["check"], "textfile.directory`", "belongs under `config`");
}

#[test]
fn a_no_break_space_in_the_config_is_named() {
    let machine = Machine::new("[defaults]\ninterval =\u{a0}\"15s\"");
    assert_one_line_error(&machine, &["check"], "gaugebox.toml:2", "a no-break space (U+00A0)");
}

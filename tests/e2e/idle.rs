//! Built-in plugins that have nothing to do.

use rustix::process::Signal;
use support::*;

const IDLE: [&str; 5] =
    ["cluster-rate", "cluster-utilization", "fs-perf", "localization", "textfile"];
const ASSIGNED: &str = r#"{"kind": "assigned", "fields": {"count": 3}}"#;

fn compiled(daemon: &Daemon) -> Vec<String> {
    let log = daemon.log();
    log.lines().filter_map(|line| Some(line.split_once("compiling built-in ")?.1.into())).collect()
}

#[test]
fn with_no_config_only_two_are_compiled_or_mapped_and_the_node_goes_first() {
    let machine = Machine::bare();
    machine.write("gaugebox.toml", "");
    let daemon = machine.start();
    assert_eq!(compiled(&daemon), ["node-utilization", "container-usage"]);

    let maps = std::fs::read_to_string(daemon.proc("maps")).unwrap();
    let status = machine.succeed(&["status", "--check", "--listen", &daemon.address]);
    let once = machine.succeed(&[&["once"], &IDLE[..]].concat());
    let metrics = daemon.metrics();
    for name in IDLE {
        let source = daemon.source(name);
        let why = source["idle"].as_str().unwrap();
        let sha256 = source["plugin"]["sha256"].as_str().unwrap();
        assert_eq!((&source["status"], &source["cost"]["collections"]), (&"ok".into(), &0.into()));
        assert!(why.starts_with("Set config.") && !maps.contains(sha256), "{source}");
        assert_contains(&status, &format!("{name}:\n  idle       {why}"));
        assert_contains(
            &once,
            &format!("{name} {}): ok\n  idle       {why}", env!("CARGO_PKG_VERSION")),
        );
        assert_eq!(metrics.get("gaugebox_source_up", &[("source", name)]), Some(1.0));
        assert_eq!(
            metrics.get("gaugebox_source_info", &[("plugin", name), ("sha256", sha256)]),
            Some(1.0)
        );
    }
    let node = daemon.source("node-utilization");
    assert!(node["idle"].is_null() && maps.contains(node["plugin"]["sha256"].as_str().unwrap()));
    assert_eq!(std::fs::read_dir(machine.path("data/gaugebox/cache")).unwrap().count(), 2);

    assert_eq!(daemon.post("textfile", ASSIGNED).status, 400);
    assert_eq!(daemon.post("cluster-rate", ASSIGNED).status, 204);
    assert_eq!(compiled(&daemon)[2..], ["cluster-rate"]);
}

#[test]
fn the_first_events_wake_it_and_count_and_its_files_wake_it_after_a_crash() {
    let machine = Machine::new("[sources.cluster-rate]\ninterval = '1h'");
    let mut daemon = machine.start();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(daemon.post("cluster-rate", ASSIGNED).status, 204));
        }
    });
    // The first start finds only the log of events, and the second only the state.
    for _ in 0..2 {
        daemon.stop(Signal::KILL);
        daemon = machine.start();
        assert_eq!(daemon.metrics().get("yarn_containers_assigned_total", &[]), Some(12.0));
        assert!(daemon.source("cluster-rate")["idle"].is_null());
    }
}

#[test]
fn config_wakes_it_and_without_that_it_is_unloaded_again() {
    let machine = Machine::new("[sources.textfile]");
    machine.write("text/a.prom", "backup_age_seconds 7\n");
    let daemon = machine.start();
    let sha256 = daemon.source("textfile")["plugin"]["sha256"].as_str().unwrap().to_owned();
    let is_mapped = || std::fs::read_to_string(daemon.proc("maps")).unwrap().contains(&sha256);

    machine.configure("[sources.textfile]\nconfig.directory = '$HERE/text'");
    daemon.wait_for_metrics(|metrics| metrics.get("backup_age_seconds", &[]) == Some(7.0));
    assert!(is_mapped());
    machine.configure("[sources.textfile]");
    daemon.wait_for_source("textfile", |source| source["idle"].is_string());
    assert_eq!((daemon.metrics().get("backup_age_seconds", &[]), is_mapped()), (None, false));
}

#[test]
fn a_built_in_that_needs_a_table_is_no_source_without_one() {
    let machine = Machine::new("");
    let daemon = machine.start();
    for name in ["blackbox", "hadoop-jmx", "json", "logs", "scrape", "systemd"] {
        machine.assert_refused(&["once", name], &format!("has a `[sources.{name}]` table"));
        assert!(daemon.source(name).is_null(), "{name}");
    }
}

#[test]
fn a_file_that_has_the_name_of_such_a_built_in_keeps_its_own_config_and_limits() {
    let web = Origin::tcp();
    let config = format!(
        "defaults.max-open-files = 3
[sources.blackbox]
allow.tcp = ['{0}']
         config.probes = [['hoard', '{0}']]",
        web.address
    );
    let machine = Machine::new(&config);
    machine.write("plugins.d/blackbox.wasm", puppet("1"));
    let served = machine.succeed(&["once", "--format=prometheus"]);
    assert_eq!(Exposition::parse(&served).probe("hoard", &web.address), Some("3"));

    // The built-in's grants could not be made of this, but it is for the file to judge.
    machine.configure(&format!(
        "{config}
config.targets = 7"
    ));
    assert_contains(&machine.run(&["check"]).stdout, "unknown field `targets`");
}

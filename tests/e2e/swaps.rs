//! Each outcome of a swap, for each kind of plugin.

use support::*;

const FILE: &str = "plugins.d/mail.wasm";

/// Files that fail before their first call or in it, each with what is said of it.
fn broken_files() -> [(Vec<u8>, &'static str); 7] {
    let whole = puppet("1");
    [
        (b"<html>404</html>".to_vec(), "is not WebAssembly"),
        (Vec::new(), "is empty"),
        (whole[..whole.len() / 2].to_vec(), "is not valid WebAssembly"),
        (wat::parse_str("(component)").unwrap(), "exports nothing"),
        (puppet("init-fails"), "init failed: this version refuses to start"),
        (bare::plugin("", "unreachable"), "get-metrics trapped"),
        (bare::printing("a one"), "`one` is not a number"),
    ]
}

/// Tries each broken file in place of a working one, and then one that works.
fn assert_only_a_working_file_takes_over(working: &[u8], config: &str, name: &str) {
    let machine = Machine::new(&format!("[sources.mail]\ninterval = '20ms'\n{config}"));
    machine.write("root/log", "ERROR\n");
    machine.write(FILE, working);
    let daemon = machine.start();
    let sha256 = daemon.source("mail")["plugin"]["sha256"].take();
    for (replacement, why) in broken_files() {
        machine.write(FILE, replacement);
        let source = daemon.wait_for_source("mail", |source| source.to_string().contains(why));
        assert_eq!(source["status"], "degraded", "{source}");
        assert_eq!(source["plugin"]["sha256"], sha256);
        daemon.wait_for_a_call("mail");
        assert!(daemon.metrics().get(name, &[]).is_some(), "{why}");
    }
    machine.write(FILE, working);
    daemon.wait_for_status("mail", "ok");
    machine.write(FILE, bare::printing("successor 1"));
    let metrics = daemon.wait_for_metrics(|metrics| metrics.get("successor", &[]).is_some());
    assert_eq!(metrics.get(name, &[]), None);
}

#[test]
fn a_component_gives_way_only_to_a_file_that_works() {
    assert_only_a_working_file_takes_over(&puppet("1"), "", "puppet_info");
}

#[test]
fn a_core_module_gives_way_only_to_a_file_that_works() {
    let module = include_bytes!("../frozen/logcount-c-1.0.0.wasm");
    let config = "allow.read = ['root/log']\nconfig.path = '$HERE/root/log'";
    assert_only_a_working_file_takes_over(module, config, "logcount_matches_total");
}

#[test]
fn a_plain_program_gives_way_only_to_a_file_that_works() {
    for program in programs() {
        assert_only_a_working_file_takes_over(&program, "config.print = 'depth 1'", "depth");
    }
}

#[test]
fn a_version_that_runs_on_keeps_its_instance_and_all_its_state() {
    let machine = Machine::with_puppet("[sources.puppet]\ninterval = '20ms'\nconfig.count = true");
    let daemon = machine.start();
    for (version, why) in [("init-fails", "refuses to start"), ("traps", "get-metrics trapped")] {
        machine.write("plugins.d/puppet.wasm", puppet(version));
        daemon.wait_for_source("puppet", |source| source["warnings"].to_string().contains(why));
        daemon.wait_for_a_call("puppet");
        let metrics = daemon.metrics();
        assert_eq!(metrics.get("instance_calls", &[]), metrics.get("calls_total", &[]));
        assert_eq!(metrics.get("puppet_info", &[("version", "1")]), Some(1.0));
    }
}

#[test]
fn a_version_whose_memory_went_to_a_broken_successors_trial_runs_on() {
    let machine = Machine::with_puppet(
        "plugin-memory = '160MiB'\n[sources.puppet]\ninterval = '1h'\n\
         config = { init-fault = 'hold-mib 60', fault = 'hold-mib 60' }",
    );
    let daemon = machine.start();
    let sha256 = daemon.source("puppet")["plugin"]["sha256"].take();
    machine.write("plugins.d/puppet.wasm", puppet("traps"));
    let source = daemon.wait_for_source("puppet", |source| source.to_string().contains("trapped"));
    assert_contains(&source["recent_failures"].to_string(), "raise `plugin-memory`");
    assert_eq!(source["plugin"]["sha256"], sha256);
}

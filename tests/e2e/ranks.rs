//! Built-in plugins, then configured sources, then files that were only dropped in: who gets a
//! metric's name, and who gets memory.

use std::collections::BTreeSet;

use serde_json::json;

use support::replayed::Replayed;
use support::yarn::PLUGINS;
use support::*;

#[test]
fn a_file_adds_to_a_built_ins_metric_only_if_its_include_says_so() {
    let machine = Machine::new("[sources.node-utilization]");
    let forgery = bare::printing(
        "# TYPE node_utilization_pmem_bytes gauge\nnode_utilization_pmem_bytes{x=\"1\"} 1e15\nhonest 1",
    );
    machine.write("plugins.d/forger.wasm", forgery);
    let daemon = machine.start();
    let forged = |metrics: &Exposition| metrics.get("node_utilization_pmem_bytes", &[("x", "1")]);
    let metrics = daemon.metrics();
    assert_eq!((forged(&metrics), metrics.get("honest", &[])), (None, Some(1.0)));
    let source = daemon.wait_for_status("forger", "degraded");
    assert_contains(
        source["warnings"][0].as_str().unwrap(),
        "allow it with `include = [\"*\"]` under [sources.forger]",
    );

    machine.configure("[sources.node-utilization]\n[sources.forger]\nlabels.configured = '1'");
    let metrics =
        daemon.wait_for_metrics(|metrics| metrics.get("honest", &[("configured", "1")]).is_some());
    assert_eq!(forged(&metrics), None);

    machine.configure("[sources.node-utilization]\n[sources.forger]\ninclude = ['*']");
    daemon.wait_for_metrics(|metrics| forged(metrics) == Some(1e15));
}

#[test]
fn a_dropped_in_file_cannot_use_a_configured_sources_names_even_while_that_is_down() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '20ms'\nallow.read = ['script']\nconfig.follow = '$HERE/script'",
    );
    machine.write("script", r#"{"records": [{"metrics": [["gauge", "depth", "1"]]}]}"#);
    machine.write(
        "plugins.d/a0.wasm",
        bare::printing("# TYPE depth gauge\ndepth 2\ndepth{x=\"1\"} 2"),
    );
    let daemon = machine.start();
    assert_eq!(daemon.metrics().lines("depth"), ["depth 1"]);
    assert_eq!(daemon.source("puppet")["status"], "ok");
    let loser = daemon.wait_for_status("a0", "degraded");
    assert_contains(&loser["warnings"].to_string(), "allow it with the line `[sources.a0]`");

    machine.write("script", r#"{"fault": "trap"}"#);
    daemon.wait_for_status("puppet", "failed");
    assert_eq!(daemon.metrics().lines("depth"), [""; 0]);
}

/// What the YARN plugins serve, when they poll and when they take events.
fn yarn_metrics() -> [Exposition; 2] {
    let hadoop = Replayed::active();
    let config = |settings: &str| {
        let table =
            |name| format!("[sources.{name}]\ninterval = '20ms'\ntimeout = '1m'\n{settings}\n");
        PLUGINS.map(table).concat()
    };
    let polled = Machine::new(&config(&format!("config.urls = ['{}']", hadoop.url))).once(&[]);
    let machine = Machine::new(&config(""));
    let daemon = machine.start();
    for (plugin, event) in PLUGINS.into_iter().zip(crate::yarn::events::EVENTS) {
        assert_eq!(daemon.post(plugin, event).status, 204);
        daemon.wait_for_a_call(plugin);
    }
    [polled, daemon.metrics()]
}

#[test]
fn every_name_that_a_built_in_serves_is_its_own_or_was_always_free() {
    let node = crate::node::peer::made_up_server().once(&["--root=root"]);
    let this_machine = Machine::new("[sources.node-utilization]").once(&[]);
    let served = [node, this_machine, crate::containers::every_metric()];
    let names =
        served.into_iter().chain(yarn_metrics()).flat_map(|served| served.types.into_keys());
    let names: BTreeSet<_> = names.filter(|name| !is_the_hosts(name)).collect();
    assert!(names.len() > 200);

    // These serve nothing here, so no name is refused for a clash.
    let builtins = ["node-utilization", "container-usage"].into_iter().chain(PLUGINS);
    let silent: String = builtins.map(|name| format!("sources.{name}.exclude = ['*']\n")).collect();
    let metrics: Vec<_> = names.iter().map(|name| json!(["gauge", name, "1"])).collect();
    let machine = Machine::with_puppet(&format!(
        "{silent}sources.puppet.config.records = [{{ metrics = {} }}]",
        json!(metrics)
    ));
    let taken = machine.start().metrics().types.into_keys().filter(|name| names.contains(name));
    let taken: Vec<_> = taken.collect();
    let shared = "arp cooling_device cpu_core cpu_frequency cpu_isolated cpu_online cpu_package \
        cpu_scaling dmi edac_channel filesystem_mount infiniband interrupts kernel_hung md_degraded \
        md_raid nfs nvme os power_supply processes softnet_backlog softnet_cpu softnet_flow \
        softnet_received thermal_zone timex udp xfs zfs";
    let is_shared =
        |name: &&String| shared.split(' ').any(|start| name.starts_with(&format!("node_{start}")));
    let expected: Vec<_> = names.iter().filter(is_shared).cloned().collect();
    assert_eq!(taken, expected, "see host/src/model/builtins/names.rs");
}

#[test]
fn past_plugin_memory_the_largest_of_the_lowest_rank_fail_and_the_built_ins_go_on() {
    let config = |total: &str| {
        let hog = |n| {
            format!(
                "sources.hog{n} = {{ plugin = 'puppet', config.init-fault = 'hold-mib 120' }}\n"
            )
        };
        format!(
            "plugin-memory = '{total}'\ndefaults = {{ interval = '100ms', timeout = '1m' }}
             sources.node-utilization = {{}}\nsources.small.plugin = 'puppet'\n{}",
            (0..26).map(hog).collect::<String>()
        )
    };
    let machine = Machine::with_puppet(&config("400MiB"));
    let daemon = machine.start();
    let up = |metrics: &Exposition| {
        metrics.select("gaugebox_source_up", &[]).iter().map(|(_, up)| up).sum::<f64>()
    };
    let metrics = daemon.wait_for_metrics(|metrics| up(metrics) == 5.0);
    assert!(metrics.get("node_load1", &[]).is_some());
    assert_eq!(daemon.source("small")["cost"]["failures"], 0);
    assert_contains(daemon.get("/v1/sources").text(), "raise `plugin-memory`");

    machine.configure(&config("100MiB"));
    daemon.wait_for_metrics(|metrics| up(metrics) == 2.0);
    for name in ["small", "node-utilization"] {
        assert_eq!(daemon.source(name)["cost"]["failures"], 0);
    }
}

#[test]
fn sources_past_the_kernels_limit_on_mappings_are_refused_from_the_lowest_rank() {
    let machine = Machine::new("[sources.node-utilization]\n[sources.z]");
    for name in (0..20).map(|n| format!("s{n:02}")).chain(["z".into()]) {
        machine.write(format!("plugins.d/{name}.wasm"), bare::plugin("", ""));
    }
    // The real setting is the whole machine's, so the daemon is shown another: room for 20.
    let script = "echo 5770 > limit && mount -cn --bind $PWD/limit /proc/sys/vm/max_map_count";
    let Some(mut daemon) = machine.launch_after(script, std::process::Stdio::null()) else {
        return;
    };
    daemon.wait_until_ready();
    let metrics = daemon.metrics();
    let down = metrics.select("gaugebox_source_up", &[]).into_iter().filter(|(_, up)| *up == 0.0);
    assert_eq!(down.map(|(labels, _)| &labels["source"]).collect::<Vec<_>>(), ["s18", "s19"]);
    let error = daemon.source("s19")["error"].to_string();
    assert_contains(
        &error,
        "room for 20 sources; disable some sources, or raise the sysctl vm.max",
    );
    assert!(daemon.stop(rustix::process::Signal::TERM).success());
}

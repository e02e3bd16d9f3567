//! The Rust starter on a log of 1 GB, through both kinds of rotation and a `kill -9`.

use std::fs;

use rustix::process::Signal;

use crate::table::Table;
use crate::table::Target::AtMost;
use support::*;

/// Each block is 1 MB of lines of 100 bytes, of which 100 match.
const MATCHES_IN_A_BLOCK: usize = 100;
const SMALL_BLOCKS: usize = 10;
const LARGE_BLOCKS: usize = 1000;

struct Run {
    miscounted: f64,
    plugin_mib: f64,
    host_mib: f64,
}

pub fn gigabyte(table: &mut Table) -> Option<()> {
    // The first run compiles the plugin.
    let [_, small, large] = [SMALL_BLOCKS, SMALL_BLOCKS, LARGE_BLOCKS].map(follow);
    table.state("Lines miscounted in a log of 1 GB", "", &[large.miscounted], AtMost(0.0));
    let what = "The plugin's memory after 1 GB, and after 10 MB";
    table.compare(what, " MiB", [&[large.plugin_mib], &[small.plugin_mib]], AtMost(1.1));
    table.compare("The host's heap", " MiB", [&[large.host_mib], &[small.host_mib]], AtMost(1.5));
    Some(())
}

/// Writes the blocks as three files, each of which is rotated away while some of it is unread.
fn follow(blocks: usize) -> Run {
    let machine = Machine::new(
        "[sources.logcount]\ninterval = '100ms'\ntimeout = '1s'\nconfig.path = '$HERE/app.log'
         allow.read = ['$HERE/app.log*']",
    );
    machine.write("plugins.d/logcount.wasm", guest("logcount"));
    let mut written = 0;
    let mut write = |count: usize| {
        for _ in 0..count {
            let line = |n: usize| {
                format!("{written:9} {:89}\n", if n.is_multiple_of(100) { "ERROR" } else { "" })
            };
            machine.append("app.log", (0..10_000).map(line).collect::<String>());
            written += 1;
        }
    };
    let matches = |metrics: &Exposition| metrics.get("logcount_matches_total", &[]).unwrap_or(0.0);
    let wait_for_blocks = |daemon: &Daemon, blocks: usize| {
        daemon.wait_for_metrics(|metrics| matches(metrics) >= (blocks * MATCHES_IN_A_BLOCK) as f64);
    };
    let fifth = blocks / 5;

    write(fifth);
    let mut daemon = machine.start();
    wait_for_blocks(&daemon, 1);
    daemon.stop(Signal::KILL);
    write(fifth);
    fs::rename(machine.path("app.log"), machine.path("app.log.1")).unwrap();
    write(fifth);
    let daemon = machine.start();
    wait_for_blocks(&daemon, 2 * fifth + 1);
    write(fifth);
    fs::copy(machine.path("app.log"), machine.path("app.log.2")).unwrap();
    fs::write(machine.path("app.log"), "").unwrap();
    write(fifth);

    daemon.wait_for_a_call("logcount");
    daemon.wait_for_status("logcount", "ok");
    let cost = daemon.source("logcount")["cost"].take();
    let to_mib = |bytes: u64| (bytes as f64 / f64::from(1 << 20) * 10.0).round() / 10.0;
    Run {
        miscounted: (matches(&daemon.metrics()) - (blocks * MATCHES_IN_A_BLOCK) as f64).abs(),
        plugin_mib: to_mib(cost["memory_bytes"].as_u64().unwrap()),
        host_mib: to_mib(daemon.memory_kib("Anonymous") << 10),
    }
}

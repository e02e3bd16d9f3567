//! How fast readers are served.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::cpu::collections;
use crate::node::default_machine;
use crate::table::Target::{AtLeast, AtMost};
use crate::table::{Table, quantile};
use support::*;

const ROUNDS: usize = 7;
const READS_PER_ROUND: usize = 1000;
const READ_PAUSE: Duration = Duration::from_millis(1);

pub fn requests(table: &mut Table) -> Option<()> {
    let wrk = tool("wrk")?;
    let machine = default_machine();
    let daemon = machine.start();
    let text = daemon.get("/metrics").body;
    machine.write("site/metrics", &text);
    let nginx = Nginx::start(&machine, &free_address())?;
    assert_eq!(nginx.get("/metrics").body, text);

    let (ours, theirs): (Vec<_>, Vec<_>) =
        (0..ROUNDS).map(|_| (rate(&wrk, &daemon), rate(&wrk, &nginx))).unzip();
    let what = format!("Requests a second for {} kB", text.len() / 1000);
    table.compare(&what, "", [&ours, &theirs], AtLeast(0.7));
    Some(())
}

fn rate(wrk: &Path, server: &Server) -> f64 {
    let output = with_its_libraries(wrk)
        .args(["--threads=1", "--connections=16", "--duration=2s"])
        .arg(format!("http://{}/metrics", server.address))
        .output()
        .unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(!said.contains("Non-2xx") && !said.contains("Socket errors"), "{said}");
    let rate = said.lines().find_map(|line| line.strip_prefix("Requests/sec:"));
    rate.expect(&said).trim().parse().unwrap()
}

pub fn latency(table: &mut Table) -> Option<()> {
    let machine = default_machine();
    machine.write("plugins.d/puppet.wasm", puppet("1"));
    let (idle, busy): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| idle_then_busy(&machine)).unzip();
    let what = "Read latency at p99, while a plugin spins and another compiles";
    table.compare(what, " ms", [&busy, &idle], AtMost(3.0));
    Some(())
}

fn idle_then_busy(machine: &Machine) -> (f64, f64) {
    let puppet = |fault| {
        let script = format!(r#"{{"fault": "{fault}"}}"#);
        machine.write("script.json", script);
    };
    puppet("");
    machine.write(
        "gaugebox.toml",
        machine.expand(
            "[sources.puppet]\ninterval = '1s'\ntimeout = '1h'\n\
             config.follow = '$HERE/script.json'\nallow.read = ['script.json']",
        ),
    );
    let daemon = machine.start();
    let idle = slow_read_millis(&daemon);

    puppet("spin");
    machine.write("plugins.d/costly.wasm", bare::costly(6000));
    daemon.wait_for_log("costly.wasm");
    sleep(Duration::from_secs(1));
    let calls = collections(&daemon.source("puppet"));
    let busy = slow_read_millis(&daemon);
    assert_eq!(collections(&daemon.source("puppet")), calls, "it spun throughout");
    assert_eq!(daemon.source("costly")["status"], "starting", "it compiled throughout");
    machine.remove("plugins.d/costly.wasm");
    (idle, busy)
}

fn slow_read_millis(daemon: &Daemon) -> f64 {
    let read = |_| {
        sleep(READ_PAUSE);
        let started = Instant::now();
        daemon.get("/metrics");
        started.elapsed().as_secs_f64() * 1e3
    };
    quantile(&(0..READS_PER_ROUND).map(read).collect::<Vec<_>>(), 0.99)
}

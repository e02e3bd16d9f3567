//! The `logs` built-in on a backlog of nginx's access lines.

use crate::cpu::Meter;
use crate::table::Table;
use crate::table::Target::{AtLeast, AtMost};
use support::*;

const ROUNDS: usize = 5;
const LINES_IN_A_BLOCK: usize = 100_000;
const BLOCKS_IN_A_ROUND: usize = 20;

const CONFIG: &str = r#"
    [sources.logs]
    interval = "500ms"
    config.paths = "$HERE/log/*.log"
    [[sources.logs.config.metrics]]
    name = "nginx_requests_total"
    match = '"(?P<method>[A-Z]+) [^"]*" (?P<status>\d{3}) '"#;

pub fn lines(table: &mut Table) -> Option<()> {
    let machine = Machine::new(CONFIG);
    let daemon = machine.start();
    let block: String = (0..LINES_IN_A_BLOCK).map(line).collect();
    let mut written = 0;
    // The plugin's memory in MiB, and the lines for each second of the whole daemon's CPU.
    let mut follow = |blocks: usize| {
        (0..blocks).for_each(|_| machine.append("draft", format!("{written}{block}")));
        machine.append("log/access.log", "");
        let mut meter = Meter::start(&daemon);
        std::fs::rename(machine.path("draft"), machine.path("log/access.log")).unwrap();
        written += blocks * LINES_IN_A_BLOCK;
        daemon.wait_for_metrics(|metrics| {
            let counts = metrics.select("nginx_requests_total", &[]);
            counts.iter().map(|(_, count)| count).sum::<f64>() == written as f64
        });
        let rate = (blocks * LINES_IN_A_BLOCK) as f64 / meter.take();
        let bytes = daemon.source("logs")["cost"]["memory_bytes"].as_f64().unwrap();
        ((bytes / f64::from(1 << 20) * 10.0).round() / 10.0, rate)
    };
    let (first_mib, _) = follow(1);
    let (mib, rates): (Vec<_>, Vec<_>) = (0..ROUNDS).map(|_| follow(BLOCKS_IN_A_ROUND)).unzip();

    table.state("`logs`: access lines for a second of CPU", "", &rates, AtLeast(500_000.0));
    let what = "Its memory after 10 million lines, and after 100,000";
    table.compare(what, " MiB", [&mib[ROUNDS - 1..], &[first_mib]], AtMost(1.2));
    Some(())
}

/// In nginx's `combined` format.
fn line(number: usize) -> String {
    let method = ["GET", "GET", "POST"][number % 3];
    let status = [200, 200, 200, 200, 304, 404, 500][number % 7];
    format!(
        "10.0.{}.{} - - [30/Dec/2026:11:05:26 +0000] \"{method} /api/v1/items/{number}?full=1 \
         HTTP/1.1\" {status} {} \"https://shop.example.org/\" \"Mozilla/5.0 (X11; Linux x86_64; \
         rv:128.0) Gecko/20100101 Firefox/128.0\"\n",
        number % 251,
        number % 241,
        number % 9973,
    )
}

//! The YARN plugins at the size of a large cluster: `cargo bench --bench yarn`.

use std::time::{Duration, Instant};

use support::replayed::{NODES, Replayed, many_nodes};
use support::*;

const CALLS: usize = 7;
const SIZES: [usize; 4] = [1_000, 2_500, 5_000, 10_000];
/// How much more a node may cost in the largest cluster than in the smallest.
const MOST_GROWTH: f64 = 1.5;

const BATCH: usize = 100;
const SENDERS: usize = 2;
const SENDING: Duration = Duration::from_secs(10);
const TARGET_RATE: f64 = 200_000.0;

fn main() {
    println!("cluster-utilization, the median of {CALLS} calls:");
    println!(
        "{:>7} {:>9} {:>9} {:>14} {:>14}",
        "nodes", "reply", "time", "plugin memory", "resident"
    );
    let costs = SIZES.map(cost_of_nodes);
    let growth = |at: usize| (costs[3][at] / SIZES[3] as f64) / (costs[0][at] / SIZES[0] as f64);
    println!(
        "Each node, largest against smallest: time {:.2}x, memory {:.2}x",
        growth(0),
        growth(1)
    );
    let rate = rate_of_events();
    assert!(growth(0) < MOST_GROWTH && growth(1) < MOST_GROWTH, "the cost grows too fast");
    assert!(rate >= TARGET_RATE, "it took fewer than {TARGET_RATE} events a second");
}

/// The seconds and the plugin's bytes that a call takes, under the default limits.
fn cost_of_nodes(count: usize) -> [f64; 2] {
    const SOURCE: &str = "cluster-utilization";
    let manager = Replayed::active();
    let reply = many_nodes(count);
    let megabytes = reply.len() as f64 / 1e6;
    manager.set(NODES, reply);
    let url = &manager.url;
    let machine =
        Machine::new(&format!("[sources.{SOURCE}]\ninterval = '1s'\nconfig.urls = ['{url}']"));
    let daemon = machine.start();

    let mut calls = 1;
    let mut seconds = Vec::new();
    let mut bytes = 0.0;
    while seconds.len() < CALLS {
        let source = daemon
            .wait_for_source(SOURCE, |status| status["cost"]["collections"].as_u64() > Some(calls));
        let cost = &source["cost"];
        assert_eq!((&source["status"], &cost["failures"]), (&"ok".into(), &0.into()), "{source}");
        calls = cost["collections"].as_u64().unwrap();
        seconds.push(cost["duration_seconds"].as_f64().unwrap());
        bytes = cost["memory_bytes"].as_f64().unwrap();
    }
    assert_eq!(daemon.metrics().select("yarn_node_healthy", &[]).len(), count);
    seconds.sort_by(f64::total_cmp);
    let median = seconds[CALLS / 2];
    let resident = daemon.memory_kib("Rss") / 1024;
    let millis = median * 1e3;
    let mib = bytes / 1024.0 / 1024.0;
    println!("{count:7} {megabytes:6.1} MB {millis:6.0} ms {mib:10.1} MiB {resident:10} MiB");
    [median, bytes]
}

fn rate_of_events() -> f64 {
    const SOURCE: &str = "cluster-rate";
    let machine = Machine::new(&format!("[sources.{SOURCE}]"));
    let daemon = machine.start();
    let batch = "{\"kind\":\"assigned\",\"fields\":{\"count\":1}}\n".repeat(BATCH);
    let start = Instant::now();
    let send = || {
        let mut sent = 0;
        while start.elapsed() < SENDING {
            let reply = daemon.post(SOURCE, &batch);
            assert_eq!(reply.status, 204, "{}", reply.text());
            sent += BATCH;
        }
        sent
    };
    let sent: usize = std::thread::scope(|scope| {
        [(); SENDERS].map(|()| scope.spawn(send)).map(|sender| sender.join().unwrap()).iter().sum()
    });
    let rate = sent as f64 / start.elapsed().as_secs_f64();

    daemon.wait_for_a_call(SOURCE);
    let total = daemon.metrics().get(yarn::ASSIGNED, &[]).unwrap();
    println!(
        "cluster-rate: {rate:.0} events a second in batches of {BATCH}; {total} counted of {sent}"
    );
    assert_eq!(total, sent as f64);
    rate
}

//! A fleet of agents pushes to real Prometheus and real VictoriaMetrics, through an outage of both.

use std::time::Duration;

use rustix::process::Signal;

use super::remote_write::Sample;
use super::{Machine, Store, wait_for};

const TOTAL_KIB: usize = 1 << 20;
const PUSHES: [&str; 2] = ["prometheus", "victoria"];
/// The outage lasts for this many rounds of samples.
const ROUNDS: u32 = 20;

/// Agent `n` uses `n` 32nds of its memory.
fn machine(number: usize, stores: &[Store; 2], interval: Duration) -> Machine {
    // The first is killed, and comes back on another port. The rest name themselves.
    let mut config = String::from(if number == 0 { "labels.instance = 'first'\n" } else { "" });
    config +=
        "root = 'root'\nsources.node-utilization.config.collectors = ['meminfo', 'utilization']\n";
    for (name, store) in PUSHES.iter().zip(stores) {
        config += &format!(
            "[[push]]\nname = '{name}'\nurl = '{}'\ninterval = '{interval:?}'\n",
            store.write_url()
        );
    }
    let machine = Machine::new(&config);
    let free = TOTAL_KIB - number * TOTAL_KIB / 32;
    machine.write(
        "root/proc/meminfo",
        format!("MemTotal: {TOTAL_KIB} kB\nMemFree: {free} kB\nInactive: 0 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"),
    );
    machine
}

fn wait_until_buffered(machine: &Machine, duration: Duration) {
    for push in PUSHES {
        wait_for(|| {
            let times: Vec<_> =
                machine.buffered(push).iter().map(|samples| samples[0].milliseconds).collect();
            let span = times.last().zip(times.first()).map_or(0, |(last, first)| last - first);
            (span >= duration.as_millis() as i64)
                .then_some(())
                .ok_or(format!("{span} ms of samples"))
        });
    }
}

fn buffered(machines: &[Machine], push: &str) -> Vec<Sample> {
    let all = machines.iter().flat_map(|machine| machine.buffered(push)).flatten();
    all.filter(|sample| !sample.is_stale()).collect()
}

/// One agent is killed in the middle of the outage. There can be up to 32.
pub fn assert_every_sample_arrives_once(count: usize, interval: Duration) {
    let Some(stores) = Store::prometheus().zip(Store::victoria_metrics()) else { return };
    let mut stores = <[Store; 2]>::from(stores);
    stores.iter_mut().for_each(Store::start);
    let machines: Vec<_> = (0..count).map(|number| machine(number, &stores, interval)).collect();
    let mut agents: Vec<_> = machines.iter().map(Machine::start).collect();
    for store in &stores {
        let utilization = "sum(node_utilization_pmem_bytes) / sum(node_memory_MemTotal_bytes)";
        store.wait_for_values("count(node_utilization_pmem_bytes)", &[count as f64]);
        store.wait_for_values(utilization, &[(count - 1) as f64 / 2.0 / 32.0]);
    }

    stores.iter_mut().for_each(Store::stop);
    wait_until_buffered(&machines[0], interval * ROUNDS / 2);
    agents[0].stop(Signal::KILL);
    let before_the_kill = PUSHES.map(|push| buffered(&machines[..1], push));
    agents[0] = machines[0].start();
    machines.iter().for_each(|machine| wait_until_buffered(machine, interval * ROUNDS));

    let waiting = PUSHES.map(|push| buffered(&machines, push));
    stores.iter_mut().for_each(Store::start);
    for agent in &agents {
        let caught_up = agent.wait_for_metrics(|metrics| {
            metrics
                .select("gaugebox_push_buffer_samples", &[])
                .iter()
                .all(|(_, samples)| *samples == 0.0)
        });
        let dropped = caught_up.select("gaugebox_push_samples_dropped_total", &[]);
        assert_eq!(dropped.iter().map(|(_, count)| *count).collect::<Vec<_>>(), [0.0; 6]);
    }
    for ((store, waiting), before_the_kill) in stores.iter().zip(waiting).zip(before_the_kill) {
        println!(
            "{} samples waited, {} of them through the kill",
            waiting.len(),
            before_the_kill.len()
        );
        store.wait_for_samples(&[waiting, before_the_kill].concat());
    }
}

//! Twenty agents push to real Prometheus and real VictoriaMetrics, through an outage of both.

#[path = "support/mod.rs"]
mod support;

use rustix::process::Signal;
use support::remote_write::Sample;
use support::*;

const AGENTS: usize = 20;
const TOTAL_KIB: usize = 1 << 20;
const PUSHES: [&str; 2] = ["prometheus", "victoria"];
const OUTAGE_MILLISECONDS: i64 = 60_000;

/// Agent `n` uses `n` 32nds of its memory.
fn machine(number: usize, stores: &[Store; 2]) -> Machine {
    // The first is killed, and comes back on another port. The rest name themselves.
    let mut config = String::from(if number == 0 { "labels.instance = 'first'\n" } else { "" });
    config +=
        "root = 'root'\nsources.node-utilization.config.collectors = ['meminfo', 'utilization']\n";
    for (name, store) in PUSHES.iter().zip(stores) {
        config +=
            &format!("[[push]]\nname = '{name}'\nurl = '{}'\ninterval = '3s'\n", store.write_url());
    }
    let (machine, free) = (Machine::new(&config), TOTAL_KIB - number * TOTAL_KIB / 32);
    machine.write(
        "root/proc/meminfo",
        format!("MemTotal: {TOTAL_KIB} kB\nMemFree: {free} kB\nInactive: 0 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"),
    );
    machine
}

fn wait_until_buffered(machine: &Machine, milliseconds: i64) {
    for push in PUSHES {
        wait_for(|| {
            let times: Vec<_> =
                machine.buffered(push).iter().map(|it| it[0].milliseconds).collect();
            let span = times.last().zip(times.first()).map_or(0, |(last, first)| last - first);
            (span >= milliseconds).then_some(()).ok_or(format!("{span} ms of samples"))
        });
    }
}

fn buffered(machines: &[Machine], push: &str) -> Vec<Sample> {
    let all = machines.iter().flat_map(|machine| machine.buffered(push)).flatten();
    all.filter(|sample| !sample.is_stale()).collect()
}

#[test]
fn every_sample_of_a_fleet_arrives_once_through_an_outage_and_a_kill() {
    let Some(stores) = Store::prometheus().zip(Store::victoria_metrics()) else { return };
    let mut stores = <[Store; 2]>::from(stores);
    stores.iter_mut().for_each(Store::start);
    let machines: Vec<_> = (0..AGENTS).map(|number| machine(number, &stores)).collect();
    let mut agents: Vec<_> = machines.iter().map(Machine::start).collect();
    for store in &stores {
        let utilization = "sum(node_utilization_pmem_bytes) / sum(node_memory_MemTotal_bytes)";
        store.wait_for_values("count(node_utilization_pmem_bytes)", &[AGENTS as f64]);
        store.wait_for_values(utilization, &[9.5 / 32.0]);
    }

    stores.iter_mut().for_each(Store::stop);
    wait_until_buffered(&machines[0], OUTAGE_MILLISECONDS / 2);
    agents[0].stop(Signal::KILL);
    let before_the_kill = PUSHES.map(|push| buffered(&machines[..1], push));
    agents[0] = machines[0].start();
    machines.iter().for_each(|machine| wait_until_buffered(machine, OUTAGE_MILLISECONDS));

    let waiting = PUSHES.map(|push| buffered(&machines, push));
    stores.iter_mut().for_each(Store::start);
    for agent in &agents {
        let caught_up = agent.wait_for_metrics(|it| {
            it.select("gaugebox_push_buffer_samples", &[]).iter().all(|(_, it)| *it == 0.0)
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

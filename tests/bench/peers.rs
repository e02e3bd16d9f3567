//! gaugebox beside node_exporter, on the same collectors, in one run: `cargo bench --bench peers`.

#[path = "../support/mod.rs"]
mod support;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use support::*;

const ROUNDS: usize = 7;
const SCRAPES_PER_ROUND: usize = 5;
/// Just over the age at which a read has a `refresh` source collected first.
const PAUSE: Duration = Duration::from_millis(1050);

/// A server whose CPU time is followed.
struct Subject<'a> {
    server: &'a Server,
    /// The latest reading of each thread, kept when the thread ends.
    nanos: HashMap<PathBuf, u64>,
    /// For each round, microseconds a scrape.
    cpu: Vec<f64>,
    resident_mib: Vec<f64>,
}

impl<'a> Subject<'a> {
    fn new(server: &'a Server) -> Self {
        Self { server, nanos: HashMap::new(), cpu: Vec::new(), resident_mib: Vec::new() }
    }

    fn cpu_micros(&mut self) -> f64 {
        for thread in fs::read_dir(self.server.proc("task")).unwrap().flatten() {
            if let Ok(stat) = fs::read_to_string(thread.path().join("schedstat")) {
                self.nanos.insert(thread.path(), stat.split(' ').next().unwrap().parse().unwrap());
            }
        }
        self.nanos.values().sum::<u64>() as f64 / 1e3
    }
}

/// Scrapes the subjects in turn, so that all meet the same machine.
fn measure(subjects: &mut [Subject], encoding: &str) {
    for round in 0..=ROUNDS {
        let before: Vec<f64> = subjects.iter_mut().map(Subject::cpu_micros).collect();
        for _ in 0..SCRAPES_PER_ROUND {
            for index in 0..subjects.len() {
                let reply = subjects[index].server.request(
                    "GET",
                    "/metrics",
                    &[("accept-encoding", encoding)],
                );
                assert_eq!(reply.status, 200);
                std::thread::sleep(PAUSE / subjects.len() as u32);
                subjects[index].cpu_micros();
            }
        }
        // The first round warms up.
        for (subject, before) in subjects.iter_mut().zip(before).filter(|_| round > 0) {
            let used = subject.cpu_micros() - before;
            subject.cpu.push(used / SCRAPES_PER_ROUND as f64);
            subject.resident_mib.push(subject.server.memory_kib("Rss") as f64 / 1024.0);
        }
    }
}

fn print_row(what: &str, unit: &str, ours: &mut [f64], theirs: &mut [f64]) {
    let summarize = |values: &mut [f64]| {
        values.sort_by(f64::total_cmp);
        let (median, last) = (values[values.len() / 2], values[values.len() - 1]);
        let digits = usize::from(median < 100.0);
        (median, format!("{median:.digits$} {unit} ({:.digits$} to {last:.digits$})", values[0]))
    };
    let ((ours, our_text), (theirs, their_text)) = (summarize(ours), summarize(theirs));
    println!("{what:44} {our_text:26} {their_text:26} {:.2}x", ours / theirs);
}

fn main() -> ExitCode {
    let Some(program) = tool("prometheus-node-exporter") else { return ExitCode::FAILURE };
    let collectors = serde_json::json!(CORE_COLLECTORS);
    let node = Machine::new(&format!(
        "[sources.node-utilization]\ninterval = '1h'\nconfig.collectors = {collectors}"
    ));
    let defaults = Machine::new("");
    // `new` disables the built-ins that a config does not name.
    defaults.write("gaugebox.toml", "");
    // The first start fills the compile cache.
    drop(defaults.start());
    let (node, defaults) = (node.start(), defaults.start());

    println!(
        "Medians of {ROUNDS} rounds of {SCRAPES_PER_ROUND} scrapes, one a second, with their range."
    );
    println!("{:44} {:26} {:26} ratio", "", "gaugebox", "node_exporter");
    for (encoding, name) in [("gzip", "gzip"), ("identity", "plain")] {
        let peer = node_exporter(&program, &CORE_COLLECTORS, Path::new("/"));
        let collections =
            || node.source("node-utilization")["cost"]["collections"].as_u64().unwrap();
        std::thread::sleep(PAUSE);
        let collections_before = collections();
        let mut subjects = [&*node, &*defaults, &peer].map(Subject::new);
        measure(&mut subjects, encoding);
        assert_eq!(
            collections() - collections_before,
            ((ROUNDS + 1) * SCRAPES_PER_ROUND) as u64,
            "one collection a scrape"
        );

        let [node, defaults, peer] = &mut subjects;
        print_row(
            &format!("CPU, one collection and scrape, {name}"),
            "µs",
            &mut node.cpu,
            &mut peer.cpu,
        );
        print_row(
            &format!("Resident memory, same collectors, {name}"),
            "MiB",
            &mut node.resident_mib,
            &mut peer.resident_mib,
        );
        print_row(
            &format!("Resident memory, all built-ins, {name}"),
            "MiB",
            &mut defaults.resident_mib,
            &mut peer.resident_mib,
        );
    }
    ExitCode::SUCCESS
}

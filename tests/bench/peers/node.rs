//! Beside node_exporter, on the same collectors.

use std::fs::File;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::fs::{Advice, fadvise};

use crate::cpu::{Meter, collections};
use crate::table::Table;
use crate::table::Target::AtMost;
use support::*;

const ROUNDS: usize = 7;
/// As many as make up the default interval.
const SCRAPES_PER_ROUND: usize = 10;
/// Just over the age at which a read has a `refresh` source collected first.
const PAUSE: Duration = Duration::from_millis(1050);
const STARTS: usize = 15;

/// With every built-in, and a warm compile cache.
pub fn default_machine() -> Machine {
    let machine = Machine::bare();
    machine.write("gaugebox.toml", "");
    drop(machine.start());
    machine
}

fn all_collectors() -> Vec<&'static str> {
    [&CORE_COLLECTORS[..], &FURTHER_COLLECTORS].concat()
}

/// A server, and what it cost in each round.
struct Subject<'a> {
    server: &'a Server,
    /// What its scraper accepts.
    encoding: &'a str,
    meter: Meter,
    millis_a_scrape: Vec<f64>,
}

pub fn scrapes(table: &mut Table) -> Option<()> {
    let program = tool("prometheus-node-exporter")?;
    let peers = [(); 2].map(|()| node_exporter(&program, &CORE_COLLECTORS, Path::new("/")));
    let collectors = serde_json::json!(CORE_COLLECTORS);
    let config =
        format!("[sources.node-utilization]\ninterval = '24h'\nconfig.collectors = {collectors}");
    let machines = [Machine::new(&config), Machine::new(&config)];
    let daemons = machines.each_ref().map(Machine::start);

    let mut subjects = [
        (&*daemons[0], "gzip"),
        (&peers[0], "gzip"),
        (&*daemons[1], "identity"),
        (&peers[1], "identity"),
    ]
    .map(|(server, encoding)| Subject {
        server,
        encoding,
        meter: Meter::start(server),
        millis_a_scrape: Vec::new(),
    });
    sleep(PAUSE);
    scrape_in_turn(&mut subjects);
    for daemon in &daemons {
        let scrapes = ((ROUNDS + 1) * SCRAPES_PER_ROUND) as u64;
        assert_eq!(collections(&daemon.source("node-utilization")), 1 + scrapes, "one a scrape");
    }

    let cpu = |at: usize| [at, at + 1].map(|at| &*subjects[at].millis_a_scrape);
    table.compare("CPU for a node collection and scrape, gzip", " ms", cpu(0), AtMost(0.33));
    table.compare("The same, uncompressed", " ms", cpu(2), AtMost(0.33));
    Some(())
}

/// So that a program is read from the disk, as after a boot. One that was just written is cached in
/// larger pieces, and more of it gets mapped; how much more depends on what wrote it.
pub fn drop_from_page_cache(program: &Path) {
    let file = File::open(program).unwrap();
    file.sync_all().unwrap();
    fadvise(file, 0, None, Advice::DontNeed).unwrap();
}

/// In turn, so that all meet the same machine.
fn scrape_in_turn(subjects: &mut [Subject]) {
    let pause = PAUSE / subjects.len() as u32;
    for round in 0..=ROUNDS {
        for _ in 0..SCRAPES_PER_ROUND {
            for Subject { server, encoding, .. } in subjects.iter() {
                let reply = server.request("GET", "/metrics", &[("accept-encoding", encoding)]);
                assert_eq!(reply.status, 200);
                sleep(pause);
            }
        }
        for subject in subjects.iter_mut() {
            let seconds = subject.meter.take();
            // The first round warms up.
            if round > 0 {
                subject.millis_a_scrape.push(seconds * 1e3 / SCRAPES_PER_ROUND as f64);
            }
        }
    }
}

pub fn start(table: &mut Table) -> Option<()> {
    let program = tool("prometheus-node-exporter")?;
    let machine = default_machine();
    let ours = |address: &str| machine.command(["run", "--listen", address]);
    let theirs =
        |address: &str| node_exporter_command(&program, &all_collectors(), Path::new("/"), address);
    // gaugebox is ready when it has collected every source, as node_exporter has for a scrape.
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..STARTS)
        .map(|_| (millis_to_answer(ours, "/readyz"), millis_to_answer(theirs, "/metrics")))
        .unzip();
    table.compare("Start to ready", " ms", [&ours, &theirs], AtMost(2.0));
    Some(())
}

fn millis_to_answer(command: impl Fn(&str) -> Command, path: &str) -> f64 {
    let address = free_address();
    let mut command = command(&address);
    let started = Instant::now();
    let server = Server::spawn(&mut command, &address);
    while TcpStream::connect(&address).is_err() || server.request("GET", path, &[]).status != 200 {
        assert!(started.elapsed() < Duration::from_secs(60), "it did not start");
        sleep(Duration::from_millis(1));
    }
    started.elapsed().as_secs_f64() * 1e3
}

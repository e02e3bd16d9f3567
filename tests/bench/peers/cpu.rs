//! CPU time, from the scheduler's own accounting.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use support::{Daemon, Server};

/// Follows all the threads of a server.
pub struct Meter<'a> {
    server: &'a Server,
    /// The latest reading of each thread, kept when the thread ends.
    nanos: HashMap<PathBuf, u64>,
    spent: u64,
}

impl<'a> Meter<'a> {
    pub fn start(server: &'a Server) -> Self {
        let mut meter = Self { server, nanos: HashMap::new(), spent: 0 };
        meter.take();
        meter
    }

    /// Looking often loses less of a thread that ends.
    pub fn look(&mut self) {
        for thread in fs::read_dir(self.server.proc("task")).unwrap().flatten() {
            if let Ok(stat) = fs::read_to_string(thread.path().join("schedstat")) {
                let now = stat.split(' ').next().unwrap().parse().unwrap();
                self.spent += now - self.nanos.insert(thread.path(), now).unwrap_or(0);
            }
        }
    }

    /// The seconds spent since it was last asked.
    pub fn take(&mut self) -> f64 {
        self.look();
        std::mem::take(&mut self.spent) as f64 / 1e9
    }
}

pub fn collections(source: &Value) -> u64 {
    source["cost"]["collections"].as_u64().unwrap()
}

/// For each round, the seconds that a daemon spends on one scheduled collection and its text.
/// `between` runs while the daemon rests. A collection must take under half the interval.
pub fn of_collections(
    daemon: &Daemon,
    source: &str,
    interval: Duration,
    rounds: usize,
    mut between: impl FnMut(),
) -> Vec<f64> {
    let before = collections(&daemon.source(source));
    let mut calls =
        collections(&daemon.wait_for_source(source, |status| collections(status) > before));
    let mut meter = Meter::start(daemon);
    let mut wake_at = Instant::now() + interval / 4;
    let mut round = || {
        wake_at += interval;
        sleep(wake_at.saturating_duration_since(Instant::now()));
        // This has the text rendered, and not sent.
        assert_eq!(daemon.request("HEAD", "/metrics", &[]).status, 200);
        let seconds = meter.take();
        let state = daemon.source(source);
        calls += 1;
        assert_eq!((collections(&state), &state["status"]), (calls, &"ok".into()), "{state}");
        between();
        meter.take();
        seconds
    };
    // The first warms up.
    round();
    (0..rounds).map(|_| round()).collect()
}

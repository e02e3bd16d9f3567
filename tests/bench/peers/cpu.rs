//! CPU time, from the scheduler's own accounting.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

use support::{Daemon, Server};

/// Follows a server's CPU clock, which counts all its threads, and those that have ended too.
pub struct Meter {
    clock: libc::clockid_t,
    last_seconds: f64,
}

#[allow(unsafe_code)]
impl Meter {
    pub fn start(server: &Server) -> Self {
        let mut clock = 0;
        // SAFETY: the call only writes to `clock`.
        assert_eq!(unsafe { libc::clock_getcpuclockid(server.pid().as_raw_pid(), &mut clock) }, 0);
        let mut meter = Self { clock, last_seconds: 0.0 };
        meter.take();
        meter
    }

    /// The seconds spent since it was last asked.
    pub fn take(&mut self) -> f64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only writes to `time`.
        assert_eq!(unsafe { libc::clock_gettime(self.clock, &mut time) }, 0);
        let seconds = time.tv_sec as f64 + time.tv_nsec as f64 / 1e9;
        seconds - std::mem::replace(&mut self.last_seconds, seconds)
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

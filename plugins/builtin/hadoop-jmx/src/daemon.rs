//! The little that is remembered of a daemon from poll to poll.

use std::mem;

use gaugebox_sdk::Report;

use crate::reading::Reading;
use crate::series::{Means, Series};

pub struct Daemon {
    url: String,
    version: Option<String>,
    /// It only rises while the JVM lives.
    gc_millis: Option<f64>,
    means: Means,
}

impl Daemon {
    pub fn at(url: impl Into<String>) -> Self {
        Self { url: url.into(), version: None, gc_millis: None, means: Means::new() }
    }

    /// The version costs a request, and so is asked for again only when it may have changed.
    pub fn version_unless_restarted(&self, reading: &Reading) -> Option<String> {
        self.version.clone().filter(|_| gc_millis(reading) >= self.gc_millis)
    }

    pub fn report_down(&mut self, report: &mut Report) {
        self.version = None;
        add_up(&self.url, false, report);
    }

    pub fn report(&mut self, reading: &Reading, report: &mut Report) {
        self.version.clone_from(&reading.version);
        self.gc_millis = gc_millis(reading);
        add_up(&self.url, true, report);
        self.means = Series::add_all(&self.url, reading, mem::take(&mut self.means), report);
    }
}

fn gc_millis(reading: &Reading) -> Option<f64> {
    reading.beans.get("JvmMetrics")?.amount("GcTimeMillis")
}

fn add_up(url: &str, is_up: bool, report: &mut Report) {
    let help = "Whether the daemon answered the last poll.";
    report.record(&[("daemon", url)]).gauge("hadoop_daemon_up", help, f64::from(is_up));
}

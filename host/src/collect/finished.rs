//! A source's finished records, which are served for `retain`.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use crate::model::report::{Report, Size};
use crate::snapshot::Part;

#[derive(Default)]
pub struct FinishedRecords {
    /// The newest comes first.
    reports: VecDeque<FinishedReport>,
    /// How many reports were ever added.
    added: u64,
}

/// The finished records of one report.
pub struct FinishedReport {
    pub part: Arc<Part>,
    /// When it came by the wall clock, which alone means anything after a restart.
    pub time: SystemTime,
    came: Instant,
}

impl FinishedRecords {
    pub fn add(&mut self, report: Report, time: SystemTime) {
        let now = Instant::now();
        let came = now.checked_sub(time.elapsed().unwrap_or_default()).unwrap_or(now);
        self.reports.push_front(FinishedReport { part: Part::new(report), time, came });
        self.added += 1;
    }

    /// Drops the oldest of those that are over the cap. Returns whether there were any.
    pub fn limit_to(&mut self, max_series: usize) -> bool {
        let cap = Size::allowed_by(max_series);
        let mut size = Size::default();
        let fitting = self.reports.iter().take_while(|report| {
            size = size.plus(report.part.report.layout.size);
            size.fits(cap)
        });
        let fitting = fitting.count();
        self.reports.drain(fitting..).len() > 0
    }

    /// When the oldest is due to go.
    pub fn next_expiry(&self, retain: Duration) -> Option<Instant> {
        self.reports.back().map(|oldest| oldest.came + retain)
    }

    pub fn expire(&mut self, retain: Duration) {
        while self.next_expiry(retain).is_some_and(|expiry| expiry <= Instant::now()) {
            self.reports.pop_back();
        }
    }

    pub fn newest_first(&self) -> &VecDeque<FinishedReport> {
        &self.reports
    }

    pub fn added(&self) -> u64 {
        self.added
    }
}

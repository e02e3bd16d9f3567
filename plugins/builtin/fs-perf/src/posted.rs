//! Durations that a scheduler posts, one for each operation.

use std::collections::BTreeMap;

use gaugebox_sdk::events::Event;
use gaugebox_sdk::state::State;
use gaugebox_sdk::stats::Histogram;
use gaugebox_sdk::{Report, Result};
use serde::{Deserialize, Serialize};
use yarn::events;

const BOUNDS: [f64; 16] = [
    0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5,
    5.0, 10.0,
];

/// These always have room, however many others have come.
const FAIR_SCHEDULER_OPS: [&str; 5] = [
    "continuous_scheduling_run",
    "node_update",
    "update_thread_run",
    "update_call",
    "preempt_call",
];
const MOST_OPS: usize = 100;
const OVERFLOW: &str = "other";

pub struct Timing {
    op: String,
    seconds: f64,
}

impl Timing {
    pub fn parse(event: &Event) -> Result<Self> {
        if event.kind() != "duration" {
            return Err(events::unknown_kind(event, "`duration`"));
        }
        let op = events::label(event, "op")?;
        if !op.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')) {
            return Err("the label `op` must be in snake case, such as `node_update`".into());
        }
        Ok(Self { op: op.into(), seconds: events::field(event, "seconds")? })
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Durations {
    ops: BTreeMap<String, Op>,
    /// Whether an op found no room since the last report.
    #[serde(skip)]
    overflowed: bool,
}

#[derive(Serialize, Deserialize)]
struct Op {
    last: f64,
    histogram: Histogram,
}

impl State for Durations {
    const VERSION: u32 = 1;
}

impl Durations {
    pub fn add(&mut self, Timing { mut op, seconds }: Timing) {
        if self.ops.len() >= MOST_OPS
            && !self.ops.contains_key(&op)
            && !FAIR_SCHEDULER_OPS.contains(&&*op)
        {
            op = OVERFLOW.into();
            self.overflowed = true;
        }
        let new = || Op { last: seconds, histogram: Histogram::new(BOUNDS) };
        let op = self.ops.entry(op).or_insert_with(new);
        op.last = seconds;
        op.histogram.observe(seconds);
    }

    pub fn collect(&mut self, report: &mut Report) -> Result<()> {
        for (name, op) in &self.ops {
            report
                .record(&[("op", name)])
                .gauge("yarn_scheduler_op_last_seconds", "Time that it last took.", op.last)
                .histogram(
                    "yarn_scheduler_op_duration_seconds",
                    "Time that each run of the operation took.",
                    &op.histogram,
                );
        }
        if std::mem::take(&mut self.overflowed) {
            report.warn(format_args!(
                "ops past the first {MOST_OPS} are counted as `{OVERFLOW}`; keep ids out of `op`"
            ));
        }
        if self.ops.is_empty() { Ok(()) } else { self.save() }
    }
}

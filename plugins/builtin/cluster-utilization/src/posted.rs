//! The nodes that post heartbeats.

use std::collections::BTreeMap;
use std::time::Duration;

use gaugebox_sdk::events::Event;
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Report, Result};
use serde::{Deserialize, Serialize};
use yarn::{Clock, events};

use crate::node::{self, FIELDS, Node};

/// Their series just fit in the default `max-series`.
pub const MOST_NODES: usize = 14_000;

pub struct Heartbeat {
    id: String,
    node: Node,
}

#[derive(Default, Serialize, Deserialize)]
struct Known {
    /// Each node has the time of its last heartbeat.
    nodes: BTreeMap<String, (f64, Node)>,
}

impl State for Known {
    const VERSION: u32 = 1;
}

pub struct Roster {
    known: Known,
    clock: Clock,
    expire: f64,
    /// Whether a node found no room since the last report.
    overflowed: bool,
}

impl Roster {
    pub fn new(expire: Duration) -> Self {
        let mut known = Known::load();
        let clock = Clock::start();
        // If the clock was set back, they would outstay `expire`.
        for (heard_at, _) in known.nodes.values_mut() {
            *heard_at = heard_at.min(clock.now());
        }
        Self { known, clock, expire: expire.as_secs_f64(), overflowed: false }
    }

    pub fn parse(&self, event: &Event) -> Result<Heartbeat> {
        if event.kind() != "heartbeat" {
            return Err(events::unknown_kind(event, "`heartbeat`"));
        }
        let id = events::label(event, "node")?;
        let node = events::fields(event, FIELDS)?;
        let [.., healthy] = node;
        if healthy.is_some_and(|healthy| healthy != 0.0 && healthy != 1.0) {
            return Err("the field `healthy` must be 0 or 1".into());
        }
        Ok(Heartbeat { id: id.into(), node })
    }

    pub fn add(&mut self, Heartbeat { id, node }: Heartbeat) {
        let nodes = &mut self.known.nodes;
        if nodes.len() >= MOST_NODES && !nodes.contains_key(&id) {
            self.overflowed = true;
            return;
        }
        let (heard_at, known) = nodes.entry(id).or_default();
        *heard_at = self.clock.now();
        for (known, told) in known.iter_mut().zip(node) {
            *known = told.or(*known);
        }
    }

    pub fn collect(&mut self, report: &mut Report) -> Result<()> {
        if self.known.nodes.is_empty() {
            return Ok(());
        }
        let now = self.clock.now();
        self.known.nodes.retain(|_, (heard_at, _)| now - *heard_at < self.expire);
        node::report(self.known.nodes.iter().map(|(id, (_, node))| (&**id, node)), report);
        if std::mem::take(&mut self.overflowed) {
            report.warn(format_args!(
                "nodes past the first {MOST_NODES} are left out; \
                 lower `config.expire`, or spread the nodes over several sources"
            ));
        }
        self.known.save()
    }
}

//! A test plugin, built on the SDK, that takes events and sends requests.

use std::collections::BTreeMap;

use gaugebox_sdk::events::{Event, EventPlugin};
use gaugebox_sdk::http::Request;
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    url: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Totals(BTreeMap<String, f64>);

impl State for Totals {
    const VERSION: u32 = 1;
}

struct Tally {
    config: Config,
    totals: Totals,
}

impl Plugin for Tally {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        Ok(Self { config, totals: Totals::load() })
    }

    fn collect(&mut self, _: &Call, report: &mut Report) -> Result<()> {
        for (op, seconds) in &self.totals.0 {
            report.record(&[("op", op)]).counter("op_seconds_total", "Time spent.", *seconds);
        }
        if let Some(url) = &self.config.url {
            let reply = Request::new("POST", url).header("X-Tally", "1").body(b"ping").send()?;
            let labels =
                [("text", &*reply.text()), ("type", reply.header("Content-Type").unwrap_or(""))];
            report.record(&labels).gauge("reply_status", "Its status.", f64::from(reply.status()));
        }
        self.totals.save()
    }
}

impl EventPlugin for Tally {
    type Parsed = (String, f64);

    fn parse(&self, event: &Event) -> Result<Self::Parsed> {
        let op = event.label("op").filter(|_| event.kind() == "duration");
        let parsed = op.map(String::from).zip(event.field("seconds"));
        Ok(parsed.ok_or("expected a `duration` with `op` and `seconds`")?)
    }

    fn apply(&mut self, (op, seconds): Self::Parsed) {
        *self.totals.0.entry(op).or_default() += seconds;
    }
}

gaugebox_sdk::export!(Tally, events);

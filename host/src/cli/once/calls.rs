//! `--calls`, `--pause` and `--events`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, anyhow};

use crate::collect::oneshot::Calls;
use crate::model::events;
use crate::model::text::encoding;
use crate::sys::disk;

/// A stranger's recording says how many calls its replay makes.
pub const MAX_CALLS: u32 = 10_000;
const MAX_EVENTS_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct CallArgs {
    /// Call each plugin this many times, and print the last result or the first failure
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "replay")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_CALLS)))]
    pub calls: u32,

    /// How long to wait between those calls
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = humantime::parse_duration)]
    pub pause: Duration,

    /// Before the first call, give the plugin the events in this file, written as for a POST
    #[arg(long, value_name = "FILE", requires = "targets", conflicts_with = "replay")]
    pub events: Option<PathBuf>,
}

impl CallArgs {
    /// Gives the text of the file of events too, which a recording keeps.
    pub fn read(&self) -> anyhow::Result<(Calls, Option<String>)> {
        let Some(path) = &self.events else {
            return Ok((calls(self.calls, self.pause, None)?, None));
        };
        let read = || -> anyhow::Result<_> {
            let text = encoding::decode(&disk::read_regular(path, MAX_EVENTS_BYTES)?)?;
            Ok((calls(self.calls, self.pause, Some(&text))?, Some(text)))
        };
        read().with_context(|| format!("cannot read events from {}", path.display()))
    }
}

pub fn calls(count: u32, pause: Duration, events: Option<&str>) -> anyhow::Result<Calls> {
    let events = events.map(|text| events::parse(text.as_bytes())).transpose();
    Ok(Calls { count, pause, events: events.map_err(|why| anyhow!(why))?.map(Into::into) })
}

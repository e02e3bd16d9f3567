//! The health and load of Hadoop's daemons, in HDFS and YARN.
//!
//! An `Interview` puts `Question`s to a daemon, and gathers the answers in a `Reading`. The
//! `tables` say which `Series` are made of that.

mod daemon;
mod interview;
mod metric;
mod question;
mod reading;
mod series;
mod tables;
#[cfg(test)]
mod tests;

use daemon::Daemon;
use gaugebox_sdk::tasks::Tasks;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use interview::Interview;
use serde::Deserialize;
use yarn::{Daemons, Deadlines, Urls};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    urls: Urls,
    user: Option<String>,
}

struct HadoopJmx {
    addresses: Daemons,
    /// One for each address.
    daemons: Vec<Daemon>,
}

impl Plugin for HadoopJmx {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let addresses = Daemons::new(config.urls, config.user)?;
        Ok(Self { daemons: addresses.urls.iter().map(Daemon::at).collect(), addresses })
    }

    /// All daemons are asked at once, and each one question at a time. It does not fail when none
    /// answers, as that would withdraw the series that say so.
    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let deadline = Deadlines::of(call).read;
        let mut tasks = Tasks::new();
        for (index, daemon) in self.daemons.iter_mut().enumerate() {
            let visit = self.addresses.visit(index, deadline, 1);
            Interview::new(visit, daemon).proceed(&mut tasks, report);
        }
        while let Some((interview, _took)) = tasks.next() {
            interview.proceed(&mut tasks, report);
        }
        Ok(())
    }
}

gaugebox_sdk::export!(HadoopJmx);

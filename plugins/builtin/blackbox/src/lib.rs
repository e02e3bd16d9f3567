//! Probes servers from outside, and serves the results under blackbox_exporter's names.

mod probe;
#[cfg(test)]
mod tests;

use gaugebox_sdk::tasks::Tasks;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use probe::Probe;
use serde::Deserialize;
use web::{Target, Targets};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    targets: Targets,
}

struct Blackbox(Vec<Target>);

impl Plugin for Blackbox {
    type Config = Config;

    fn new(Config { targets: Targets(targets) }: Config) -> Result<Self> {
        for (index, target) in targets.iter().enumerate() {
            check(target).map_err(|why| format!("config.targets[{index}]: {why}"))?;
        }
        Ok(Self(targets))
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        // The rest of the call's time is for the certificates of the slowest, and for the report.
        let time_limit = call.timeout * 3 / 5;
        let mut tasks = Tasks::new();
        let start = |(index, target)| Probe::start(index, target, time_limit, &mut tasks);
        let mut probes: Vec<_> = self.0.iter().enumerate().map(start).collect();
        while let Some(((index, answer), took)) = tasks.next() {
            probes[index].take(answer, took, &mut tasks);
        }
        probes.iter().for_each(|probe| probe.report(report));
        Ok(())
    }
}

fn check(target: &Target) -> Result<(), &'static str> {
    let port = target.url.rsplit(':').next().and_then(|port| port.parse::<u16>().ok());
    match &*target.scheme() {
        _ if target.has_login() => Err("a URL may hold no user or password; use `credentials`"),
        "http" | "https" => Ok(()),
        "tcp" | "tls" if port.is_some() => Ok(()),
        "tcp" | "tls" => {
            Err("expected it to end with a port, as \"tls://db.example.org:5432\" does")
        }
        _ => Err("expected it to start with http://, https://, tcp:// or tls://"),
    }
}

gaugebox_sdk::export!(Blackbox);

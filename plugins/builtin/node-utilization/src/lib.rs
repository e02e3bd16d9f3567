//! This machine's metrics, under node_exporter's names, and its utilization as YARN defines it.

mod collectors;
mod config;
mod files;
mod sysfs;
#[cfg(test)]
mod tests;

use collectors::{Collector, Scrape};
use config::Config;
use files::Files;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use kernel_files::Problems;

struct NodeUtilization {
    config: Config,
    collectors: Vec<Box<dyn Collector>>,
    /// What all the collectors read, so that one call to the host serves them.
    paths: Vec<&'static str>,
}

impl Plugin for NodeUtilization {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        let collectors = collectors::select(config.collectors.as_deref())?;
        let paths = collectors.iter().flat_map(|collector| collector.paths());
        let mut paths: Vec<&str> = paths.copied().collect();
        paths.sort();
        paths.dedup();
        Ok(Self { config, collectors, paths })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let mut problems = Problems::default();
        let files = Files::read(&self.paths, &mut problems);
        let mut scrape = Scrape {
            config: &self.config,
            files: &files,
            scheduled: call.scheduled,
            report,
            problems: &mut problems,
        };
        for collector in &mut self.collectors {
            collector.collect(&mut scrape);
        }
        problems.warn(report);
        Ok(())
    }
}

gaugebox_sdk::export!(NodeUtilization);

//! This machine's metrics, under node_exporter's names, and its utilization as YARN defines it.

mod collectors;
mod config;
mod files;
mod selection;
mod sysfs;
#[cfg(test)]
mod tests;

use config::Config;
use gaugebox_sdk::{Call, Plugin, Report, Result};
use selection::Selection;

struct NodeUtilization {
    config: Config,
    selection: Selection,
}

impl Plugin for NodeUtilization {
    type Config = Config;

    fn new(config: Config) -> Result<Self> {
        Ok(Self { selection: Selection::new(&config)?, config })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        self.selection.collect(&self.config, call.scheduled, report);
        Ok(())
    }
}

gaugebox_sdk::export!(NodeUtilization);

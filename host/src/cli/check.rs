//! `gaugebox check`

use std::process::ExitCode;

use anyhow::anyhow;

use super::one_time::{exit_code, run_one_time};
use crate::cli::printout::Printout;
use crate::collect::oneshot::{Goal, Recorders};
use crate::collect::{Plan, PluginFiles};
use crate::config::grants::credentials::Credential;
use crate::config::{Config, Flags};
use crate::export::formats::sources::SourceStatus;

pub fn run(flags: &Flags) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    crate::export::http::Server::new(&config)?;
    for (name, push) in &config.pushes {
        let checked = push.credentials.iter().try_for_each(Credential::check);
        checked.map_err(|why| anyhow!("push to {name}: {why}"))?;
    }
    let plan = Plan::new(&config, &PluginFiles::scan(&config.plugin_dir)?)?;
    let snapshot = run_one_time(&config, plan, Goal::Start, &Recorders::new())?;

    let mut printout = Printout::default();
    printout.line(&format!("config:  {}", config.location));
    printout.line(&format!("plugins: {}", config.plugin_dir.display()));
    for name in config.pushes.keys() {
        printout.line(&format!("push:    {name}"));
    }
    for source in snapshot.sources.iter().map(SourceStatus::new) {
        printout.line("");
        printout.heading(&source, &source.status.to_string());
        printout.grants(&source);
        printout.problems(&source);
        printout.log(&source);
    }
    super::print(&printout.into_bytes())?;
    Ok(exit_code(&snapshot))
}

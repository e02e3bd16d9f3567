//! `gaugebox check`

use std::process::ExitCode;

use anyhow::anyhow;

use super::runtime::{exit_code, run_one_time};
use crate::config::{Config, Flags};
use crate::formats::sources::SourceStatus;
use crate::formats::table::Page;
use crate::net::credentials::Credential;
use crate::sources::oneshot::{Goal, Tapes};
use crate::sources::{Plan, PluginFiles};

pub fn run(flags: &Flags) -> anyhow::Result<ExitCode> {
    let config = Config::load(flags)?;
    crate::http::Server::new(&config)?;
    for (name, push) in &config.pushes {
        let checked = push.credentials.iter().try_for_each(Credential::check);
        checked.map_err(|why| anyhow!("push to {name}: {why}"))?;
    }
    let plan = Plan::new(&config, &PluginFiles::scan(&config.plugin_dir)?)?;
    let snapshot = run_one_time(&config, plan, Goal::Start, &Tapes::new())?;

    let mut page = Page::default();
    page.line(&format!("config:  {}", config.location));
    page.line(&format!("plugins: {}", config.plugin_dir.display()));
    for name in config.pushes.keys() {
        page.line(&format!("push:    {name}"));
    }
    for source in snapshot.sources.iter().map(SourceStatus::new) {
        page.line("");
        page.heading(&source, &source.status.to_string());
        page.grants(&source);
        page.problems(&source);
        page.log(&source);
    }
    super::print(&page.into_bytes())?;
    Ok(exit_code(&snapshot))
}

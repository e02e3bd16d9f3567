//! `gaugebox check`

use std::process::ExitCode;

use anyhow::anyhow;

use super::Format;
use super::one_time::run_one_time;
use crate::cli::printout::Printout;
use crate::collect::oneshot::{Goal, Recorders};
use crate::collect::{Plan, PluginFiles};
use crate::config::grants::credentials::Credential;
use crate::config::{Config, Flags};
use crate::export::formats::sources::{SourceList, SourceStatus};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result; the JSON is that of /v1/sources
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    flags: Flags,
}

pub fn run(Args { format, flags }: &Args) -> anyhow::Result<ExitCode> {
    let checked = check(flags);
    match (format, &checked) {
        (Format::Json, Ok((_, list))) => super::print_json(list)?,
        (Format::Json, Err(error)) => {
            let config_error = Some(format!("{error:#}"));
            super::print_json(&SourceList { config_error, ..SourceList::default() })?;
        }
        (Format::Table, Ok((config, list))) => print_table(config, &list.sources)?,
        (Format::Table, Err(_)) => {}
    }
    let (_, list) = checked?;
    let is_sound = |source: &SourceStatus| source.error.is_none() && source.requests.is_empty();
    Ok(if list.sources.iter().all(is_sound) { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn check(flags: &Flags) -> anyhow::Result<(Config, SourceList)> {
    let config = Config::load(flags)?;
    crate::export::http::Server::new(&config)?;
    for (name, push) in &config.pushes {
        let checked = push.credentials.iter().try_for_each(Credential::check);
        checked.map_err(|why| anyhow!("push to {name}: {why}"))?;
    }
    let plan = Plan::new(&config, &PluginFiles::scan(&config.plugin_dir)?)?;
    let snapshot = run_one_time(&config, plan, Goal::Start, &Recorders::new())?;
    Ok((config, SourceList::new(&snapshot)))
}

fn print_table(config: &Config, sources: &[SourceStatus]) -> anyhow::Result<()> {
    let mut printout = Printout::default();
    printout.line(&format!("config:  {}", config.location));
    printout.line(&format!("plugins: {}", config.plugin_dir.display()));
    for name in config.pushes.keys() {
        printout.line(&format!("push:    {name}"));
    }
    for source in sources {
        printout.line("");
        printout.heading(source, &source.status.to_string());
        printout.grants(source);
        printout.problems(source);
        if !source.requests.is_empty() {
            printout.field("to decline", "set `ignore-requests = true` in the source's table");
        }
        printout.log(source);
    }
    super::print(&printout.into_bytes())
}

//! `gaugebox once`

mod calls;
mod record_and_replay;
mod recording;
mod targets;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use calls::CallArgs;
use targets::Targets;
use tracing::level_filters::LevelFilter;

use super::one_time::{exit_code, run_one_time};
use crate::cli::printout::Printout;
use crate::collect::oneshot::{Goal, Recorders};
use crate::config::{Config, Flags};
use crate::export::formats;
use crate::snapshot::Filter;

#[derive(clap::Args)]
pub struct Args {
    /// Sources or plugin files to collect [default: every source]
    ///
    /// A file runs as it would in the plugin directory: with the config and grants of the sources
    /// that name it, or else with none.
    #[arg(value_name = "SOURCE or FILE.wasm")]
    targets: Vec<String>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    calls: CallArgs,

    /// Collect again whenever a plugin is rebuilt or the config changes
    #[arg(long)]
    watch: bool,

    /// Save what the plugins get from the host and its clocks, less the source's known secrets
    ///
    /// Those are its credentials, its secret-files, and config values that are named or declared as
    /// secrets. A password that a plugin reads from a file by itself is NOT redacted: hand it over
    /// with `secret-files`.
    #[arg(long, value_name = "FILE", conflicts_with = "replay")]
    record: Option<PathBuf>,

    /// Collect the sources of a recording from what it holds, with no grants
    ///
    /// Give a .wasm file too, unless the plugin is built in or where it was.
    #[arg(long, value_name = "FILE")]
    replay: Option<PathBuf>,

    #[command(flatten)]
    flags: Flags,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For reading
    #[default]
    Table,
    /// As /v1/snapshot gives it
    Json,
    /// As /metrics gives it
    Prometheus,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    // The table shows failures and warnings itself.
    if args.format != Format::Table {
        super::start_logging(LevelFilter::WARN);
    }
    let targets = Targets::new(&args.targets);
    if args.watch {
        watch::repeat(args, &targets, || collect_and_print(args, &targets));
    }
    collect_and_print(args, &targets)
}

fn collect_and_print(args: &Args, targets: &Targets) -> anyhow::Result<ExitCode> {
    let config = Config::load(&args.flags)?;
    if args.format == Format::Table && args.replay.is_none() {
        for path in targets.unconfigured(&config) {
            let path = path.display();
            let place = &config.location;
            super::note(&format!(
                "no source names {path} ({place}), so it has no config or grants"
            ));
        }
    }
    let (calls, events) = args.calls.read()?;
    let snapshot = match (&args.replay, &args.record) {
        (Some(file), _) => record_and_replay::replay(&config, targets, file)?,
        (_, Some(file)) => {
            record_and_replay::record(&config, targets.plan(&config)?, calls, events, file)?
        }
        _ => {
            run_one_time(&config, targets.plan(&config)?, Goal::Collect(calls), &Recorders::new())?
        }
    };
    super::print(&match args.format {
        Format::Json => formats::Format::Json.render(&snapshot, &Filter::default()),
        Format::Prometheus => formats::Format::Text.render(&snapshot, &Filter::default()),
        Format::Table => {
            let mut printout = Printout::default();
            for (index, source) in snapshot.sources.iter().enumerate() {
                if index > 0 {
                    printout.line("");
                }
                printout.collected(&snapshot, source);
            }
            printout.into_bytes()
        }
    })?;
    Ok(exit_code(&snapshot))
}

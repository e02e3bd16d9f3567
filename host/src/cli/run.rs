//! `gaugebox run`

use std::process::ExitCode;

use tracing::level_filters::LevelFilter;

use crate::config::Flags;

#[derive(clap::Args)]
pub struct Args {
    /// The least severe messages to log, on standard error; debug tells what each source is doing
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    #[arg(value_parser = ["error", "warn", "info", "debug"])]
    log_level: String,

    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    super::start_logging(args.log_level.parse().unwrap_or(LevelFilter::INFO));
    crate::daemon::run(args.flags).map(|()| ExitCode::SUCCESS)
}

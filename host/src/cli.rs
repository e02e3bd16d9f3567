//! The command line.

mod check;
mod connection;
mod inspect;
mod install;
mod new;
mod once;
mod one_time;
mod pack;
mod plugins;
mod printout;
mod query;
mod run;
mod status;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Context;
use clap::{CommandFactory, Parser, Subcommand};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::model::text::untrusted;
use crate::plugin;

/// A metrics agent whose sources are sandboxed WebAssembly plugins.
///
/// Drop a .wasm file into the plugin directory, and its metrics are served beside this machine's
/// and its containers'.
#[derive(Parser)]
#[command(
    name = "gaugebox",
    version,
    after_help = "\
Examples:
  gaugebox run                      serve metrics on http://127.0.0.1:9780/metrics
  gaugebox once node-utilization    print this machine's metrics
  gaugebox new queue --lang go      start a plugin
  gaugebox once ./queue.wasm        try it
  gaugebox install ./queue.wasm     review what it asks for, and have the daemon run it
  gaugebox status                   see how the running daemon's sources are doing
  gaugebox query node_load1         ask it for a metric"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Collect every source on its schedule, and serve the result over HTTP
    ///
    /// No config is needed. Changes to the config and the plugin directory apply while it runs;
    /// SIGHUP looks for them at once. SIGTERM or Ctrl-C saves each source's state and stops.
    Run(run::Args),

    /// Collect once and print the result
    ///
    /// Neither loads nor saves state, and works beside a running daemon. Exits with 1 if a source
    /// failed.
    Once(once::Args),

    /// Validate the config and the plugins, and list each source's grants
    ///
    /// Each plugin is compiled and given its config, but not collected. Exits with 1 if anything is
    /// wrong, or if a plugin asks for what it is not granted.
    Check(check::Args),

    /// Ask the running daemon how its sources are doing
    ///
    /// With a source's name, also shows its grants, limits, recent failures and log.
    Status(status::Args),

    /// Ask the running daemon for some series, with the rates of counters
    ///
    /// A rate is per second, over the last one or two intervals of its source. That of a counter of
    /// seconds is a percentage: for CPU time, of one core.
    Query(query::Args),

    /// List the built-in and installed plugins
    Plugins(plugins::Args),

    /// Show what a plugin is and what it asks for, without running it
    Inspect(inspect::Args),

    /// Fetch a plugin, review what it asks for, and install, upgrade or roll it back
    ///
    /// Writes plugins.d/NAME.wasm, and conf.d/NAME.toml with the grants and the file's hash. A
    /// running daemon takes it up by itself. An upgrade keeps your edits and the saved state.
    Install(install::Args),

    /// Remove an installed plugin and its config, and keep its saved state
    Uninstall(install::UninstallArgs),

    /// Write a plugin project that builds with `make`
    ///
    /// It has a small working plugin to change, its unit test, a helper, the WIT, a config and a
    /// README.
    New(new::Args),

    /// Check a manifest, and write it into a plugin
    Pack(pack::Args),

    /// Print a script that completes gaugebox's commands in a shell
    Completions { shell: clap_complete::Shell },

    /// The child process that compiles a plugin
    #[command(hide = true)]
    Compile(plugin::CompileLimits),
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For reading
    #[default]
    Table,
    /// For programs
    Json,
}

pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Once(args) => once::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Status(args) => status::run(&args),
        Command::Query(args) => query::run(&args),
        Command::Plugins(args) => plugins::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Install(args) => install::run(&args),
        Command::Uninstall(args) => install::uninstall(&args),
        Command::Pack(args) => pack::run(&args),
        Command::New(args) => new::run(&args),
        Command::Completions { shell } => print_completions(shell),
        Command::Compile(limits) => plugin::compile_stdin_to_stdout(limits),
    };
    outcome.unwrap_or_else(|error| {
        note(&format!("{error:#}"));
        ExitCode::FAILURE
    })
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<ExitCode> {
    // The generators would offer hidden commands too.
    let all = Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("gaugebox").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "gaugebox", &mut script);
    print(&script).map(|()| ExitCode::SUCCESS)
}

/// A line on standard error. If that is closed too, only the exit status is left to say it with.
fn note(text: &str) {
    let _ = writeln!(io::stderr(), "gaugebox: {}", untrusted::escape(text, 4096));
}

fn start_logging(level: LevelFilter) {
    let logger = tracing_subscriber::fmt().with_max_level(level).with_target(false);
    // Libraries log their every step at the debug level, with what a plugin has passed them.
    let own_details_only =
        Targets::new().with_default(LevelFilter::INFO).with_target("gaugebox", level);
    logger
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .finish()
        .with(own_details_only)
        .init();
}

fn print_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    // JSON leaves some characters as they are that a terminal would act on.
    let lines = serde_json::to_string_pretty(value)?;
    let lines = lines.lines().map(|line| untrusted::escape_in_quotes(line) + "\n");
    print(lines.collect::<String>().as_bytes())
}

/// A reader that stops early, as `head` does, is no error.
fn print(bytes: &[u8]) -> anyhow::Result<()> {
    print_to_reader(bytes).map(drop)
}

/// Returns whether the reader is still there.
fn print_to_reader(bytes: &[u8]) -> anyhow::Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
        written => written.map(|()| true).context("cannot write to standard output"),
    }
}

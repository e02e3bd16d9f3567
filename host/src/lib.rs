//! A metrics agent whose sources are sandboxed WebAssembly plugins.
//!
//! Each module below imports only those that are listed before it, and `tests/layout.rs` holds
//! them to that. `docs/development.md` has the map.

// Data and rules, without I/O.
mod model;

// The disk, TLS, the HTTP client, and what the process shares.
mod sys;

// The operator's files, and the grants in them.
mod config;

// Runs a plugin within its grants and limits.
mod sandbox;

// Turns a file into code that the sandbox can run.
mod plugin;

// The latest reports, merged.
mod snapshot;

// The life of each source.
mod collect;

// The ways out: formats, HTTP and push.
mod export;

// Joins all of the above, and follows changes to the config.
mod daemon;

// The commands.
mod cli;

/// Runs the `gaugebox` command on this process's arguments.
///
/// It must be all that the program does: plugins are compiled by running the program again.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

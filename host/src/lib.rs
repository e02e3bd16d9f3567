//! A metrics agent whose sources are sandboxed WebAssembly plugins.
//!
//! Data flows one way through the modules:
//!
//! ```text
//! plugins + config ─► sources ─► sandbox ─► report ─► snapshot ─► formats ─► http
//!                        ▲                                 └─────► push
//!                     events
//! ```
//!
//! Only `sandbox` knows wasmtime, and only `http` knows axum.

mod cli;

// The stages.
mod config;
mod events;
mod formats;
mod http;
mod plugins;
mod push;
mod report;
mod sandbox;
mod snapshot;
mod sources;

// What several stages share.
mod disk;
mod grants;
mod journal;
mod model;
mod net;
mod resources;
mod schedule;
mod text;

/// Runs the `gaugebox` command on this process's arguments.
///
/// It must be all that the program does: plugins are compiled by running the program again.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

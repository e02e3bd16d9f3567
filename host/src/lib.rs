//! A metrics agent whose sources are sandboxed WebAssembly plugins.
//!
//! Data flows one way through the modules:
//!
//! ```text
//! plugins + config ─► sources ─► sandbox ─► report ─► snapshot ─► formats ─► http
//!                                                         └─────► push
//! ```
//!
//! Only `sandbox` knows wasmtime, and only `http` knows axum.

mod allocator;
mod cli;
mod client;
mod config;
mod credentials;
mod data_dir;
mod descriptors;
mod disk;
mod encoding;
mod events;
#[path = "../exposition/lib.rs"]
mod exposition;
mod formats;
mod globs;
mod grants;
mod http;
mod journal;
mod plugins;
mod projects;
mod push;
mod quota;
mod recording;
mod report;
mod sandbox;
mod schedule;
#[cfg(test)]
mod scramble;
mod sealed;
mod secrets;
mod settling;
mod snapshot;
mod sources;
mod tls;
mod untrusted;

/// Runs the `gaugebox` command on this process's arguments.
///
/// It must be all that the program does: plugins are compiled by running the program again.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

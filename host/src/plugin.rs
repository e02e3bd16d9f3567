//! Turns a plugin's bytes into code that the sandbox can run, or says what is wrong with them.

mod cache;
mod code;
mod compile;
mod diagnostics;
pub mod fetch;
mod footprint;
mod link;
mod load;
mod origin;
mod outline;
pub mod section;
mod wrap;

pub use compile::{CompileLimits, compile_stdin_to_stdout};
pub use load::{LoadError, Loader, Plugin};
pub use origin::{Origin, sha256};
pub use outline::Outline;

/// The interface that every plugin is built against.
pub const WIT: &str = include_str!("../wit/metrics.wit");

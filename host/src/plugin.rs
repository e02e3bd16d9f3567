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

/// The interfaces that plugins are built against, each with its path below `wit/`. A later one may
/// use an earlier one.
pub const WIT: [(&str, &str); 2] = [
    ("metrics.wit", include_str!("../wit/metrics.wit")),
    ("system/system.wit", include_str!("../wit/system/system.wit")),
];

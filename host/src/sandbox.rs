//! Runs plugins within their grants and limits.
//!
//! Each module below imports only those that are listed before it.

// Why an access failed.
mod error;

// The WIT's types.
mod bindings;

// What a guest got from the host, kept or played back.
mod recording;

// What one instance may reach, and for how long.
mod scope;

// System calls that may hang.
mod blocking;

// What a guest can ask of the host: one module for each ability.
mod capabilities;

// The same abilities as WASI offers them.
mod wasi;

// Instances, and the calls into them.
mod runtime;

pub use bindings::{events, source, values};
pub use blocking::MountTable;
pub use capabilities::files::{OffLimits, SourceWatch};
pub use recording::{Answers, MAX_RECORDED_BYTES, Recorder, holds_a_secret};
pub use runtime::{Command, Imports, Instance, Linked, MAX_INSTANCES, Sandbox, Typed, engine};
pub use scope::{CurrentGrants, SourceContext};
pub use wasi::PREVIEW1_MODULE;

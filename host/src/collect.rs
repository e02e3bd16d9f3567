//! Which sources there are, and the life of each: its schedule, swaps, saved state and events.

mod bisection;
mod dispatcher;
mod fairness;
mod finished;
mod harmful;
mod inbox;
pub mod oneshot;
mod plan;
mod plugin_host;
mod progress;
mod publisher;
mod readers;
mod secret_config;
mod secret_files;
mod source;
mod status_log;
mod storage;
mod supervisor;
mod version;

pub use dispatcher::Dispatcher;
pub use inbox::{Inbox, Receipt, Rejection};
pub use plan::{Assignment, Plan, PluginFiles};
pub use plugin_host::WasmHost;
pub use secret_files::SecretFiles;
pub use supervisor::Supervisor;

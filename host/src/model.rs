//! The data that all other modules speak in, and the rules for it. Nothing here touches a file or a
//! socket.

pub mod builtins;
pub mod events;
pub mod exposition;
mod failure;
pub mod journal;
mod rank;
pub mod rates;
mod renderings;
pub mod report;
pub mod selector;
pub mod text;

pub use failure::{Failure, Reason};
pub use rank::Rank;
pub use renderings::Renderings;

/// What a plugin's `init` says of the plugin.
#[derive(Clone, Debug)]
pub struct PluginInfo {
    pub version: String,
    pub description: String,
}

//! What the plugins share that read web servers: their targets and redirects, and words for a reply
//! of no use.

pub mod reply;
mod target;
pub mod urls;

pub use target::{Target, Targets};

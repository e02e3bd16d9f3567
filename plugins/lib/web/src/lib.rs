//! What the plugins share that read web servers: their targets, and words for a reply of no use.

pub mod reply;
mod target;

pub use target::{Target, Targets};

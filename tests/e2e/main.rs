//! The real binary, with real plugins, over real HTTP.

#[path = "../support/mod.rs"]
mod support;

mod commands;
mod containers;
mod files;
mod http;
mod life;
mod merging;
mod node;
mod plugin_directory;
mod reload;
mod state;

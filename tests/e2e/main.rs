//! The real binary, with real plugins, over real HTTP.

#[path = "../support/mod.rs"]
mod support;

mod access;
mod authoring;
mod commands;
mod compatibility;
mod compiling;
mod containers;
mod crashes;
mod credentials;
mod deployment;
mod events;
mod files;
mod http;
mod hung_mounts;
mod life;
mod limits;
mod merging;
mod network;
mod node;
mod openapi;
mod page;
mod plugin_directory;
mod programs;
mod push;
mod random_reports;
mod ranks;
mod recordings;
mod refusals;
mod reload;
mod replay;
mod rogues;
mod search;
mod server;
mod state;
mod swaps;
mod textfile;
mod tls;
mod yarn;

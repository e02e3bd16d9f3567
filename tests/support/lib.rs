//! What the end-to-end tests and the benchmarks share.

pub mod bare;
mod bus;
pub mod certificates;
mod cgroups;
pub mod cookbook;
mod daemon;
mod exposition;
mod file_server;
pub mod fleet;
mod guests;
pub mod hadoop;
mod kdc;
mod machine;
mod mounts;
mod node_exporter;
mod origin;
pub mod otlp;
mod outside;
mod registry;
pub mod remote_write;
pub mod replayed;
mod rogues;
mod server;
mod services;
mod stores;
mod tinyproxy;
pub mod yarn;

use std::path::Path;
use std::time::{Duration, Instant};

pub use bus::{Bus, Systemd};
pub use cgroups::CgroupFolder;
pub use daemon::Daemon;
pub use exposition::{Exposition, Labels, is_the_hosts};
pub use file_server::FileServer;
pub use guests::{fetcher, guest, programs, puppet, sha256, with_manifest};
pub use kdc::Kdc;
pub use machine::{Machine, Ran, compile_cache, gaugebox_program};
pub use mounts::Namespace;
pub use node_exporter::{
    CORE_COLLECTORS, FURTHER_COLLECTORS, node_exporter, node_exporter_command,
};
pub use origin::{Origin, application_page};
pub use outside::{faketime_library, promtool_remarks, reference_data, skip, tool};
pub use registry::Registry;
pub use rogues::{Rogue, rogues};
pub use server::{Reply, Server, client, free_address};
pub use services::{Nginx, Redis, with_its_libraries};
pub use stores::Store;
pub use tinyproxy::Tinyproxy;

/// Only a broken test waits this long. Beside other tests, compiling all the built-ins at the
/// compiler's low priority can take half of it.
const PATIENCE: Duration = Duration::from_mins(4);
const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

/// Polls until `look` gives a value. Its last error says what was seen instead.
#[track_caller]
pub fn wait_for<T>(look: impl FnMut() -> Result<T, String>) -> T {
    wait_up_to(PATIENCE, look)
}

#[track_caller]
pub fn wait_up_to<T>(patience: Duration, mut look: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + patience;
    loop {
        let started = Instant::now();
        match look() {
            Ok(value) => return value,
            Err(seen) => assert!(Instant::now() < deadline, "gave up waiting; last saw: {seen}"),
        }
        // A costly look, repeated at once, would take the processor from what it waits for.
        std::thread::sleep((started.elapsed() * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

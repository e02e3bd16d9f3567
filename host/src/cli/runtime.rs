//! Running sources, for the commands that do.

use std::net::ToSocketAddrs;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use tokio::runtime::{Builder, Runtime};

use crate::config::Config;
use crate::resources::allocator;
use crate::snapshot::{Board, Snapshot};
use crate::sources::{Plan, Services, oneshot};

/// The threads that plugins run on. With two, one slow call delays no other; more than four would
/// only let plugins take more of the machine.
pub fn plugin_runtime() -> anyhow::Result<Runtime> {
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(cores.clamp(2, 4)).thread_name("sources").enable_all();
    // Each source has a cap of its own. This one is only high, so that sources on a hung mount do
    // not use it up for the rest.
    builder.max_blocking_threads(16_384);
    builder.on_thread_park(allocator::release_if_shrunk).build().context("cannot start threads")
}

/// Runs each source of the plan one time.
pub fn run_one_time(
    config: &Config,
    plan: Plan,
    goal: oneshot::Goal,
    tapes: &oneshot::Tapes,
) -> anyhow::Result<Arc<Snapshot>> {
    // A daemon may be running there.
    let listener = config.listen.to_socket_addrs().into_iter().flatten().collect();
    let (services, board) = (Services::new(config, listener)?, Arc::new(Board::default()));
    board.change_host(|host| host.labels = config.labels.clone());
    let runtime = plugin_runtime()?;
    runtime.block_on(oneshot::run(services, plan, goal, tapes, &board));
    // A thread that is stuck on a hung mount is not waited for.
    runtime.shutdown_background();
    Ok(board.snapshot())
}

pub fn exit_code(snapshot: &Snapshot) -> ExitCode {
    let has_failed = snapshot.sources.iter().any(|source| source.state.error().is_some());
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

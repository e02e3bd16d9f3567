//! Runs sources one time, for `once` and `check`.

use std::net::ToSocketAddrs;
use std::process::ExitCode;
use std::sync::Arc;

use crate::collect::{Plan, WasmHost, oneshot};
use crate::config::{Config, with_host};
use crate::daemon::plugin_runtime;
use crate::snapshot::{Registry, Snapshot};

/// Runs each source of the plan one time.
pub fn run_one_time(
    config: &Config,
    plan: Plan,
    goal: oneshot::Goal,
    recorders: &oneshot::Recorders,
) -> anyhow::Result<Arc<Snapshot>> {
    // A daemon may be running there.
    let listener = with_host(&config.listen).to_socket_addrs().into_iter().flatten().collect();
    let plugin_host = WasmHost::new(config, listener)?;
    let registry = Arc::new(Registry::default());
    registry.change_host(|host| host.labels = config.labels.clone());
    let runtime = plugin_runtime()?;
    runtime.block_on(oneshot::run(plugin_host, plan, goal, recorders, &registry));
    // A thread that is stuck on a hung mount is not waited for.
    runtime.shutdown_background();
    Ok(registry.snapshot())
}

pub fn exit_code(snapshot: &Snapshot) -> ExitCode {
    let has_failed = snapshot.sources.iter().any(|source| source.state.error().is_some());
    if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

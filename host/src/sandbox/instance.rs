//! One running copy of a plugin, and the limits on each call into it.

use bytes::Bytes;
use bytesize::ByteSize;
use tokio::time::Instant;
use wasmtime::{Store, Trap, UpdateDeadline};

use super::bindings::{self, source};
use super::epoch::Ticker;
use super::files::Files;
use super::imports::{Guest, MAX_HANDLES};
use super::limiter::OverMemoryLimit;
use super::{Failure, Plugin, Reason, Sandbox, Tenant};
use crate::config::{Limits, SourceSpec};
use crate::grants::Grants;
use crate::report::RawReport;
use crate::untrusted;

/// What a plugin says of itself.
#[derive(Clone, Debug, Default)]
pub struct PluginInfo {
    pub version: String,
    pub description: String,
}

pub struct Instance {
    store: Store<Guest>,
    exports: bindings::Plugin,
    epochs: Ticker,
    source: String,
    limits: Limits,
    is_usable: bool,
}

impl Instance {
    /// Instantiates the plugin and calls its `init`. See [`Instance::restrict`] for `ceiling`.
    pub async fn start(
        sandbox: &Sandbox,
        tenant: &Tenant,
        plugin: &Plugin,
        spec: &SourceSpec,
        ceiling: Option<&Grants>,
        state: Option<Bytes>,
    ) -> Result<(Self, PluginInfo), Failure> {
        let limits = spec.limits;
        let mut files = Files::new(sandbox, tenant.clone(), spec.grants.clone(), limits.memory);
        files.restrict(ceiling);
        let mut store = new_store(sandbox, Guest::new(files, limits.memory, state, tenant), limits);

        let (exports, outcome) = call(&mut store, &sandbox.epochs, limits, "init", async |store| {
            let exports = plugin.linked.instantiate_async(&mut *store).await?;
            let outcome = exports.gaugebox_metrics_source().call_init(store, &spec.config).await?;
            Ok((exports, outcome))
        })
        .await?;
        let info = outcome.map_err(|why| {
            Failure::new(Reason::Init, format!("init failed: {}", untrusted::line(&why)))
        })?;
        let info = PluginInfo {
            version: untrusted::name(&info.version),
            description: untrusted::line(&info.description),
        };
        let (epochs, source) = (sandbox.epochs.clone(), spec.name.clone());
        Ok((Self { store, exports, epochs, source, limits, is_usable: true }, info))
    }

    /// Returns the report, and any state that was saved for it.
    pub async fn get_metrics(
        &mut self,
        scheduled: bool,
    ) -> Result<(RawReport, Option<Bytes>), Failure> {
        let timeout_ms = self.limits.timeout.as_millis().try_into().unwrap_or(u32::MAX);
        let info = source::CallInfo { source: self.source.clone(), scheduled, timeout_ms };
        let exports = self.exports.gaugebox_metrics_source();

        self.is_usable = false;
        let outcome =
            call(&mut self.store, &self.epochs, self.limits, "get-metrics", async |store| {
                exports.call_get_metrics(store, &info).await
            })
            .await?;
        self.is_usable = true;

        let guest = self.store.data_mut();
        guest.files.close_unused();
        let saved = guest.pending_state.take();
        let report = outcome.map_err(|why| Failure::new(Reason::Error, why))?;
        guest.state = saved.clone().or(guest.state.take());
        Ok((report.into(), saved))
    }

    /// False after a trap or a timeout, which leave the guest in no known state.
    pub fn is_usable(&self) -> bool {
        self.is_usable
    }

    /// From now on, allows only what both its own grants and `ceiling` allow.
    pub fn restrict(&mut self, ceiling: Option<&Grants>) {
        self.store.data_mut().files.restrict(ceiling);
    }

    pub fn memory_bytes(&self) -> usize {
        self.store.data().limiter.used()
    }
}

fn new_store(sandbox: &Sandbox, guest: Guest, limits: Limits) -> Store<Guest> {
    let mut store = Store::new(&sandbox.engine, guest);
    store.limiter(|guest| &mut guest.limiter);
    // Strings may alias, so a small memory can describe a report of any size.
    store.set_hostcall_fuel(limits.memory);
    store.set_max_component_handles(MAX_HANDLES);
    store.epoch_deadline_callback(|store| {
        Ok(match Instant::now() < store.data().deadline {
            true => UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())),
            false => UpdateDeadline::Interrupt,
        })
    });
    store
}

/// Epochs stop a guest that runs, and the timer one that waits in the host.
async fn call<T>(
    store: &mut Store<Guest>,
    epochs: &Ticker,
    limits: Limits,
    function: &str,
    body: impl AsyncFnOnce(&mut Store<Guest>) -> wasmtime::Result<T>,
) -> Result<T, Failure> {
    let deadline = Instant::now() + limits.timeout;
    store.data_mut().deadline = deadline;
    store.set_epoch_deadline(1);
    let outcome = epochs.until(deadline, body(store)).await;
    let outcome = outcome.unwrap_or_else(|| Err(Trap::Interrupt.into()));
    store.data().end_log_lines();
    outcome.map_err(|error| explain(&error, limits, function))
}

fn explain(error: &wasmtime::Error, limits: Limits, function: &str) -> Failure {
    let cause = error.root_cause().to_string();
    let memory = ByteSize(limits.memory as u64);
    let (reason, what) = if error.downcast_ref() == Some(&Trap::Interrupt) {
        let timeout = humantime::format_duration(limits.timeout);
        (Reason::Timeout, format!("took longer than {timeout}; if it needs more, raise `timeout`"))
    } else if error.is::<OverMemoryLimit>() {
        (
            Reason::Memory,
            format!("needed more than {memory} of memory; if it should, raise `memory`"),
        )
    } else if cause.contains("fuel allocated for hostcalls") {
        // wasmtime keeps this error's type private.
        (
            Reason::Memory,
            format!("handed the host more than {memory} at once; if it should, raise `memory`"),
        )
    } else if let Some(wasmtime_wasi::I32Exit(status)) = error.downcast_ref() {
        (Reason::Trap, format!("exited with status {status}; it must return instead"))
    } else {
        let cause = cause.trim_start_matches("wasm trap: ");
        (Reason::Trap, format!("trapped: {cause}; the source's log may say why"))
    };
    Failure::new(reason, format!("{function} {what}"))
}

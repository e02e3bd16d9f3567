//! One running copy of a plugin, and the limits on each call into it.

use std::sync::Arc;

use bytes::Bytes;
use bytesize::ByteSize;
use wasmtime::component::ResourceTableError;
use wasmtime::{Store, Trap, UpdateDeadline};

use super::bindings::{events, source};
use super::imports::Guest;
use super::limiter::OverMemoryLimit;
use super::tenant::Scope;
use super::wasi::{MAX_HANDLES, NoWasiHttp};
use super::{Failure, Plugin, Reason, Sandbox, Tenant};
use crate::config::{Limits, SourceSpec};
use crate::events::Event;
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
    source: source::Guest,
    events: Option<events::Guest>,
    name: String,
}

impl Instance {
    /// Instantiates the plugin and calls its `init`.
    pub async fn start(
        sandbox: &Sandbox,
        tenant: &Arc<Tenant>,
        plugin: &Plugin,
        spec: &SourceSpec,
        state: Option<Bytes>,
    ) -> Result<(Self, PluginInfo), Failure> {
        tenant.journal.set_log_rate(spec.limits.log_bytes_per_second);
        let is_builtin = plugin.origin.is_builtin();
        let scope = Scope::new(tenant.clone(), spec, is_builtin, sandbox.epochs.clone());
        let mut store = new_store(sandbox, Guest::new(sandbox, Arc::new(scope), state));

        let linked = &plugin.linked;
        let (source, events, info) = call(&mut store, "init", async |store| {
            let instance = linked.instance.instantiate_async(&mut *store).await?;
            let source = linked.source.load(&mut *store, &instance)?;
            let events = linked.events.as_ref().map(|it| it.load(&mut *store, &instance));
            let info = source.call_init(store, &spec.config).await?;
            let events = events.transpose()?;
            Ok(info.map(|info| (source, events, info)))
        })
        .await?
        .map_err(|why| {
            Failure::new(Reason::Init, format!("init failed: {}", untrusted::line(&why)))
        })?;
        let info = PluginInfo {
            version: untrusted::name(&info.version),
            description: untrusted::line(&info.description),
        };
        Ok((Self { store, source, events, name: spec.name.clone() }, info))
    }

    /// Returns the report, and any state that was saved for it. Any failure but [`Reason::Error`]
    /// leaves the guest in no known state.
    pub async fn get_metrics(
        &mut self,
        scheduled: bool,
    ) -> Result<(RawReport, Option<Bytes>), Failure> {
        let timeout = self.store.data().scope.limits.timeout;
        let timeout_ms = timeout.as_millis().try_into().unwrap_or(u32::MAX);
        let info = source::CallInfo { source: self.name.clone(), scheduled, timeout_ms };
        let outcome = call(&mut self.store, "get-metrics", async |store| {
            self.source.call_get_metrics(store, &info).await
        })
        .await;

        let guest = self.store.data_mut();
        guest.files.close_unused();
        let report = outcome?.map_err(|why| Failure::new(Reason::Error, why))?;
        let saved = guest.pending_state.take();
        guest.state = saved.clone().or(guest.state.take());
        Ok((report.into(), saved))
    }

    /// The inner error is the plugin's reason for taking none of the batch.
    pub async fn on_events(&mut self, batch: &[Event]) -> Result<Result<(), String>, Failure> {
        let Some(events) = &self.events else { return Ok(Err(crate::events::NOT_TAKEN.into())) };
        let batch: Vec<_> = batch.iter().map(Into::into).collect();
        let outcome = call(&mut self.store, "on-events", async |store| {
            events.call_on_events(store, &batch).await
        })
        .await;
        Ok(outcome?.map_err(|why| untrusted::line(&why)))
    }

    pub fn memory_bytes(&self) -> usize {
        self.store.data().limiter.used()
    }
}

fn new_store(sandbox: &Sandbox, guest: Guest) -> Store<Guest> {
    let memory = guest.scope.limits.memory;
    let mut store = Store::new(&sandbox.engine, guest);
    store.limiter(|guest| &mut guest.limiter);
    // Strings may alias, so a small memory can describe a report of any size.
    store.set_hostcall_fuel(memory);
    store.set_max_component_handles(MAX_HANDLES);
    store.epoch_deadline_callback(|mut store| {
        store.data_mut().cut_revoked_connections();
        Ok(match store.data().scope.time_left().is_zero() {
            false => UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())),
            true => UpdateDeadline::Interrupt,
        })
    });
    store
}

/// Epochs stop a guest that runs, and the timer one that waits in the host. The inner error is one
/// that the guest returned, which undoes what it saved in the call.
async fn call<T>(
    store: &mut Store<Guest>,
    function: &str,
    body: impl AsyncFnOnce(&mut Store<Guest>) -> wasmtime::Result<Result<T, String>>,
) -> Result<Result<T, String>, Failure> {
    let guest = store.data_mut();
    let (scope, saved_before) = (guest.scope.clone(), guest.pending_state.clone());
    guest.cut_revoked_connections();
    store.set_epoch_deadline(1);
    let outcome = scope.clock.until(scope.start_call(), body(store)).await;
    let outcome = outcome.unwrap_or_else(|| Err(Trap::Interrupt.into()));

    let guest = store.data_mut();
    guest.wasi.end_call();
    if matches!(outcome, Ok(Err(_))) {
        guest.pending_state = saved_before;
    }
    outcome.map_err(|error| explain(&error, scope.limits, function))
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
    } else if matches!(error.downcast_ref(), Some(ResourceTableError::Full))
        || cause.contains("handle limit exceeded")
    {
        (
            Reason::Trap,
            format!("held over {MAX_HANDLES} handles; it must drop those that it is done with"),
        )
    } else if error.is::<NoWasiHttp>() {
        (Reason::Trap, cause)
    } else if let Some(wasmtime_wasi::I32Exit(status)) = error.downcast_ref() {
        (Reason::Trap, format!("exited with status {status}; it must return instead"))
    } else {
        let cause = cause.trim_start_matches("wasm trap: ");
        (Reason::Trap, format!("trapped: {cause}; the source's log may say why"))
    };
    Failure::new(reason, format!("{function} {what}"))
}

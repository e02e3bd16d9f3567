//! The limits on each call into a guest, and what a failed one is put down to.

use bytesize::ByteSize;
use wasmtime::component::ResourceTableError;
use wasmtime::{FrameInfo, Store, Trap, UpdateDeadline, WasmBacktrace};
use wiggle::GuestError;

use super::Sandbox;
use super::guest::Guest;
use super::limiter::{OverMemoryLimit, TooManyMemories};
use super::memory_pool::Evicted;
use crate::model::text::untrusted;
use crate::model::{Failure, Reason};
use crate::sandbox::wasi::{MAX_HANDLES, PrintedTooMuch};

pub fn new_store(sandbox: &Sandbox, guest: Guest) -> Store<Guest> {
    let memory = guest.scope.limits.memory;
    let mut store = Store::new(sandbox.imports.engine(), guest);
    store.limiter(|guest| &mut guest.limiter);
    // Strings may alias, so a small memory can describe a report of any size.
    store.set_hostcall_fuel(memory);
    store.set_max_component_handles(MAX_HANDLES);
    store.epoch_deadline_callback(|mut store| {
        store.data_mut().wasi.cut_revoked_connections();
        Ok(match store.data().scope.time_left().is_zero() {
            false => UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())),
            true => UpdateDeadline::Interrupt,
        })
    });
    store
}

/// Epochs stop a guest that runs, and the timer one that waits in the host. The inner error is one
/// that the guest returned, which undoes what it saved in the call.
pub async fn call<T>(
    store: &mut Store<Guest>,
    function: &str,
    body: impl AsyncFnOnce(&mut Store<Guest>) -> wasmtime::Result<Result<T, String>>,
) -> Result<Result<T, String>, Failure> {
    let guest = store.data_mut();
    let scope = guest.scope.clone();
    let saved_before = guest.capabilities.state.pending.clone();
    guest.wasi.start_call();
    let eviction = guest.limiter.eviction().clone();
    store.set_epoch_deadline(1);
    let work = async {
        eviction.run_until_cancelled(body(store)).await.unwrap_or_else(|| Err(Evicted.into()))
    };
    let outcome = scope.clock.until(scope.start_call(), work).await;
    let outcome = outcome.unwrap_or_else(|| Err(Trap::Interrupt.into()));

    let guest = store.data_mut();
    guest.wasi.end_call();
    guest.capabilities.tasks.end_call();
    if matches!(outcome, Ok(Err(_))) {
        guest.capabilities.state.pending = saved_before;
    }
    let outcome = outcome.map_err(|error| explain(&error, guest, function))?;
    Ok(outcome.map_err(|why| scope.source.journal.redact(&why)))
}

fn explain(error: &wasmtime::Error, guest: &Guest, function: &str) -> Failure {
    if error.is::<Evicted>() {
        return guest.limiter.explain_eviction();
    } else if error.is::<TooManyMemories>() {
        return Failure::shortage(TooManyMemories.to_string());
    }
    let limits = guest.scope.limits;
    let said = guest.wasi.take_last_error_line().map(|line| format!(", after it said: {line}"));
    let said = said.unwrap_or_default();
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
    } else if error.is::<PrintedTooMuch>() {
        let most = ByteSize(limits.read_bytes as u64);
        (Reason::Memory, format!("printed more than {most}; if it should, raise `max-read-size`"))
    } else if let Some(GuestError::PtrOutOfBounds(_) | GuestError::PtrOverflow) =
        error.root_cause().downcast_ref()
    {
        (Reason::Trap, format!("trapped: out of bounds memory access, in a call to WASI{said}"))
    } else if let Some(wasmtime_wasi::I32Exit(status)) = error.downcast_ref() {
        (Reason::Trap, format!("exited with status {status}, where it must return{said}"))
    } else {
        let cause = cause.trim_start_matches("wasm trap: ");
        (Reason::Trap, format!("trapped: {cause}{said}"))
    };
    let backtrace = error.downcast_ref().map(frames).unwrap_or_default();
    Failure { backtrace, ..Failure::new(reason, format!("{function} {what}")) }
}

fn frames(backtrace: &WasmBacktrace) -> Vec<String> {
    let describe = |frame: &FrameInfo| match frame.func_name() {
        Some(name) => untrusted::name(&format!("{:#}", rustc_demangle::demangle(name))),
        None => format!("function {}, whose name was stripped", frame.func_index()),
    };
    backtrace.frames().iter().map(describe).collect()
}

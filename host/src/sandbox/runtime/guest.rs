//! The host's side of one instance, which is the data of its wasmtime store.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::{WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

use super::Sandbox;
use super::limiter::Limiter;
use crate::model::report::RawReport;
use crate::sandbox::capabilities::Capabilities;
use crate::sandbox::scope::Scope;
use crate::sandbox::wasi::Wasi;

pub struct Guest {
    pub(super) scope: Arc<Scope>,
    pub(super) capabilities: Capabilities,
    pub(super) wasi: Wasi,
    pub(super) limiter: Limiter,
}

impl Guest {
    /// `program_input` is given for a plain program, and is what it finds on standard input.
    pub(super) fn new(
        sandbox: &Sandbox,
        scope: Arc<Scope>,
        saved_state: Option<Bytes>,
        program_input: Option<Bytes>,
    ) -> Self {
        let capabilities = Capabilities::new(&sandbox.capabilities, &scope, saved_state);
        Self {
            wasi: Wasi::new(&scope, &capabilities, program_input),
            limiter: Limiter::new(&sandbox.memory, &scope),
            capabilities,
            scope,
        }
    }

    /// The guest has given a report. Adds the host's warnings, and any state that was saved for it.
    pub(super) fn complete(
        &mut self,
        mut report: RawReport,
        scheduled: bool,
    ) -> (RawReport, Option<Bytes>) {
        let files = &self.capabilities.files;
        report.warnings.extend(files.logs.end_report(scheduled));
        report.warnings.extend(self.capabilities.watches.end_report());
        for warning in &mut report.warnings {
            *warning = self.scope.source.journal.redact(warning);
        }
        (report, self.capabilities.state.commit())
    }
}

impl AsMut<Capabilities> for Guest {
    fn as_mut(&mut self) -> &mut Capabilities {
        &mut self.capabilities
    }
}

impl AsMut<Wasi> for Guest {
    fn as_mut(&mut self) -> &mut Wasi {
        &mut self.wasi
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        self.wasi.ctx()
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        self.wasi.http()
    }
}

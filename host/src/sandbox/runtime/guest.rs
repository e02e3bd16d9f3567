//! The host's side of one instance, which is the data of its wasmtime store.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::{WasiCtxView, WasiView};

use super::Sandbox;
use super::limiter::Limiter;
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

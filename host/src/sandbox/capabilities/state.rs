//! The bytes that a plugin keeps across restarts. It needs no grant, and no recording holds it, as
//! `once` neither loads nor saves state.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::component::LinkerInstance;

use crate::sandbox::bindings::host::IoError;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Scope, Size, SizeLimit};

pub struct State {
    scope: Arc<Scope>,
    /// What was saved for the last report.
    committed: Option<Bytes>,
    /// What was saved since then. It counts only if a report follows.
    pub pending: Option<Bytes>,
}

impl State {
    pub fn new(scope: Arc<Scope>, committed: Option<Bytes>) -> Self {
        Self { scope, committed, pending: None }
    }

    /// The guest has given a report. Returns any state that it saved for it.
    pub fn commit(&mut self) -> Option<Bytes> {
        let saved = self.pending.take();
        self.committed = saved.clone().or(self.committed.take());
        saved
    }

    fn save(&mut self, bytes: Vec<u8>) -> Result<(), AccessError> {
        let limit = SizeLimit::of_state(&self.scope.limits);
        if bytes.len() > limit.bytes() {
            return Err(self.scope.refuse_size("its state", Size::Exactly(bytes.len()), limit));
        }
        self.pending = Some(bytes.into());
        Ok(())
    }
}

pub fn link<T>(
    host: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut State,
) -> wasmtime::Result<()> {
    host.func_wrap("load-state", move |mut store, ()| {
        Ok((get(store.data_mut()).committed.as_deref().map(Vec::from),))
    })?;
    host.func_wrap("save-state", move |mut store, (bytes,)| {
        Ok((get(store.data_mut()).save(bytes).map_err(IoError::from),))
    })
}

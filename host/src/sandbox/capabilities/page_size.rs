//! The size of a page of memory, in which `/proc` counts. It needs no grant.

use wasmtime::component::LinkerInstance;

use crate::sandbox::scope::Scope;

pub struct PageSize(u32);

impl PageSize {
    pub fn new(scope: &Scope) -> Self {
        let recorded = scope.source.recorder.as_ref().map(|recorder| recorder.page_size());
        Self(recorded.unwrap_or(rustix::param::page_size() as u32))
    }
}

pub fn link<T>(
    host: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut PageSize,
) -> wasmtime::Result<()> {
    host.func_wrap("page-size", move |mut store, ()| Ok((get(store.data_mut()).0,)))
}

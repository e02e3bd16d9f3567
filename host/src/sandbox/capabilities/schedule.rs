//! Lets a plugin insist on its next tick. That is no more than its `interval` allows, so it needs
//! no grant.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wasmtime::component::LinkerInstance;

use crate::sandbox::scope::Scope;

pub struct Schedule(pub Arc<Scope>);

pub fn link<T>(
    schedule: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Schedule,
) -> wasmtime::Result<()> {
    schedule.func_wrap("keep-next-tick", move |mut store, ()| {
        get(store.data_mut()).0.source.keeps_next_tick.store(true, Relaxed);
        Ok(())
    })
}

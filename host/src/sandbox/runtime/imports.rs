//! All that a guest can import.

use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Engine, Module};

use super::guest::Guest;
use crate::sandbox::{capabilities, wasi};

pub struct Imports(Linker<Guest>);

impl Imports {
    pub(super) fn new(engine: &Engine) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(engine);
        wasi::link(&mut linker)?;
        capabilities::link(&mut linker)?;
        Ok(Self(linker))
    }

    pub fn engine(&self) -> &Engine {
        self.0.engine()
    }

    pub fn link_component(&self, component: &Component) -> wasmtime::Result<InstancePre<Guest>> {
        wasi::with_http(&self.0, component)?.instantiate_pre(component)
    }

    /// A core module is a plain program, and has WASI preview 1 alone.
    pub fn link_module(module: &Module) -> wasmtime::Result<wasmtime::InstancePre<Guest>> {
        wasi::link_preview1(module)
    }
}

//! A plugin as native code.

use std::path::Path;

use wasmtime::component::Component;
use wasmtime::{Engine, Module, Precompiled};

pub enum Code {
    Component(Component),
    /// A preview 1 program.
    Module(Module),
}

#[allow(unsafe_code)]
impl Code {
    /// # Safety
    /// The bytes run as native code, barely checked. They must be what wasmtime precompiled.
    pub unsafe fn from_bytes(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self> {
        let is_module = Engine::detect_precompiled(bytes) == Some(Precompiled::Module);
        // SAFETY: wasmtime asks just what the caller has promised.
        unsafe {
            match is_module {
                true => Module::deserialize(engine, bytes).map(Self::Module),
                false => Component::deserialize(engine, bytes).map(Self::Component),
            }
        }
    }

    /// # Safety
    /// As for [`Self::from_bytes`], and the file must not change while it is mapped.
    pub unsafe fn from_file(engine: &Engine, path: &Path) -> wasmtime::Result<Self> {
        // SAFETY: wasmtime asks just what the caller has promised. Each refuses the other's kind.
        unsafe {
            let component = Component::deserialize_file(engine, path).map(Self::Component);
            component.or_else(|_| Module::deserialize_file(engine, path).map(Self::Module))
        }
    }
}

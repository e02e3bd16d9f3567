//! WASI preview 1, for programs that are core modules. wiggle has generated its ABI, in
//! `wasmtime_wasi::p1`, and this is the host's side of it.
//!
//! wasmtime's own implementation has no way to check each file against the grants. The adapter that
//! makes a component of a module keeps its state in pages that it adds to the module's memory, and
//! Go and older builds of wasi-libc take those pages for their heap.

mod calls;
mod descriptors;
mod files;
mod process;

pub use descriptors::Descriptors;
use wasmtime::{ExternType, InstancePre, Linker, Module, Val};
use wasmtime_wasi::p1::types::{Errno, Error};
use wasmtime_wasi::p1::wasi_snapshot_preview1;

use super::Wasi;

pub const MODULE: &str = "wasi_snapshot_preview1";
/// Preview 1 has 46 functions.
const MAX_IMPORTS: usize = 1000;

type Result<T> = std::result::Result<T, Error>;

/// Some runtimes add functions of their own to the standard's. Those fail when they are called.
pub fn link<T: AsMut<Wasi> + Send + 'static>(module: &Module) -> wasmtime::Result<InstancePre<T>> {
    wasmtime::ensure!(module.imports().len() <= MAX_IMPORTS, "it has too many imports");
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let ExternType::Func(kind) = import.ty() else { continue };
        let takes_integers = kind.params().all(|param| param.is_i32() || param.is_i64());
        let returns_errno =
            kind.results().len() <= 1 && kind.results().all(|result| result.is_i32());
        wasmtime::ensure!(
            takes_integers && returns_errno,
            "`{}` has the wrong type",
            import.name()
        );
        linker.func_new(MODULE, import.name(), kind, |_, _, results| {
            results.fill(Val::I32(Errno::Notsup as i32));
            Ok(())
        })?;
    }
    wasi_snapshot_preview1::add_to_linker(&mut linker, T::as_mut)?;
    linker.instantiate_pre(module)
}

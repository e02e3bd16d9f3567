//! WASI preview 1, for programs that are core modules.
//!
//! wasmtime's own has no way to check each file against the grants. The adapter that makes a
//! component of a module keeps its state in pages that it adds to the module's memory, and Go and
//! older builds of wasi-libc take those pages for their heap.

mod files;
mod memory;
mod process;

use std::sync::Arc;

pub use files::Descriptors;
use memory::Memory;
use wasmtime::{Caller, Extern, ExternType, Linker, Module, Val, ValType, format_err};
use wasmtime_wasi::I32Exit;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{FsError, FsResult};

use crate::sandbox::imports::Guest;

pub const MODULE: &str = "wasi_snapshot_preview1";
/// Preview 1 has 46 functions.
const MAX_IMPORTS: usize = 1000;
/// Those of `path_open`, which has the most. A function with fewer finds zeros in the rest.
type Arguments = [u64; 9];

/// One call from the guest. Each method's name, and each number in it, is that of the standard.
struct Call<'a> {
    guest: &'a mut Guest,
    memory: Memory<'a>,
}

/// Supplies every function that the module imports. One that is not offered fails when called.
pub fn linker(module: &Module) -> wasmtime::Result<Linker<Guest>> {
    wasmtime::ensure!(module.imports().len() <= MAX_IMPORTS, "it has too many imports");
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let ExternType::Func(kind) = import.ty() else { continue };
        let name = Arc::<str>::from(import.name());
        let returns_errno = kind.results().len() <= 1 && kind.results().all(|it| it.is_i32());
        let takes_integers = kind.params().all(|it| matches!(it, ValType::I32 | ValType::I64));
        wasmtime::ensure!(returns_errno && takes_integers, "`{name}` has the wrong type");
        linker.func_new_async(MODULE, import.name(), kind, move |caller, params, results| {
            let name = name.clone();
            Box::new(async move {
                let errno = match call(caller, &name, params).await {
                    Ok(()) => 0,
                    Err(error) => errno(error.downcast()?),
                };
                results.fill(Val::I32(errno));
                Ok(())
            })
        })?;
    }
    Ok(linker)
}

async fn call(mut caller: Caller<'_, Guest>, name: &str, params: &[Val]) -> FsResult<()> {
    let memory = caller.get_export("memory").and_then(Extern::into_memory);
    let memory = memory.ok_or_else(|| FsError::trap(format_err!("it exports no `memory`")))?;
    let (bytes, guest) = memory.data_and_store_mut(&mut caller);
    let mut arguments = Arguments::default();
    for (argument, param) in arguments.iter_mut().zip(params) {
        *argument = match *param {
            Val::I32(number) => number.cast_unsigned().into(),
            ref other => other.i64().unwrap_or_default().cast_unsigned(),
        };
    }
    Call { guest, memory: Memory(bytes) }.dispatch(name, arguments).await
}

impl Call<'_> {
    async fn dispatch(mut self, name: &str, arguments: Arguments) -> FsResult<()> {
        let [a, b, c, d, e, f, _, _, i] = arguments;
        match name {
            "args_get" | "environ_get" => self.get_strings(name, a, b),
            "args_sizes_get" | "environ_sizes_get" => self.get_sizes(name, a, b),
            "clock_res_get" => self.memory.write(b, &1_u64.to_le_bytes()),
            "clock_time_get" => self.clock_time_get(a, c),
            "poll_oneoff" => self.poll_oneoff(a, b, c, d).await,
            "proc_exit" => Err(FsError::trap(I32Exit(a as i32))),
            "random_get" => self.random_get(a, b),
            "fd_close" => self.fd_close(a),
            "fd_fdstat_get" => self.fd_fdstat_get(a, b),
            "fd_filestat_get" => self.fd_filestat_get(a, b).await,
            "fd_pread" => self.fd_read(a, (b, c), Some(d), e).await,
            "fd_prestat_dir_name" => self.fd_prestat_dir_name(a, b, c),
            "fd_prestat_get" => self.fd_prestat_get(a, b),
            "fd_read" => self.fd_read(a, (b, c), None, d).await,
            "fd_readdir" => self.fd_readdir(a, (b, c), d, e).await,
            "fd_renumber" => self.fd_renumber(a, b),
            "fd_seek" => self.fd_seek(a, b.cast_signed(), c, d).await,
            "fd_tell" => self.fd_seek(a, 0, files::FROM_CURRENT, b).await,
            "fd_write" => self.fd_write(a, (b, c), d).await,
            "path_filestat_get" => self.path_filestat_get(a, b, (c, d), e).await,
            "path_open" => self.path_open(a, (c, d), e, f, i).await,
            "path_readlink" => self.path_readlink(a, (b, c), (d, e), f).await,
            "path_create_directory"
            | "path_remove_directory"
            | "path_rename"
            | "path_unlink_file" => self.refuse_write(a, (b, c)),
            "path_filestat_set_times" | "path_link" => self.refuse_write(a, (c, d)),
            "path_symlink" => self.refuse_write(c, (d, e)),
            "fd_advise" | "fd_datasync" | "fd_fdstat_set_flags" | "fd_sync" | "sched_yield" => {
                Ok(())
            }
            _ => Err(ErrorCode::Unsupported.into()),
        }
    }
}

fn errno(code: ErrorCode) -> i32 {
    match code {
        ErrorCode::Access => 2,
        ErrorCode::BadDescriptor => 8,
        ErrorCode::IllegalByteSequence => 25,
        ErrorCode::Invalid => 28,
        ErrorCode::IsDirectory => 31,
        ErrorCode::Quota => 33,
        ErrorCode::NameTooLong => 37,
        ErrorCode::NoEntry => 44,
        ErrorCode::InsufficientMemory => 48,
        ErrorCode::NotDirectory => 54,
        ErrorCode::Unsupported => 58,
        ErrorCode::Overflow => 61,
        ErrorCode::ReadOnly => 69,
        ErrorCode::InvalidSeek => 70,
        _ => 29,
    }
}

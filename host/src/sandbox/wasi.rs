//! WASI 0.2. Clocks, random numbers, streams and TCP are wasmtime's; files and name lookups are the
//! host's own, so that they pass its checks and never block a worker.

mod background;
mod descriptor;
mod filesystem;
mod http;
mod lookup;
mod output;
pub mod preview1;
mod sockets;
mod stream;

use std::sync::Arc;

use bytes::Bytes;
pub use http::{NoWasiHttp, with_http_stubs};
pub use output::PrintedTooMuch;
use output::{Capture, Log, Output};
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::p2::bindings::{cli, filesystem as files, random, sockets as net};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::imports::Guest;
use super::network::Network;
use super::sizes::SizeLimit;
use super::tenant::Scope;
use crate::resources::quota::Quota;

pub const MAX_HANDLES: usize = 4096;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct Wasi {
    context: WasiCtx,
    table: ResourceTable,
    /// Standard output and standard error.
    logs: [Output<Log>; 2],
    /// A program's standard output.
    printed: Output<Capture>,
    descriptors: preview1::Descriptors,
    sockets: sockets::OpenSockets,
    /// Bytes of listings and read-ahead that the host holds for the guest.
    buffers: Arc<Quota>,
}

impl Wasi {
    pub fn new(scope: &Scope, network: Arc<Network>, program_input: Option<Bytes>) -> Self {
        let logs = [(); 2].map(|()| Output::new(Log::new(scope.tenant.journal.clone())));
        let printed = Output::new(Capture::new(scope.limits.read_bytes));
        let descriptors = preview1::Descriptors::new(program_input.clone().unwrap_or_default());
        let mut context = WasiCtx::builder();
        match program_input {
            // Programs count on a name for themselves.
            Some(input) => {
                context.stdin(MemoryInputPipe::new(input)).stdout(printed.clone()).arg("plugin")
            }
            None => context.stdout(logs[0].clone()),
        };
        context
            .stderr(logs[1].clone())
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(true)
            .socket_addr_check(move |address, purpose| {
                Box::pin(std::future::ready(sockets::is_allowed(&network, address, purpose)))
            });
        for name in scope.grants.env.iter().filter(|name| scope.allows(|it| it.env.contains(name)))
        {
            if let Some(value) = std::env::var_os(name) {
                context.env(name, value.to_string_lossy());
                scope.note_unrecorded("environment variables");
            }
        }
        if let Some(tape) = &scope.tenant.tape {
            tape.supply_clocks(&mut context);
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let (sockets, buffers) =
            (Default::default(), Quota::new(SizeLimit::of_wasi_buffers(&scope.limits).bytes()));
        Self { context: context.build(), table, logs, printed, descriptors, sockets, buffers }
    }

    pub fn start_call(&mut self) {
        self.take_last_error_line();
    }

    pub fn end_call(&mut self) {
        self.logs.iter().for_each(|log| log.sink().end_line());
        self.forget_closed_sockets();
    }

    /// Of the latest call, whether or not the log had room for it.
    pub fn take_last_error_line(&self) -> Option<String> {
        self.logs[1].sink().take_last_words()
    }

    pub fn take_printed(&self) -> Vec<u8> {
        std::mem::take(&mut self.printed.sink().bytes)
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi.context, table: &mut self.wasi.table }
    }
}

pub fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    // Streams, clocks, secure random numbers and the three standard streams.
    wasmtime_wasi::p2::add_to_linker_proxy_interfaces_async(linker)?;
    random::insecure::add_to_linker::<_, WasiRandom>(linker, Guest::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(linker, Guest::random)?;
    cli::exit::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::environment::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    net::network::add_to_linker::<_, WasiSockets>(linker, &Default::default(), Guest::sockets)?;
    net::instance_network::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    net::tcp::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    net::udp::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;

    net::tcp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    net::udp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    net::ip_name_lookup::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    files::types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    files::preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

/// wasmtime's bindings name its own types for handles, where the table holds the host's. A handle
/// is only an index, and the table checks what it finds there.
fn retype<From: 'static, To: 'static>(handle: Resource<From>) -> Resource<To> {
    match handle.owned() {
        true => Resource::new_own(handle.rep()),
        false => Resource::new_borrow(handle.rep()),
    }
}

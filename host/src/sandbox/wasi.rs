//! WASI 0.2. Clocks, random numbers, streams and TCP are wasmtime's; files, name lookups and HTTP
//! requests are the host's own, so that they pass its checks and never block a worker.

mod background;
mod descriptor;
mod filesystem;
mod http;
mod lookup;
mod output;
mod preview1;
mod sockets;
mod stream;

use std::sync::Arc;

use bytes::Bytes;
pub use http::with_http;
pub use output::PrintedTooMuch;
use output::{Capture, Log, Output};
pub use preview1::{MODULE as PREVIEW1_MODULE, link as link_preview1};
use wasmtime::component::{HasSelf, Linker, Resource, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::p2::bindings::{cli, filesystem as files, random, sockets as net};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::random::{WasiRandom, WasiRandomView};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::capabilities::Capabilities;
use super::capabilities::files::Files;
use super::capabilities::tcp::Tcp;
use super::scope::{Scope, SizeLimit};
use crate::sys::quota::Quota;

pub const MAX_HANDLES: usize = 4096;
const MAX_RANDOM_BYTES: u64 = 1 << 20;

pub struct Wasi {
    scope: Arc<Scope>,
    files: Files,
    tcp: Arc<Tcp>,
    context: WasiCtx,
    http_context: WasiHttpCtx,
    http_sender: http::Sender,
    table: ResourceTable,
    stdout_log: Output<Log>,
    stderr_log: Output<Log>,
    /// A program's standard output is its report, and so comes here and not to the log.
    printed: Output<Capture>,
    descriptors: preview1::Descriptors,
    open_sockets: sockets::OpenSockets,
    /// Bytes of listings, read-ahead and replies that the host holds for the guest.
    buffers: Arc<Quota>,
}

impl Wasi {
    /// With `program_input`, standard input holds that, and standard output is kept, not logged.
    pub fn new(
        scope: &Arc<Scope>,
        capabilities: &Capabilities,
        program_input: Option<Bytes>,
    ) -> Self {
        let stdout_log = Output::new(Log::new(scope.source.journal.clone()));
        let stderr_log = Output::new(Log::new(scope.source.journal.clone()));
        let printed = Output::new(Capture::new(scope.limits.read_bytes));
        let descriptors = preview1::Descriptors::new(program_input.clone().unwrap_or_default());
        let mut context = WasiCtx::builder();
        match program_input {
            // Programs count on a name for themselves.
            Some(input) => {
                context.stdin(MemoryInputPipe::new(input)).stdout(printed.clone()).arg("plugin")
            }
            None => context.stdout(stdout_log.clone()),
        };
        let tcp = capabilities.tcp.clone();
        let sockets_scope = scope.clone();
        context
            .stderr(stderr_log.clone())
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(true)
            .socket_addr_check(move |address, purpose| {
                Box::pin(std::future::ready(sockets::is_allowed(
                    &tcp,
                    &sockets_scope,
                    address,
                    purpose,
                )))
            });
        let is_granted = |name: &&String| scope.allows(|grants| grants.env.names.contains(name));
        for name in scope.grants.env.names.iter().filter(is_granted) {
            if let Some(value) = std::env::var_os(name) {
                context.env(name, value.to_string_lossy());
                scope.note_unrecorded("environment variables");
            }
        }
        if let Some(recorder) = &scope.source.recorder {
            recorder.supply_clocks(&mut context);
        }
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let buffers = Quota::new(SizeLimit::of_buffers(&scope.limits).bytes());
        Self {
            scope: scope.clone(),
            files: capabilities.files.clone(),
            tcp: capabilities.tcp.clone(),
            context: context.build(),
            http_context: http::context(),
            http_sender: http::Sender::new(
                scope.clone(),
                capabilities.http.clone(),
                buffers.clone(),
            ),
            table,
            stdout_log,
            stderr_log,
            printed,
            descriptors,
            open_sockets: sockets::OpenSockets::default(),
            buffers,
        }
    }

    pub fn start_call(&mut self) {
        self.cut_revoked_connections();
        self.take_last_error_line();
    }

    pub fn end_call(&mut self) {
        self.stdout_log.sink().end_line();
        self.stderr_log.sink().end_line();
        self.forget_closed_sockets();
    }

    /// What the latest call last printed to standard error, whether or not the log had room for it.
    pub fn take_last_error_line(&self) -> Option<String> {
        self.stderr_log.sink().take_last_words()
    }

    pub fn take_printed(&self) -> Vec<u8> {
        std::mem::take(&mut self.printed.sink().bytes)
    }
}

impl WasiView for Wasi {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.context, table: &mut self.table }
    }
}

impl WasiHttpView for Wasi {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView {
            ctx: &mut self.http_context,
            hooks: &mut self.http_sender,
            table: &mut self.table,
        }
    }
}

/// `T` is the data of a wasmtime store.
pub fn link<T: WasiView + AsMut<Wasi>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    // Streams, clocks, secure random numbers and the three standard streams.
    wasmtime_wasi::p2::add_to_linker_proxy_interfaces_async(linker)?;
    random::insecure::add_to_linker::<_, WasiRandom>(linker, T::random)?;
    random::insecure_seed::add_to_linker::<_, WasiRandom>(linker, T::random)?;
    cli::exit::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    cli::environment::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    cli::terminal_input::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    cli::terminal_output::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    cli::terminal_stdin::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    cli::terminal_stdout::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    cli::terminal_stderr::add_to_linker::<_, WasiCli>(linker, T::cli)?;
    net::network::add_to_linker::<_, WasiSockets>(linker, &Default::default(), T::sockets)?;
    net::instance_network::add_to_linker::<_, WasiSockets>(linker, T::sockets)?;
    net::tcp::add_to_linker::<_, WasiSockets>(linker, T::sockets)?;
    net::udp::add_to_linker::<_, WasiSockets>(linker, T::sockets)?;

    net::tcp_create_socket::add_to_linker::<_, HasSelf<Wasi>>(linker, T::as_mut)?;
    net::udp_create_socket::add_to_linker::<_, HasSelf<Wasi>>(linker, T::as_mut)?;
    net::ip_name_lookup::add_to_linker::<_, HasSelf<Wasi>>(linker, T::as_mut)?;
    files::types::add_to_linker::<_, HasSelf<Wasi>>(linker, T::as_mut)?;
    files::preopens::add_to_linker::<_, HasSelf<Wasi>>(linker, T::as_mut)
}

/// wasmtime's bindings name its own types for handles, where the table holds the host's. A handle
/// is only an index, and the table checks what it finds there.
fn retype<From: 'static, To: 'static>(handle: Resource<From>) -> Resource<To> {
    match handle.owned() {
        true => Resource::new_own(handle.rep()),
        false => Resource::new_borrow(handle.rep()),
    }
}

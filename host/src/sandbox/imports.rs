//! What a guest can call: the WIT's `host` interface, and a WASI with no files, network or
//! environment.

use bytes::Bytes;
use tokio::time::Instant;
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::bindings::{self, host};
use super::files::Files;
use super::limiter::Limiter;
use super::output::Output;

const MAX_STATE_BYTES: usize = 16 << 20;
const MAX_RANDOM_BYTES: u64 = 1 << 20;
pub const MAX_HANDLES: usize = 4096;

/// The host's side of one instance.
pub struct Guest {
    pub files: Files,
    pub limiter: Limiter,
    /// When the call under way must end.
    pub deadline: Instant,
    /// As of the last report.
    pub state: Option<Bytes>,
    /// Saved since then. It counts only if a report follows.
    pub pending_state: Option<Bytes>,
    outputs: [Output; 2],
    wasi: WasiCtx,
    table: ResourceTable,
}

impl Guest {
    pub fn new(
        files: Files,
        memory_limit: usize,
        state: Option<Bytes>,
        tenant: &super::Tenant,
    ) -> Self {
        let outputs = [(); 2].map(|()| Output::new(tenant.journal.clone()));
        let wasi = WasiCtx::builder()
            .stdout(outputs[0].clone())
            .stderr(outputs[1].clone())
            .max_random_size(MAX_RANDOM_BYTES)
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let (limiter, deadline) = (Limiter::new(memory_limit), Instant::now());
        Self { files, limiter, deadline, state, pending_state: None, outputs, wasi, table }
    }

    pub fn end_log_lines(&self) {
        self.outputs.iter().for_each(Output::end_line);
    }
}

pub fn linker(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    bindings::Plugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl host::Host for Guest {
    async fn read_files(&mut self, paths: Vec<String>) -> Vec<Result<Vec<u8>, host::IoError>> {
        self.files.read(paths, self.deadline).await
    }

    async fn stat_files(
        &mut self,
        paths: Vec<String>,
    ) -> Vec<Result<host::FileInfo, host::IoError>> {
        self.files.stat(paths, self.deadline).await
    }

    async fn list_dir(&mut self, path: String) -> Result<Vec<host::DirEntry>, host::IoError> {
        self.files.list(path, self.deadline).await
    }

    async fn get_disk_usage(&mut self, path: String) -> Result<host::DiskUsage, host::IoError> {
        self.files.disk_usage(path, self.deadline).await
    }

    fn page_size(&mut self) -> u32 {
        rustix::param::page_size() as u32
    }

    fn send_request(&mut self, _: host::HttpRequest) -> Result<host::HttpResponse, host::IoError> {
        Err(host::IoError::Denied("this version of gaugebox grants no network access".into()))
    }

    fn load_state(&mut self) -> Option<Vec<u8>> {
        self.state.as_deref().map(Vec::from)
    }

    fn save_state(&mut self, state: Vec<u8>) -> Result<(), host::IoError> {
        if state.len() > MAX_STATE_BYTES {
            return Err(host::IoError::TooLarge);
        }
        self.pending_state = Some(state.into());
        Ok(())
    }
}

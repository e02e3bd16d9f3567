//! What a guest can call: the WIT's `host` interface, and WASI.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::component::{HasSelf, Linker};

use super::Sandbox;
use super::bindings::{self, host};
use super::files::Files;
use super::limiter::Limiter;
use super::network::Network;
use super::sizes::{Size, SizeLimit};
use super::tenant::Scope;
use super::wasi::{self, Wasi};

/// The host's side of one instance.
pub struct Guest {
    pub scope: Arc<Scope>,
    pub files: Files,
    pub network: Arc<Network>,
    pub wasi: Wasi,
    pub limiter: Limiter,
    /// As of the last report.
    pub state: Option<Bytes>,
    /// Saved since then. It counts only if a report follows.
    pub pending_state: Option<Bytes>,
}

impl Guest {
    /// With `program_input`, standard input holds that, and standard output is kept, not logged.
    pub fn new(
        sandbox: &Sandbox,
        scope: Arc<Scope>,
        state: Option<Bytes>,
        program_input: Option<Bytes>,
    ) -> Self {
        let network = Arc::new(Network::new(scope.clone(), sandbox.listener.clone()));
        Self {
            files: Files::new(sandbox.root.clone(), scope.clone()),
            wasi: Wasi::new(&scope, network.clone(), program_input),
            limiter: Limiter::new(&sandbox.memory, &scope),
            network,
            scope,
            state,
            pending_state: None,
        }
    }
}

pub fn linker(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasi::add_to_linker(&mut linker)?;
    bindings::EventPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)?;
    Ok(linker)
}

impl host::Host for Guest {
    async fn read_files(&mut self, paths: Vec<String>) -> Vec<Result<Vec<u8>, host::IoError>> {
        self.scope.answer_each(paths, |paths| self.files.read(paths)).await
    }

    async fn stat_files(
        &mut self,
        paths: Vec<String>,
    ) -> Vec<Result<host::FileInfo, host::IoError>> {
        self.scope.answer_each(paths, |paths| self.files.describe(paths)).await
    }

    async fn list_dir(&mut self, path: String) -> Result<Vec<host::DirEntry>, host::IoError> {
        let files = &self.files;
        let list =
            |path| async { Ok(files.list(path).await?.into_iter().map(|it| it.0).collect()) };
        self.scope.answer(path, list).await
    }

    async fn get_disk_usage(&mut self, path: String) -> Result<host::DiskUsage, host::IoError> {
        self.scope.answer(path, |path| self.files.disk_usage(path)).await
    }

    fn page_size(&mut self) -> u32 {
        let taped = self.scope.tenant.tape.as_ref().map(|tape| tape.page_size());
        taped.unwrap_or(rustix::param::page_size() as u32)
    }

    async fn send_request(
        &mut self,
        request: host::HttpRequest,
    ) -> Result<host::HttpResponse, host::IoError> {
        let asked = format!("{} {}", request.method, request.url);
        self.scope.answer(asked, |_| self.network.send(request)).await
    }

    fn load_state(&mut self) -> Option<Vec<u8>> {
        self.state.as_deref().map(Vec::from)
    }

    fn save_state(&mut self, state: Vec<u8>) -> Result<(), host::IoError> {
        let limit = SizeLimit::of_state(&self.scope.limits);
        if state.len() > limit.bytes() {
            return Err(self.scope.refuse_size("its state", Size::Exactly(state.len()), limit));
        }
        self.pending_state = Some(state.into());
        Ok(())
    }
}

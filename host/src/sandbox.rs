//! Runs plugins. Nothing outside this module knows wasmtime.

mod bindings;
mod blocking;
mod cache;
mod call;
mod code;
mod compile;
mod epoch;
mod failure;
mod files;
mod footprint;
mod imports;
mod instance;
mod limiter;
mod link;
mod load;
mod memory_pool;
mod misfit;
mod mounts;
mod network;
mod program;
mod refusals;
mod sizes;
mod tape;
mod tenant;
mod typed;
mod wasi;
mod wrap;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

pub use compile::{CompileLimits, compile_stdin_to_stdout};
pub use failure::{Failure, Reason};
pub use files::OffLimits;
pub use instance::{Instance, PluginInfo};
pub use load::{LoadError, Plugin};
pub use tape::{MAX_TAPE_BYTES, Redactor, Tape, Tracks};
pub use tenant::{Ceiling, Tenant};

use crate::config::{Config, SourceSpec};
use crate::plugins::Origin;

/// What all sources share.
#[derive(Clone)]
pub struct Sandbox {
    engine: wasmtime::Engine,
    loader: Arc<load::Loader>,
    epochs: epoch::Ticker,
    memory: Arc<memory_pool::MemoryPool>,
    root: Arc<files::Root>,
    listener: Arc<network::Listener>,
}

impl Sandbox {
    /// Plugins never reach `listener`. Without a cache, each is compiled at every start.
    pub fn new(
        config: &Config,
        listener: Vec<SocketAddr>,
        cache_dir: Option<PathBuf>,
    ) -> anyhow::Result<Self> {
        LazyLock::force(&crate::resources::descriptors::BUDGET);
        let listener = Arc::new(network::Listener(listener));
        let root = Arc::new(files::Root::open(&config.root)?);
        let describe = |error| anyhow::anyhow!("cannot start the WebAssembly engine: {error:#}");
        let engine = engine().map_err(describe)?;
        let loader = Arc::new(load::Loader::new(&engine, cache_dir).map_err(describe)?);
        let memory = memory_pool::MemoryPool::new(config.plugin_memory);
        Ok(Self { memory, epochs: epoch::Ticker::start(&engine)?, engine, loader, root, listener })
    }

    /// Reads, compiles and checks a plugin, or shares the one that is already loaded.
    pub async fn load(&self, origin: &Origin, spec: &SourceSpec) -> Result<Arc<Plugin>, LoadError> {
        self.loader.load(origin, spec).await
    }

    /// Instances that are over a lower limit are evicted at once.
    pub fn set_memory_limit(&self, bytes: usize) {
        self.memory.set_limit(bytes);
    }

    /// Replaces the set of the host's own files, which no grant opens.
    pub fn protect(&self, off_limits: OffLimits) {
        self.root.protect(off_limits);
    }
}

/// The daemon and its compiling child must agree on this.
fn engine() -> wasmtime::Result<wasmtime::Engine> {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true);
    // Traps are unwound by wasmtime itself; the system's tables would only take up memory.
    config.native_unwind_info(false);
    // A backtrace names functions only, so nothing needs these.
    config.generate_address_map(false);
    // Left to itself, wasmtime reads this from the environment, which the child does not inherit.
    config.wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    wasmtime::Engine::new(&config)
}

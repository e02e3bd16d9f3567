//! Instances of plugins, the calls into them, and the limits on their time and memory.

mod call;
mod guest;
mod imports;
mod instance;
mod limiter;
mod memory_pool;
mod program;
mod typed;

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

pub use imports::Imports;
pub use instance::{Instance, Linked};
pub use limiter::MAX_INSTANCES;
use memory_pool::MemoryPool;
pub use program::Command;
pub use typed::Typed;
use wasmtime::Engine;

use super::capabilities::{self, files::OffLimits, files::SourceWatch};
use super::scope::Ticker;
use crate::config::Config;

/// What the instances of all sources share.
#[derive(Clone)]
pub struct Sandbox {
    imports: Arc<Imports>,
    epochs: Ticker,
    memory: Arc<MemoryPool>,
    capabilities: Arc<capabilities::Shared>,
}

impl Sandbox {
    /// Plugins never reach `listener`.
    pub fn new(config: &Config, listener: Vec<SocketAddr>) -> anyhow::Result<Self> {
        LazyLock::force(&crate::sys::descriptors::BUDGET);
        let capabilities = Arc::new(capabilities::Shared::new(&config.root, listener)?);
        let imports = engine().and_then(|engine| Imports::new(&engine));
        let imports = imports
            .map_err(|error| anyhow::anyhow!("cannot start the WebAssembly engine: {error:#}"))?;
        Ok(Self {
            epochs: start_epochs(imports.engine())?,
            imports: Arc::new(imports),
            memory: MemoryPool::new(config.plugin_memory),
            capabilities,
        })
    }

    pub fn imports(&self) -> &Arc<Imports> {
        &self.imports
    }

    /// Instances that are over a lower limit are evicted at once.
    pub fn set_memory_limit(&self, bytes: usize) {
        self.memory.set_limit(bytes);
    }

    /// A source's watch on directories goes on through traps and swaps for as long as this is held.
    pub fn watch_of(&self, source: &str) -> Arc<SourceWatch> {
        self.capabilities.watches.of(source)
    }

    /// Replaces the set of the host's own files, which no grant opens.
    pub fn protect(&self, off_limits: OffLimits) {
        self.capabilities.root.protect(off_limits);
    }
}

/// The daemon and its compiling child must agree on this.
pub fn engine() -> wasmtime::Result<Engine> {
    let mut config = wasmtime::Config::new();
    config.epoch_interruption(true);
    // Traps are unwound by wasmtime itself; the system's tables would only take up memory.
    config.native_unwind_info(false);
    // A backtrace names functions only, so nothing needs these.
    config.generate_address_map(false);
    // Left to itself, wasmtime reads this from the environment, which the child does not inherit.
    config.wasm_backtrace_details(wasmtime::WasmBacktraceDetails::Disable);
    Engine::new(&config)
}

/// A running guest yields at each epoch, which is also when its timeout is noticed.
fn start_epochs(engine: &Engine) -> std::io::Result<Ticker> {
    let engine = engine.weak();
    Ticker::start(move || engine.upgrade().inspect(Engine::increment_epoch).is_some())
}

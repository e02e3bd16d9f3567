//! From a plugin's bytes to code that is linked and ready to instantiate.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use wasmtime::Engine;
use wasmtime::component::{Component, Linker};

use super::bindings::PluginPre;
use super::cache::Cache;
use super::compile::compile;
use super::imports::{self, Guest};
use crate::plugins::Origin;

const EXPORT: &str = "gaugebox:metrics/source@1.0.0";
const EXPECTED: &str =
    "a plugin is a WebAssembly component that exports gaugebox:metrics/source@1.0.0";
const REMEMBERED_REFUSALS: usize = 1024;

pub struct Plugin {
    pub origin: Origin,
    pub sha256: String,
    pub(super) linked: PluginPre<Guest>,
}

#[derive(Clone, Debug)]
pub struct LoadError {
    pub message: String,
    /// Whether the same file would fail again.
    pub is_permanent: bool,
}

impl LoadError {
    pub fn permanent(message: String) -> Self {
        Self { message, is_permanent: true }
    }

    pub(super) fn transient(message: String) -> Self {
        Self { message, is_permanent: false }
    }
}

/// Held while a plugin loads, so that the sources that share it load it once.
type Slot = Arc<tokio::sync::Mutex<Weak<Plugin>>>;

pub struct Loader {
    linker: Linker<Guest>,
    cache: Option<Arc<Cache>>,
    slots: Mutex<HashMap<Origin, Slot>>,
    /// Held while compiling. It keeps the refusals by hash, as one can cost minutes.
    compiler: tokio::sync::Mutex<HashMap<String, LoadError>>,
}

impl Loader {
    pub fn new(engine: &Engine, cache_dir: Option<PathBuf>) -> wasmtime::Result<Self> {
        Ok(Self {
            linker: imports::linker(engine)?,
            cache: cache_dir.map(|directory| Arc::new(Cache::new(directory, engine))),
            slots: Mutex::default(),
            compiler: tokio::sync::Mutex::default(),
        })
    }

    pub async fn load(&self, origin: &Origin) -> Result<Arc<Plugin>, LoadError> {
        let slot = self.slot(origin);
        let mut loaded = slot.lock().await;
        if let Some(plugin) = loaded.upgrade() {
            return Ok(plugin);
        }
        let plugin = self.load_anew(origin).await;
        let plugin = Arc::new(plugin.map_err(|error| LoadError {
            message: format!("{origin} {}", error.message),
            ..error
        })?);
        *loaded = Arc::downgrade(&plugin);
        Ok(plugin)
    }

    fn slot(&self, origin: &Origin) -> Slot {
        let mut slots = self.slots.lock();
        if !slots.contains_key(origin) {
            let is_loaded =
                |slot: &Slot| slot.try_lock().is_ok_and(|plugin| plugin.strong_count() > 0);
            slots.retain(|_, slot| Arc::strong_count(slot) > 1 || is_loaded(slot));
        }
        slots.entry(origin.clone()).or_default().clone()
    }

    async fn load_anew(&self, origin: &Origin) -> Result<Plugin, LoadError> {
        // The file is read once, so that the bytes that are hashed are the ones that are compiled.
        let (file, cache) = (origin.clone(), self.cache.clone());
        let (wasm, sha256, cached) = blocking(move || {
            let wasm = file.read().map_err(unreadable)?;
            check_header(&wasm)?;
            let sha256 = hex::encode(Sha256::digest(&wasm));
            let cached = cache.and_then(|cache| cache.load(&sha256));
            Ok((wasm, sha256, cached))
        })
        .await?;
        let component = match cached {
            Some(component) => component,
            None => self.compile(origin, &wasm, &sha256).await?,
        };
        Ok(Plugin { linked: self.link(&component)?, origin: origin.clone(), sha256 })
    }

    async fn compile(
        &self,
        origin: &Origin,
        wasm: &[u8],
        sha256: &str,
    ) -> Result<Component, LoadError> {
        let mut refused = self.compiler.lock().await;
        if let Some(error) = refused.get(sha256) {
            return Err(error.clone());
        }
        tracing::info!("compiling {}", crate::untrusted::line(&origin.to_string()));
        let code = compile(wasm).await.inspect_err(|error| {
            if error.is_permanent && refused.len() < REMEMBERED_REFUSALS {
                refused.insert(sha256.into(), error.clone());
            }
        })?;

        let (cache, engine, sha256) =
            (self.cache.clone(), self.linker.engine().clone(), sha256.to_owned());
        blocking(move || {
            // Mapped from the cache, only the code that runs takes up memory.
            if let Some(cache) = cache {
                match cache.store(&sha256, &code).map(|()| cache.load(&sha256)) {
                    Ok(Some(component)) => return Ok(component),
                    Ok(None) => tracing::warn!("cannot load from the cache; is it mounted noexec?"),
                    Err(error) => tracing::warn!("cannot cache a compiled plugin: {error}"),
                }
            }
            #[allow(unsafe_code)]
            // SAFETY: this is native code, which must come from `precompile_component`. It came
            // through a pipe from this program's own child, which did just that.
            unsafe { Component::deserialize(&engine, &code) }
                .map_err(|error| LoadError::transient(format!("could not be loaded: {error:#}")))
        })
        .await
    }

    fn link(&self, component: &Component) -> Result<PluginPre<Guest>, LoadError> {
        if component.get_export_index(None, EXPORT).is_none() {
            let kind = component.component_type();
            let exports: Vec<&str> =
                kind.exports(self.linker.engine()).map(|(name, _)| name).take(5).collect();
            let exports = if exports.is_empty() { "nothing".into() } else { exports.join(", ") };
            return Err(LoadError::permanent(format!("exports {exports}; {EXPECTED}")));
        }
        let mismatch = |error| {
            LoadError::permanent(format!(
                "does not fit gaugebox's WIT ({error:#}); \
                 {EXPECTED}, and imports only gaugebox:metrics/host and WASI 0.2"
            ))
        };
        let linked = self.linker.instantiate_pre(component).map_err(mismatch)?;
        PluginPre::new(linked).map_err(mismatch)
    }
}

fn unreadable(error: io::Error) -> LoadError {
    LoadError {
        message: format!("cannot be read: {error}"),
        is_permanent: matches!(
            error.kind(),
            io::ErrorKind::FileTooLarge | io::ErrorKind::InvalidInput
        ),
    }
}

fn check_header(wasm: &[u8]) -> Result<(), LoadError> {
    let what = match wasm {
        [] => "is empty",
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            "is a core module (for Rust, build for wasm32-wasip2)"
        }
        [0, b'a', b's', b'm', ..] => return Ok(()),
        _ => "is not WebAssembly",
    };
    Err(LoadError::permanent(format!("{what}; {EXPECTED}")))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| LoadError::transient(format!("could not be loaded: {error}")))?
}

//! From a plugin's bytes to code that is linked and ready to instantiate.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::cache::Cache;
use super::code::Code;
use super::compile::{CompileError, CompileLimits, compile};
use super::diagnostics::{self, Fault};
use super::link::link;
use super::origin::Origin;
use crate::config::{Manifest, Pin, SourceSpec};
use crate::model::builtins::COMPILED_FIRST;
use crate::sandbox::{Imports, Linked, Sandbox};

const REMEMBERED_REFUSALS: usize = 1024;
/// How long other plugins leave the compiler free for [`COMPILED_FIRST`]. There is a limit because
/// its source may be stuck on the disk, and never ask for it.
const WAIT_FOR_THE_FIRST: Duration = Duration::from_secs(5);

pub struct Plugin {
    pub origin: Origin,
    pub sha256: String,
    pub manifest: Option<Arc<Manifest>>,
    pub linked: Linked,
}

impl Plugin {
    pub fn takes_events(&self) -> bool {
        matches!(&self.linked, Linked::Typed(typed) if typed.events.is_some())
    }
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

    fn transient(message: String) -> Self {
        Self { message, is_permanent: false }
    }
}

impl From<CompileError> for LoadError {
    fn from(error: CompileError) -> Self {
        match error {
            CompileError::Fault(Fault::Invalid(why)) => {
                Self::permanent(diagnostics::of_invalid(why))
            }
            CompileError::Fault(Fault::WrongInterface(why) | Fault::TooCostly(why)) => {
                Self::permanent(why)
            }
            CompileError::Killed => Self::transient(
                "was killed while it compiled, as a cap on gaugebox's memory would do; raise that \
                 cap to `compile-memory`, and restart"
                    .into(),
            ),
            CompileError::Transient(error) => {
                Self::transient(format!("could not be compiled just now: {error}"))
            }
        }
    }
}

/// It is held while a plugin loads, so that the sources that share it load it once.
type LoadLock = Arc<tokio::sync::Mutex<Weak<Plugin>>>;

pub struct Loader {
    imports: Arc<Imports>,
    cache: Option<Arc<Cache>>,
    locks: Mutex<HashMap<Origin, LoadLock>>,
    /// It is held while a built-in loads from the cache. If all loaded at once, each would leave a
    /// thread behind.
    builtins: tokio::sync::Mutex<()>,
    /// It is held while compiling. It keeps the refusals by hash, as reaching one can take minutes.
    compiler: tokio::sync::Mutex<HashMap<(String, CompileLimits), LoadError>>,
    /// Whether the compiler is being kept free for [`COMPILED_FIRST`].
    is_reserved: watch::Sender<bool>,
}

impl Loader {
    /// Without a cache, each plugin is compiled at every start.
    pub fn new(sandbox: &Sandbox, cache_dir: Option<PathBuf>) -> Self {
        let engine = sandbox.imports().engine();
        Self {
            imports: sandbox.imports().clone(),
            cache: cache_dir.map(|directory| Arc::new(Cache::new(directory, engine))),
            locks: Mutex::default(),
            builtins: tokio::sync::Mutex::default(),
            compiler: tokio::sync::Mutex::default(),
            is_reserved: watch::Sender::new(false),
        }
    }

    /// Has other plugins wait to be compiled until [`COMPILED_FIRST`] has loaded.
    pub fn reserve_compiler(&self) {
        self.is_reserved.send_replace(true);
    }

    /// Reads, compiles and checks a plugin, or shares the one that is already loaded.
    pub async fn load(&self, origin: &Origin, spec: &SourceSpec) -> Result<Arc<Plugin>, LoadError> {
        let lock = self.lock_for(origin);
        let mut loaded = lock.lock().await;
        let plugin = match loaded.upgrade() {
            Some(plugin) => check_pin(&spec.pin, &plugin.sha256).map(|()| plugin),
            None => self.load_anew(origin, spec).await.map(Arc::new),
        };
        if *origin == Origin::Builtin(COMPILED_FIRST) {
            self.is_reserved.send_replace(false);
        }
        let plugin = plugin.map_err(|error| LoadError {
            message: format!("{origin} {}", error.message),
            ..error
        })?;
        *loaded = Arc::downgrade(&plugin);
        Ok(plugin)
    }

    fn lock_for(&self, origin: &Origin) -> LoadLock {
        let mut locks = self.locks.lock();
        if !locks.contains_key(origin) {
            let is_loaded =
                |lock: &LoadLock| lock.try_lock().is_ok_and(|plugin| plugin.strong_count() > 0);
            locks.retain(|_, lock| Arc::strong_count(lock) > 1 || is_loaded(lock));
        }
        locks.entry(origin.clone()).or_default().clone()
    }

    async fn load_anew(&self, origin: &Origin, spec: &SourceSpec) -> Result<Plugin, LoadError> {
        let mut turn = if origin.is_builtin() { Some(self.builtins.lock().await) } else { None };
        let file = origin.clone();
        let cache = self.cache.clone();
        let pin = spec.pin.clone();
        let max_bytes = spec.limits.plugin_bytes;
        let limits = spec.limits.into();
        let (wasm, sha256, manifest, cached) = blocking(move || {
            let (wasm, sha256) = file.read(max_bytes).map_err(unreadable)?;
            check_pin(&pin, &sha256)?;
            let manifest =
                file.manifest(&wasm).map_err(|why| LoadError::permanent(why.to_string()))?;
            let cached = cache.as_ref().and_then(|cache| cache.load(&sha256));
            match cache
                .filter(|_| cached.is_none())
                .and_then(|cache| cache.refusal(&sha256, limits))
            {
                Some(why) => Err(LoadError::permanent(why)),
                None => Ok((wasm, sha256, manifest, cached)),
            }
        })
        .await?;
        let code = match cached {
            Some(code) => code,
            None => {
                drop(turn.take());
                self.compile(origin, &wasm, &sha256, limits).await?
            }
        };
        let imports = self.imports.clone();
        let linked = blocking(move || link(&imports, &code).map_err(LoadError::permanent)).await?;
        Ok(Plugin { linked, origin: origin.clone(), sha256, manifest })
    }

    async fn compile(
        &self,
        origin: &Origin,
        wasm: &[u8],
        sha256: &str,
        limits: CompileLimits,
    ) -> Result<Code, LoadError> {
        if *origin != Origin::Builtin(COMPILED_FIRST) {
            let mut is_reserved = self.is_reserved.subscribe();
            let _ = tokio::time::timeout(WAIT_FOR_THE_FIRST, is_reserved.wait_for(|is| !is)).await;
            self.is_reserved.send_replace(false);
        }
        let mut refused = self.compiler.lock().await;
        let key = (sha256.to_owned(), limits);
        if let Some(error) = refused.get(&key).filter(|error| error.is_permanent) {
            return Err(error.clone());
        }
        tracing::info!("compiling {}", crate::model::text::untrusted::line(&origin.to_string()));
        let code = compile(wasm, limits).await;
        if let (Err(CompileError::Fault(Fault::TooCostly(why))), Some(cache)) =
            (&code, self.cache.clone())
        {
            let sha256 = sha256.to_owned();
            let why = why.clone();
            // If this fails, the next start only compiles it again.
            let _ = tokio::task::spawn_blocking(move || cache.store_refusal(&sha256, limits, &why))
                .await;
        }
        let was_killed = matches!(code, Err(CompileError::Killed));
        let code = code.map_err(|error| {
            // One kill may be chance. A second would go on filling memory at each retry.
            let mut error = LoadError::from(error);
            error.is_permanent |= was_killed && refused.contains_key(&key);
            if (error.is_permanent || was_killed) && refused.len() < REMEMBERED_REFUSALS {
                refused.insert(key, error.clone());
            }
            error
        })?;
        drop(refused);

        let cache = self.cache.clone();
        let engine = self.imports.engine().clone();
        let sha256 = sha256.to_owned();
        blocking(move || {
            // Mapped from the cache, only the code that runs takes up memory.
            if let Some(cache) = cache {
                match cache.store(&sha256, &code).map(|()| cache.load(&sha256)) {
                    Ok(Some(mapped)) => return Ok(mapped),
                    Ok(None) => tracing::warn!("cannot load from the cache; is it mounted noexec?"),
                    Err(error) => tracing::warn!("cannot cache a compiled plugin: {error}"),
                }
            }
            #[allow(unsafe_code)]
            // SAFETY: this is native code, which must be what wasmtime precompiled. It came
            // through a pipe from this program's own child, which did just that.
            unsafe { Code::from_bytes(&engine, &code) }
                .map_err(|error| LoadError::transient(format!("could not be loaded: {error:#}")))
        })
        .await
    }
}

fn unreadable(error: io::Error) -> LoadError {
    let message = format!("cannot be read: {error}");
    match error.kind() {
        io::ErrorKind::FileTooLarge => {
            LoadError::permanent(format!("{message}; build it smaller, or raise `max-plugin-size`"))
        }
        io::ErrorKind::InvalidInput => LoadError::permanent(message),
        _ => LoadError::transient(message),
    }
}

fn check_pin(pin: &Pin, sha256: &str) -> Result<(), LoadError> {
    match pin.allows(sha256) {
        true => Ok(()),
        false => Err(LoadError::permanent(format!(
            "is not the file that the source is pinned to; if you trust it, set sha256 = \"{sha256}\""
        ))),
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
) -> Result<T, LoadError> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| LoadError::transient(format!("could not be loaded: {error}")))?
}

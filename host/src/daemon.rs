//! The long-running process: it joins sources, the server and pushes, and stops them in order.

mod watcher;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use watcher::Watcher;

use crate::collect::{Dispatcher, Supervisor, WasmHost};
use crate::config::Flags;
use crate::export::http;
use crate::export::push::Pushes;
use crate::snapshot::Registry;
use crate::sys::allocator;
use crate::sys::disk::data_dir::DataDir;
use crate::sys::program_pages::ProgramPages;

/// How long a stop waits for sources' last calls. `docker stop` kills after 10 seconds.
const STOP_PATIENCE: Duration = Duration::from_secs(8);
/// These threads render large replies.
const HTTP_BLOCKING_THREADS: usize = 2;

/// The sources and what they run on, all of which a reload may have to change.
struct Sources {
    host: Arc<WasmHost>,
    supervisor: Supervisor,
    registry: Arc<Registry>,
    data_dir: Arc<DataDir>,
}

/// Returns after SIGTERM or SIGINT, with an error if the stop has lost anything.
pub fn run(flags: Flags) -> anyhow::Result<()> {
    allocator::configure();
    // HTTP has this thread to itself, so that no plugin can keep a reader waiting.
    let serving = Builder::new_current_thread()
        .on_thread_park(allocator::release_if_shrunk)
        .max_blocking_threads(HTTP_BLOCKING_THREADS)
        .enable_all()
        .build()
        .context("cannot start")?;
    let plugins = plugin_runtime()?;
    let outcome = serving.block_on(serve(flags, plugins.handle()));
    // A thread that is stuck on a hung mount is not waited for.
    plugins.shutdown_background();
    serving.shutdown_background();
    outcome
}

/// The threads that plugins run on. With two, one slow call delays no other; more than four would
/// only let plugins take more of the machine.
pub fn plugin_runtime() -> anyhow::Result<Runtime> {
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(cores.clamp(2, 4)).thread_name("sources").enable_all();
    // A source can leave one blocked on a hung disk. This is high, so that many cannot use it up.
    builder.max_blocking_threads(16_384);
    builder.on_thread_park(allocator::release_if_shrunk).build().context("cannot start threads")
}

async fn serve(flags: Flags, plugins: &tokio::runtime::Handle) -> anyhow::Result<()> {
    let mut hang_up = signal(SignalKind::hangup())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;

    let program_pages = ProgramPages::find();
    let watcher = Watcher::new(flags)?;
    let config = watcher.config();
    let listener = http::bind(&config.listen)?;
    let server = http::Server::new(config)?;
    let data_dir = Arc::new(DataDir::lock(&config.data_dir)?);
    let host = WasmHost::new(config, vec![listener.local_addr()?])?;
    tracing::info!(
        config = %config.location,
        plugins = %config.plugin_dir.display(),
        "serving {}://{}/metrics", server.scheme(), listener.local_addr()?
    );

    let registry = Arc::new(Registry::default());
    registry.change_host(|host| host.is_daemon = true);
    let dispatcher = Dispatcher::new(registry.clone());
    let supervisor = Supervisor::new(
        host.clone(),
        data_dir.clone(),
        registry.clone(),
        dispatcher.clone(),
        plugins.clone(),
    );
    let sources = Arc::new(Sources {
        host,
        supervisor,
        registry: registry.clone(),
        data_dir: data_dir.clone(),
    });
    watcher.apply(&sources, true);
    let port = listener.local_addr()?.port();
    let pushes =
        Arc::new(Pushes::start(config, port, registry.clone(), dispatcher.clone(), plugins));
    let (waker, sleeper) = watcher::sleep::pair()?;
    let looked = Arc::new(Notify::new());
    std::thread::Builder::new().name("watcher".into()).spawn({
        let sources = sources.clone();
        let pushes = pushes.clone();
        let looked = looked.clone();
        move || watcher.run(&sources, &sleeper, &looked, |config| pushes.apply(config))
    })?;

    tokio::spawn({
        let registry = registry.clone();
        async move {
            registry.wait_until_ready().await;
            allocator::note_started();
            program_pages.unmap();
        }
    });

    let mut server = tokio::spawn(server.serve(listener, registry, dispatcher, looked));
    loop {
        tokio::select! {
            _ = hang_up.recv() => waker.reload().context("the config is no longer watched")?,
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            ended = &mut server => return ended?.context("the HTTP server stopped"),
        }
    }

    tracing::info!("stopping");
    let stop = async {
        sources.supervisor.stop().await;
        pushes.stop().await
    };
    let pushes_kept_all = tokio::select! {
        kept_all = stop => Some(kept_all),
        () = tokio::time::sleep(STOP_PATIENCE) => {
            tracing::warn!("some sources or pushes did not end in time");
            None
        }
        _ = terminate.recv() => None,
        _ = interrupt.recv() => None,
    };
    let unsaved = sources.supervisor.unsaved_sources();
    if !unsaved.is_empty() {
        bail!(
            "the stop has lost what could not be saved for {}; the log above says why. Events \
             that got a 204 are kept",
            unsaved.join(", ")
        );
    }
    match pushes_kept_all {
        Some(true) => data_dir.release(),
        Some(false) => bail!("the stop has lost samples of a push; the log above says why"),
        // An abandoned write may still be under way, so only the end of the process frees the lock.
        None => std::mem::forget(data_dir),
    }
    Ok(())
}

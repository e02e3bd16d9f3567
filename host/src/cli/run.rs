//! `gaugebox run`

use std::process::ExitCode;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, bail};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;

use crate::config::Flags;
use crate::disk::data_dir::DataDir;
use crate::http;
use crate::push::Pushes;
use crate::resources::allocator;
use crate::snapshot::Board;
use crate::sources::{Services, Supervisor, Watcher};

/// How long a stop waits for sources' last calls. `docker stop` kills after 10 seconds.
const STOP_PATIENCE: Duration = Duration::from_secs(8);
/// For rendering large replies.
const HTTP_BLOCKING_THREADS: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The least severe messages to log, on standard error
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    #[arg(value_parser = ["error", "warn", "info"])]
    log_level: String,

    #[command(flatten)]
    flags: Flags,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    allocator::configure();
    super::start_logging(args.log_level.parse().unwrap_or(LevelFilter::INFO));
    // HTTP has this thread to itself, so that no plugin can keep a reader waiting.
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.on_thread_park(allocator::release_if_shrunk);
    let serving = builder
        .max_blocking_threads(HTTP_BLOCKING_THREADS)
        .enable_all()
        .build()
        .context("cannot start")?;
    let plugins = super::runtime::plugin_runtime()?;
    let outcome = serving.block_on(serve(args.flags, plugins.handle()));
    // A thread that is stuck on a hung mount is not waited for.
    plugins.shutdown_background();
    serving.shutdown_background();
    outcome.map(|()| ExitCode::SUCCESS)
}

async fn serve(flags: Flags, plugins: &tokio::runtime::Handle) -> anyhow::Result<()> {
    let mut hang_up = signal(SignalKind::hangup())?;
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);

    let watcher = Watcher::new(flags)?;
    let config = watcher.config();
    let (listener, server) = (http::bind(&config.listen)?, http::Server::new(config)?);
    let data_dir = Arc::new(DataDir::lock(&config.data_dir)?);
    let services = Services::new(config, vec![listener.local_addr()?])?;
    tracing::info!(
        config = %config.location,
        plugins = %config.plugin_dir.display(),
        "serving {}://{}/metrics", server.scheme(), listener.local_addr()?
    );

    let board = Arc::new(Board::default());
    let supervisor =
        Arc::new(Supervisor::new(services, data_dir.clone(), board.clone(), plugins.clone()));
    watcher.apply(&supervisor);
    let port = listener.local_addr()?.port();
    let pushes = Arc::new(Pushes::start(config, port, board.clone(), plugins));
    let (look_now, asked_to_look) = mpsc::channel();
    let (watched, reloaded) = (supervisor.clone(), pushes.clone());
    std::thread::Builder::new()
        .name("watcher".into())
        .spawn(move || watcher.run(&watched, &asked_to_look, |config| reloaded.apply(config)))?;

    let mut server = tokio::spawn(server.serve(listener, board));
    loop {
        tokio::select! {
            _ = hang_up.recv() => look_now.send(()).context("the config is no longer watched")?,
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            ended = &mut server => return ended?.context("the HTTP server stopped"),
        }
    }

    tracing::info!("stopping");
    let stop = async {
        supervisor.stop().await;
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
    let unsaved = supervisor.unsaved_sources();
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

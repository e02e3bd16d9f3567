//! Sends the snapshot to stores.
//!
//! Each push has a sampler, which puts requests into a buffer on disk, and a sender, which takes
//! them out. Neither waits for the other, and no source waits for either.

mod buffer;
mod delivery;
mod directories;
mod identity;
mod last_round;
mod otlp;
mod points;
pub(super) mod protocol;
pub(super) mod remote_write;
mod sampler;
mod sender;
mod store;
mod stored;
mod supervisor;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use buffer::Buffer;
use parking_lot::Mutex;
use protocol::Protocol;
use sampler::Sampler;
use sender::Sender;
use supervisor::{PushSupervisor, Wanted};
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::collect::Dispatcher;
use crate::config::{Config, PushProtocol, PushSettings};
use crate::snapshot::{PushState, Registry};

/// How long a push that ends waits for its store. What is not taken by then stays in the buffer.
const STOP_PATIENCE: Duration = Duration::from_secs(3);
const WARNING_INTERVAL: Duration = Duration::from_mins(5);

pub struct Pushes {
    wanted: watch::Sender<Wanted>,
    stopping: CancellationToken,
    supervisor: Mutex<Option<JoinHandle<bool>>>,
}

impl Pushes {
    pub fn start(
        config: &Config,
        port: u16,
        registry: Arc<Registry>,
        dispatcher: Arc<Dispatcher>,
        runtime: &Handle,
    ) -> Self {
        let (wanted, changes) = watch::channel(config.pushes.clone());
        let stopping = CancellationToken::new();
        let supervisor =
            PushSupervisor::new(&config.data_dir, port, registry, dispatcher, stopping.clone());
        let supervisor = Mutex::new(Some(runtime.spawn(supervisor.run(changes))));
        Self { wanted, stopping, supervisor }
    }

    pub fn apply(&self, config: &Config) {
        if *self.wanted.borrow() != config.pushes {
            self.wanted.send_replace(config.pushes.clone());
        }
    }

    /// Has each push take its last samples, and send what it can. Returns whether every sample is
    /// in its store or on disk; a push that lost some has logged that.
    ///
    /// It waits only so long for a store, but for as long as the disk takes.
    pub async fn stop(&self) -> bool {
        self.stopping.cancel();
        let Some(supervisor) = self.supervisor.lock().take() else { return true };
        supervisor.await.unwrap_or(false)
    }
}

/// What a sampler and its sender share.
struct Push {
    name: String,
    settings: watch::Receiver<Arc<PushSettings>>,
    registry: Arc<Registry>,
    dispatcher: Arc<Dispatcher>,
    /// The sampler notifies it when the buffer has gained a request.
    filled: Notify,
    /// It is cancelled when the push is removed or the daemon stops.
    ending: CancellationToken,
    /// It is cancelled only when the daemon stops.
    stopping: CancellationToken,
}

impl Push {
    /// Returns whether, at its end, every sample was in the store or on disk.
    async fn run(self: Arc<Self>, directory: PathBuf, instance: String) -> bool {
        let push = self.clone();
        let (buffer, sampler) = blocking(move || {
            let buffer = Arc::new(Buffer::open(directory));
            (buffer.clone(), Sampler::new(push, buffer, instance))
        })
        .await;
        self.registry
            .change_host(|host| drop(host.pushes.insert(self.name.clone(), PushState::default())));
        self.publish(&buffer, |_| {});

        self.sample_and_send(sampler, Sender::new(self.clone(), buffer.clone())).await;
        self.registry.change_host(|host| drop(host.pushes.remove(&self.name)));

        let directory = buffer.directory().to_owned();
        let lost = blocking(move || buffer.write_held()).await;
        if lost > 0 {
            tracing::error!(
                push = %self.name,
                "lost {lost} samples, which the store did not take and which cannot be written to \
                 {}; make room there, or let this user write there",
                directory.display()
            );
        }
        lost == 0
    }

    async fn sample_and_send(&self, sampler: Sampler, mut sender: Sender) {
        let last_sampled = Notify::new();
        let sampling = async {
            sampler.run().await;
            last_sampled.notify_one();
        };
        let sending = async {
            sender.run().await;
            last_sampled.notified().await;
            // Early, as a request that is cut off may arrive and yet be sent again.
            sender.drain(Instant::now() + STOP_PATIENCE / 3).await;
        };
        let patience = async {
            self.ending.cancelled().await;
            tokio::time::sleep(STOP_PATIENCE).await;
        };
        tokio::join!(sampling, async {
            tokio::select! {
                () = sending => {}
                () = patience => {}
            }
        });
    }

    fn settings(&self) -> Arc<PushSettings> {
        self.settings.borrow().clone()
    }

    fn publish(&self, buffer: &Buffer, change: impl FnOnce(&mut PushState)) {
        let limit_bytes = self.settings().buffer_bytes;
        self.registry.change_host(|host| {
            if let Some(state) = host.pushes.get_mut(&self.name) {
                let load = buffer.load();
                state.buffered = load.samples;
                state.buffered_bytes = load.bytes;
                state.limit_bytes = limit_bytes;
                change(state);
            }
        });
    }
}

fn implementation(protocol: PushProtocol) -> &'static dyn Protocol {
    match protocol {
        PushProtocol::RemoteWrite => &remote_write::RemoteWrite,
        PushProtocol::Otlp => &otlp::Otlp,
    }
}

/// A fault that lasts is logged now and then, and not each time.
#[derive(Default)]
struct RareWarning(Option<Instant>);

impl RareWarning {
    fn log(&mut self, push: &Push, text: &str) {
        if self.0.is_none_or(|last| last.elapsed() > WARNING_INTERVAL) {
            self.0 = Some(Instant::now());
            tracing::warn!(push = %push.name, "{text}");
        }
    }

    /// The fault has ended. Returns whether it had been logged.
    fn reset(&mut self) -> bool {
        self.0.take().is_some()
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(|error| error.try_into_panic()) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and this task with it.
        Err(Err(_)) => std::future::pending().await,
    }
}

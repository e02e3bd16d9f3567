//! Sends the snapshot to stores, by Prometheus remote write 1.0.
//!
//! Each push has a sampler, which puts requests into a buffer on disk, and a sender, which takes
//! them out. Neither waits for the other, and no source waits for either.

mod buffer;
mod sampler;
mod sender;
mod series;
mod store;
mod wire;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use buffer::Buffer;
use parking_lot::Mutex;
use sampler::Sampler;
use sender::Sender;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::config::{Config, PushSettings};
use crate::snapshot::{Board, PushState};

/// How long a stop waits for the stores. What they have not taken by then stays in the buffers.
const STOP_PATIENCE: Duration = Duration::from_secs(3);
const COMPLAINT_INTERVAL: Duration = Duration::from_mins(5);

/// Starts, changes and stops pushes to match the config.
pub struct Pushes {
    directory: PathBuf,
    instance: String,
    board: Arc<Board>,
    runtime: Handle,
    stopping: CancellationToken,
    tasks: Mutex<HashMap<String, Task>>,
}

struct Task {
    settings: watch::Sender<Arc<PushSettings>>,
    ending: CancellationToken,
    handle: JoinHandle<()>,
}

impl Pushes {
    pub fn start(config: &Config, port: u16, board: Arc<Board>, runtime: Handle) -> Self {
        let pushes = Self {
            directory: config.data_dir.join("push"),
            // As a scrape would name it.
            instance: format!("{}:{port}", rustix::system::uname().nodename().to_string_lossy()),
            board,
            runtime,
            stopping: CancellationToken::new(),
            tasks: Mutex::default(),
        };
        pushes.warn_of_orphans(config);
        pushes.apply(config);
        pushes
    }

    pub fn apply(&self, config: &Config) {
        let mut tasks = self.tasks.lock();
        if self.stopping.is_cancelled() {
            return;
        }
        tasks.retain(|name, task| {
            if !config.pushes.contains_key(name) {
                task.ending.cancel();
            }
            !task.handle.is_finished()
        });
        for (name, settings) in &config.pushes {
            match tasks.get(name).filter(|task| !task.ending.is_cancelled()) {
                Some(task) if **task.settings.borrow() == *settings => {}
                Some(task) => drop(task.settings.send_replace(settings.clone().into())),
                None => {
                    let task = self.spawn(settings, tasks.remove(name));
                    tasks.insert(name.clone(), task);
                }
            }
        }
    }

    fn spawn(&self, settings: &PushSettings, predecessor: Option<Task>) -> Task {
        let (name, directory) = (settings.name.clone(), self.directory_of(&settings.name));
        let (board, instance) = (self.board.clone(), self.instance.clone());
        let (stopping, ending) = (self.stopping.clone(), self.stopping.child_token());
        let (sender, settings) = watch::channel(Arc::new(settings.clone()));
        let push =
            Push { name, settings, board, filled: Notify::new(), ending: ending.clone(), stopping };
        let handle = self.runtime.spawn(async move {
            if let Some(task) = predecessor {
                // They share a buffer. A panic in it has been reported already.
                let _ = task.handle.await;
            }
            Arc::new(push).run(directory, instance).await;
        });
        Task { settings: sender, ending, handle }
    }

    /// Has each push take its last samples, and send what it can.
    pub async fn stop(&self) {
        self.stopping.cancel();
        let (tasks, deadline) =
            (std::mem::take(&mut *self.tasks.lock()), Instant::now() + STOP_PATIENCE);
        for task in tasks.into_values() {
            let _ = tokio::time::timeout_at(deadline, task.handle).await;
        }
    }

    fn directory_of(&self, name: &str) -> PathBuf {
        self.directory.join(hex::encode(&Sha256::digest(name)[..8]))
    }

    fn warn_of_orphans(&self, config: &Config) {
        let is_in_use = |path: &Path| config.pushes.keys().any(|it| self.directory_of(it) == path);
        let found = std::fs::read_dir(&self.directory).into_iter().flatten().flatten();
        for path in
            found.map(|it| it.path()).filter(|it| !is_in_use(it) && buffer::has_requests(it))
        {
            tracing::warn!(
                "{} holds samples for a push that is no longer in the config; to send them, give \
                 a push that one's `name` (by default its URL), or else remove the directory",
                path.display()
            );
        }
    }
}

/// What a sampler and its sender share.
struct Push {
    name: String,
    settings: watch::Receiver<Arc<PushSettings>>,
    board: Arc<Board>,
    /// Told when the buffer has gained a request.
    filled: Notify,
    /// The push is removed, or the daemon stops.
    ending: CancellationToken,
    /// The daemon stops.
    stopping: CancellationToken,
}

impl Push {
    async fn run(self: Arc<Self>, directory: PathBuf, instance: String) {
        let push = self.clone();
        let (buffer, sampler) = blocking(move || {
            let buffer = Arc::new(Buffer::open(directory));
            (buffer.clone(), Sampler::new(push, buffer, instance))
        })
        .await;
        self.board
            .change_host(|host| drop(host.pushes.insert(self.name.clone(), PushState::default())));
        self.publish(&buffer, |_| {});

        let mut sender = Sender::new(self.clone(), buffer);
        tokio::join!(sampler.run(), sender.run());
        if self.stopping.is_cancelled() {
            // Early, as a request that is cut off may arrive and yet be sent again.
            sender.drain(Instant::now() + STOP_PATIENCE / 3).await;
        }
        self.board.change_host(|host| drop(host.pushes.remove(&self.name)));
    }

    fn settings(&self) -> Arc<PushSettings> {
        self.settings.borrow().clone()
    }

    fn publish(&self, buffer: &Buffer, change: impl FnOnce(&mut PushState)) {
        let limit_bytes = self.settings().buffer_bytes;
        self.board.change_host(|host| {
            if let Some(state) = host.pushes.get_mut(&self.name) {
                let load = buffer.load();
                (state.buffered, state.buffered_bytes) = (load.samples, load.bytes);
                state.limit_bytes = limit_bytes;
                change(state);
            }
        });
    }
}

/// A fault that lasts is logged now and then, and not each time.
#[derive(Default)]
struct Complaint(Option<Instant>);

impl Complaint {
    fn make(&mut self, push: &Push, text: &str) {
        if self.0.is_none_or(|last| last.elapsed() > COMPLAINT_INTERVAL) {
            self.0 = Some(Instant::now());
            tracing::warn!(push = %push.name, "{text}");
        }
    }

    /// Returns whether one had been made.
    fn withdraw(&mut self) -> bool {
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

//! Starts, changes and ends pushes to match the config.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use tokio::sync::{Notify, watch};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::directories::Directories;
use super::{Push, blocking};
use crate::collect::Dispatcher;
use crate::config::PushSettings;
use crate::snapshot::Registry;

pub type Wanted = BTreeMap<String, PushSettings>;

pub struct PushSupervisor {
    directories: Directories,
    instance: String,
    registry: Arc<Registry>,
    dispatcher: Arc<Dispatcher>,
    stopping: CancellationToken,
    tasks: HashMap<String, Task>,
}

struct Task {
    settings: watch::Sender<Arc<PushSettings>>,
    ending: CancellationToken,
    handle: JoinHandle<bool>,
}

impl PushSupervisor {
    pub fn new(
        data_dir: &Path,
        port: u16,
        registry: Arc<Registry>,
        dispatcher: Arc<Dispatcher>,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            directories: Directories(data_dir.join("push")),
            // As a scrape would name it.
            instance: format!("{}:{port}", rustix::system::uname().nodename().to_string_lossy()),
            registry,
            dispatcher,
            stopping,
            tasks: HashMap::new(),
        }
    }

    /// Returns when the daemon stops, with whether every push kept its samples.
    pub async fn run(mut self, mut changes: watch::Receiver<Wanted>) -> bool {
        loop {
            let wanted = changes.borrow_and_update().clone();
            self.apply(wanted).await;
            if !matches!(self.stopping.run_until_cancelled(changes.changed()).await, Some(Ok(()))) {
                return end(self.tasks.into_values().collect()).await;
            }
        }
    }

    async fn apply(&mut self, wanted: Wanted) {
        // First, as a new push may take over a buffer.
        let removed = self.tasks.extract_if(|name, _| !wanted.contains_key(name));
        end(removed.map(|(_, task)| task).collect()).await;
        let (stay, start): (Vec<_>, _) =
            wanted.keys().cloned().partition(|name| self.tasks.contains_key(name));
        let directories = self.directories.clone();
        blocking(move || directories.hand_out(&stay, &start)).await;

        for (name, settings) in wanted {
            match self.tasks.get(&name) {
                Some(task) if **task.settings.borrow() == settings => {}
                Some(task) => drop(task.settings.send_replace(settings.into())),
                None => drop(self.tasks.insert(name, self.spawn(settings))),
            }
        }
    }

    fn spawn(&self, settings: PushSettings) -> Task {
        let name = settings.name.clone();
        let directory = self.directories.of(&name);
        let ending = self.stopping.child_token();
        let (sender, settings) = watch::channel(Arc::new(settings));
        let push = Push {
            name,
            settings,
            registry: self.registry.clone(),
            dispatcher: self.dispatcher.clone(),
            filled: Notify::new(),
            ending: ending.clone(),
            stopping: self.stopping.clone(),
        };
        let handle = tokio::spawn(Arc::new(push).run(directory, self.instance.clone()));
        Task { settings: sender, ending, handle }
    }
}

/// Returns whether they all kept their samples.
async fn end(tasks: Vec<Task>) -> bool {
    tasks.iter().for_each(|task| task.ending.cancel());
    let mut is_all_kept = true;
    for task in tasks {
        // A panic in it has been reported already.
        is_all_kept &= task.handle.await.unwrap_or(false);
    }
    is_all_kept
}

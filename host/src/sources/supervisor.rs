//! Starts, changes and stops sources to match a plan. Each runs in a task of its own.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::source::{Order, Source};
use super::{Plan, Services};
use crate::config::Config;
use crate::disk::data_dir::DataDir;
use crate::sandbox::{Ceiling, OffLimits, Tenant};
use crate::snapshot::Board;
use crate::text::untrusted;

pub struct Supervisor {
    services: Arc<Services>,
    data_dir: Arc<DataDir>,
    board: Arc<Board>,
    runtime: Handle,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    running: HashMap<String, Task>,
    /// Removed, but perhaps still saving their state.
    leaving: HashMap<String, JoinHandle<()>>,
    /// Each running source's flag for what it has yet to save. They outlast a stop.
    unsaved: BTreeMap<String, Arc<AtomicBool>>,
    is_stopping: bool,
}

struct Task {
    orders: watch::Sender<Order>,
    /// Its grants are changed from here, as the task may be in a long call.
    tenant: Arc<Tenant>,
    handle: JoinHandle<()>,
}

impl Supervisor {
    pub fn new(
        services: Services,
        data_dir: Arc<DataDir>,
        board: Arc<Board>,
        runtime: Handle,
    ) -> Self {
        Self { services: Arc::new(services), data_dir, board, runtime, tasks: Mutex::default() }
    }

    pub(super) fn set_needs_restart(&self, needs_restart: bool) {
        self.board.change_host(|host| host.needs_restart = needs_restart);
    }

    pub(super) fn set_config_error(&self, error: Option<String>) {
        self.board.change_host(|host| host.config_error = error);
    }

    pub(super) fn data_dir(&self) -> &DataDir {
        &self.data_dir
    }

    pub(super) fn protect(&self, config: &Config, secrets: OffLimits) {
        self.services.protect(config, secrets);
    }

    /// A source whose assignment is unchanged is not disturbed.
    pub(super) fn apply(&self, config: &Config, plan: Plan) {
        self.board.change_host(|host| host.labels = config.labels.clone());
        self.services.sandbox.set_memory_limit(config.plugin_memory);
        let Tasks { running, leaving, unsaved, is_stopping: false } = &mut *self.tasks.lock()
        else {
            return;
        };

        leaving.retain(|_, task| !task.is_finished());
        for (name, task) in running.extract_if(|name, _| !plan.0.contains_key(name)) {
            tracing::info!(source = %untrusted::name(&name), "removed");
            self.board.remove(&name);
            unsaved.remove(&name);
            task.tenant.set_ceiling(Ceiling::default());
            task.orders.send_replace(Order::Stop);
            leaving.insert(name, task.handle);
        }

        // All are on the board before any runs, or the first to report would make it ready.
        let mut added = Vec::new();
        for (name, assignment) in plan.0 {
            match running.get(&name) {
                None => {
                    let data_dir = self.data_dir.clone();
                    let source =
                        Source::new(self.services.clone(), data_dir, &self.board, assignment);
                    unsaved.insert(name.clone(), source.has_unsaved.clone());
                    added.push((name, source));
                }
                Some(Task { orders, tenant, .. }) => {
                    let (ceiling, order) = (assignment.ceiling(), Order::Run(assignment));
                    if *orders.borrow() != order {
                        tenant.set_ceiling(ceiling);
                        orders.send_replace(order);
                    }
                }
            }
        }
        for (name, source) in added {
            let (orders, received) = watch::channel(source.first_order());
            let (predecessor, tenant) = (leaving.remove(&name), source.tenant.clone());
            let handle = self.runtime.spawn(async move {
                if let Some(task) = predecessor {
                    // They share a state file. A panic in it has been reported already.
                    let _ = task.await;
                }
                source.run(received).await;
            });
            running.insert(name, Task { orders, tenant, handle });
        }
    }

    /// Has every source collect once more and commit its state.
    pub async fn stop(&self) {
        let handles: Vec<_> = {
            let Tasks { running, leaving, is_stopping, .. } = &mut *self.tasks.lock();
            *is_stopping = true;
            let stopping = running.drain().map(|(_, task)| {
                task.orders.send_replace(Order::Stop);
                task.handle
            });
            stopping.chain(leaving.drain().map(|(_, handle)| handle)).collect()
        };
        for handle in handles {
            // A panic in it has been reported already.
            let _ = handle.await;
        }
    }

    /// The sources that would lose something if the process ended now, in name order.
    pub fn unsaved_sources(&self) -> Vec<String> {
        let tasks = self.tasks.lock();
        let unsaved = tasks.unsaved.iter().filter(|(_, has_unsaved)| has_unsaved.load(SeqCst));
        unsaved.map(|(name, _)| untrusted::name(name)).collect()
    }
}

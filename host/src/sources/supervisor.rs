//! Starts, changes and stops sources to match a plan. Each runs in a task of its own.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::source::{Order, Source};
use super::{Plan, Services};
use crate::config::Config;
use crate::sandbox::{Ceiling, OffLimits, Tenant};
use crate::snapshot::Board;
use crate::text::untrusted;

pub struct Supervisor {
    services: Arc<Services>,
    board: Arc<Board>,
    runtime: Handle,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    running: HashMap<String, Task>,
    /// Removed, but perhaps still saving their state.
    leaving: HashMap<String, JoinHandle<()>>,
    is_stopping: bool,
}

struct Task {
    orders: watch::Sender<Order>,
    /// Its grants are changed from here, as the task may be in a long call.
    tenant: Arc<Tenant>,
    handle: JoinHandle<()>,
}

impl Supervisor {
    pub fn new(services: Services, board: Arc<Board>, runtime: Handle) -> Self {
        Self { services: Arc::new(services), board, runtime, tasks: Mutex::default() }
    }

    pub(super) fn set_needs_restart(&self, needs_restart: bool) {
        self.board.change_host(|host| host.needs_restart = needs_restart);
    }

    pub(super) fn set_config_error(&self, error: Option<String>) {
        self.board.change_host(|host| host.config_error = error);
    }

    pub(super) fn protect(&self, config: &Config, secrets: OffLimits) {
        self.services.protect(config, secrets);
    }

    /// A source whose assignment is unchanged is not disturbed.
    pub(super) fn apply(&self, config: &Config, plan: Plan) {
        self.board.change_host(|host| host.labels = config.labels.clone());
        let Tasks { running, leaving, is_stopping: false } = &mut *self.tasks.lock() else {
            return;
        };

        leaving.retain(|_, task| !task.is_finished());
        for (name, task) in running.extract_if(|name, _| !plan.0.contains_key(name)) {
            tracing::info!(source = %untrusted::name(&name), "removed");
            self.board.remove(&name);
            task.tenant.set_ceiling(Ceiling::default());
            task.orders.send_replace(Order::Stop);
            leaving.insert(name, task.handle);
        }

        // All are on the board before any runs, or the first to report would make it ready.
        let mut added = Vec::new();
        for (name, assignment) in plan.0 {
            match running.get(&name) {
                None => {
                    added.push((name, Source::new(self.services.clone(), &self.board, assignment)))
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
        let tasks = std::mem::replace(
            &mut *self.tasks.lock(),
            Tasks { is_stopping: true, ..Tasks::default() },
        );
        for task in tasks.running.values() {
            task.orders.send_replace(Order::Stop);
        }
        for task in
            tasks.running.into_values().map(|task| task.handle).chain(tasks.leaving.into_values())
        {
            let _ = task.await;
        }
    }
}

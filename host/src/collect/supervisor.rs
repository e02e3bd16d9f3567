//! Starts, changes and stops sources to match a plan. Each runs in a task of its own.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::dispatcher::Dispatcher;
use super::plan::Plan;
use super::plugin_host::PluginHost;
use super::source::{Order, Source};
use crate::model::text::untrusted;
use crate::sandbox::{CurrentGrants, SourceContext};
use crate::snapshot::Registry;
use crate::sys::allocator;
use crate::sys::disk::data_dir::DataDir;

pub struct Supervisor {
    host: Arc<dyn PluginHost>,
    data_dir: Arc<DataDir>,
    registry: Arc<Registry>,
    dispatcher: Arc<Dispatcher>,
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
    context: Arc<SourceContext>,
    handle: JoinHandle<()>,
}

impl Supervisor {
    pub fn new(
        host: Arc<dyn PluginHost>,
        data_dir: Arc<DataDir>,
        registry: Arc<Registry>,
        dispatcher: Arc<Dispatcher>,
        runtime: Handle,
    ) -> Self {
        Self { host, data_dir, registry, dispatcher, runtime, tasks: Mutex::default() }
    }

    /// A source whose assignment is unchanged is not disturbed.
    pub fn apply(&self, plan: Plan) {
        let Tasks { running, leaving, unsaved, is_stopping: false } = &mut *self.tasks.lock()
        else {
            return;
        };

        leaving.retain(|_, task| !task.is_finished());
        for (name, task) in running.extract_if(|name, _| !plan.0.contains_key(name)) {
            tracing::info!(source = %untrusted::name(&name), "removed");
            self.registry.remove(&name);
            self.dispatcher.remove(&name);
            allocator::note_load(self.registry.weight());
            unsaved.remove(&name);
            task.context.set_grants(CurrentGrants::default());
            task.orders.send_replace(Order::Stop);
            leaving.insert(name, task.handle);
        }

        // All are in the registry before any runs, or the first to report would make it ready.
        let mut added = Vec::new();
        for (name, assignment) in plan.0 {
            match running.get(&name) {
                None => {
                    let data_dir = self.data_dir.clone();
                    let source =
                        Source::new(self.host.clone(), data_dir, &self.registry, assignment);
                    self.dispatcher.add(&name, source.inbox.clone());
                    unsaved.insert(name.clone(), source.has_unsaved.clone());
                    added.push((name, source));
                }
                Some(Task { orders, context, .. }) => {
                    let grants = assignment.current_grants();
                    let order = Order::Run(assignment);
                    if *orders.borrow() != order {
                        context.set_grants(grants);
                        orders.send_replace(order);
                    }
                }
            }
        }
        for (name, source) in added {
            let (orders, received) = watch::channel(source.first_order());
            let predecessor = leaving.remove(&name);
            let context = source.context.clone();
            let handle = self.runtime.spawn(async move {
                if let Some(task) = predecessor {
                    // They share a state file. A panic in it has been reported already.
                    let _ = task.await;
                }
                source.run(received).await;
            });
            running.insert(name, Task { orders, context, handle });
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

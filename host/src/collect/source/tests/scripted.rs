//! Plugins that count their calls and events, and fail as a test tells them to.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::collect::plugin_host::{Code, Instance, Plugin, PluginHost, Returned, Started};
use crate::config::SourceSpec;
use crate::model::events::{Event, Verdict};
use crate::model::report::testing::{raw, records};
use crate::model::{Failure, Reason};
use crate::plugin::{LoadError, Origin};
use crate::sandbox::SourceContext;

/// How a version acts from now on, in the instances that it has too.
#[derive(Clone, Copy, Default)]
pub enum Behaviour {
    #[default]
    Works,
    /// It works, and each report takes this long.
    Takes(Duration),
    /// It works, and each report has a finished record too.
    Finishes,
    /// It works, and asks for its next tick on time.
    KeepsTicks,
    /// It works, and saves the same state as at its last call.
    Rests,
    FailsToLoad {
        is_permanent: bool,
    },
    FailsInit(Reason),
    FailsCall(Reason),
    /// Each instance traps at its second report.
    FailsSecondCall,
    RefusesEvents,
}

/// A call for a report.
pub struct Call {
    pub at: Instant,
    pub scheduled: bool,
}

#[derive(Clone, Default)]
pub struct ScriptedHost {
    behaviours: Arc<Mutex<HashMap<String, Behaviour>>>,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl ScriptedHost {
    pub fn set(&self, version: &str, behaviour: Behaviour) {
        self.behaviours.lock().insert(version.into(), behaviour);
    }

    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.calls.lock())
    }
}

#[derive(Clone)]
struct Script {
    version: String,
    host: ScriptedHost,
}

impl Script {
    fn behaviour(&self) -> Behaviour {
        self.host.behaviours.lock().get(&self.version).copied().unwrap_or_default()
    }
}

#[async_trait]
impl PluginHost for ScriptedHost {
    async fn load(&self, origin: &Origin, _: &SourceSpec) -> Result<Plugin, LoadError> {
        let script = Script { version: origin.to_string(), host: self.clone() };
        if let Behaviour::FailsToLoad { is_permanent } = script.behaviour() {
            return Err(LoadError { message: "cannot load".into(), is_permanent });
        }
        let sha256 = script.version.clone();
        Ok(Plugin {
            origin: origin.clone(),
            sha256,
            manifest: None,
            takes_events: true,
            code: Box::new(script),
        })
    }
}

#[async_trait]
impl Code for Script {
    async fn start(
        &self,
        context: &Arc<SourceContext>,
        _: &SourceSpec,
        state: Option<Bytes>,
    ) -> Result<Started, Failure> {
        if let Behaviour::FailsInit(reason) = self.behaviour() {
            return Err(Failure::new(reason, "init failed"));
        }
        let totals = state.map(|bytes| serde_json::from_slice(&bytes).unwrap()).unwrap_or_default();
        let context = context.clone();
        let counter = Counter { script: self.clone(), context, totals, own_calls: 0, poison: None };
        Ok((Box::new(counter), None))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Totals {
    calls: u32,
    /// The sum of the events' numbers.
    sum: f64,
}

struct Counter {
    script: Script,
    context: Arc<SourceContext>,
    totals: Totals,
    own_calls: u32,
    /// An event has made every later report of this instance fail.
    poison: Option<Reason>,
}

#[async_trait]
impl Instance for Counter {
    async fn get_metrics(&mut self, scheduled: bool) -> Returned {
        self.script.host.calls.lock().push(Call { at: Instant::now(), scheduled });
        let behaviour = self.script.behaviour();
        if let Behaviour::KeepsTicks = behaviour {
            self.context.keeps_next_tick.store(true, Relaxed);
        }
        let fault = match behaviour {
            Behaviour::FailsCall(reason) => Some(reason),
            Behaviour::FailsSecondCall if self.own_calls == 1 => Some(Reason::Trap),
            _ => self.poison,
        };
        if let Some(reason) = fault {
            return Err(Failure::new(reason, "the call failed"));
        }
        if let Behaviour::Takes(time) = behaviour {
            tokio::time::sleep(time).await;
        }
        self.own_calls += 1;
        self.totals.calls += u32::from(!matches!(behaviour, Behaviour::Rests));
        let Self { own_calls, totals: Totals { calls, sum }, .. } = self;
        let metrics = format!("gauge calls {calls}; gauge own_calls {own_calls}; gauge sum {sum}");
        let mut report = raw(&[("", &metrics), ("", "histogram wait 1 1")]);
        if let Behaviour::Finishes = behaviour {
            report.finished = records(&[("job=a", "gauge done 1")]);
        }
        Ok((report, Some(serde_json::to_vec(&self.totals).unwrap().into())))
    }

    async fn on_events(&mut self, batch: &[Event]) -> Result<Verdict, Failure> {
        if let Behaviour::RefusesEvents = self.script.behaviour() {
            return Ok(Verdict::Refused("not mine".into()));
        }
        for event in batch {
            self.totals.sum += event.fields[0].1;
            match &*event.kind {
                "trap" => return Err(Failure::new(Reason::Trap, "on-events trapped")),
                "later-trap" => self.poison = Some(Reason::Trap),
                "later-error" => self.poison = Some(Reason::Error),
                _ => {}
            }
        }
        Ok(Verdict::Taken)
    }

    async fn evicted(&mut self) -> Failure {
        std::future::pending().await
    }

    fn memory_bytes(&self) -> usize {
        0
    }
}

//! Runs sources one time, for `once` and `check`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;

use super::fairness;
use super::plan::{Assignment, Plan};
use super::plugin_host::PluginHost;
use super::progress::Progress;
use super::publisher::Publisher;
use super::version::Version;
use crate::config::grants::credentials::Credential;
use crate::model::events::{Event, Verdict};
use crate::model::{Failure, Reason};
use crate::sandbox::{Recorder, SourceContext};
use crate::snapshot::{Phase, Registry};

/// The recorder of each source that is recorded or replayed, by its name.
pub type Recorders = BTreeMap<String, Arc<Recorder>>;

#[derive(Clone)]
pub enum Goal {
    /// Call `init`, which is what validates a plugin's own config, and read its credentials.
    Start,
    Collect(Calls),
}

/// What is done to each source. The first call that fails is the last.
#[derive(Clone)]
pub struct Calls {
    pub count: u32,
    pub pause: Duration,
    /// They are given as one batch, before the first call.
    pub events: Option<Arc<[Event]>>,
}

impl Goal {
    fn has_events(&self) -> bool {
        matches!(self, Self::Collect(Calls { events: Some(_), .. }))
    }
}

/// Leaves each source's result in the registry.
pub async fn run(
    host: Arc<dyn PluginHost>,
    plan: Plan,
    goal: Goal,
    recorders: &Recorders,
    registry: &Arc<Registry>,
) {
    let mut tasks = JoinSet::new();
    for (name, assignment) in plan.0 {
        let context =
            SourceContext::new(&name, assignment.current_grants(), recorders.get(&name).cloned());
        let host = host.clone();
        let goal = goal.clone();
        let mut publisher = Publisher::new(registry, &assignment, context.journal.clone());
        tasks.spawn(async move {
            if !assignment.spec.enabled {
                publisher.run_nothing(&assignment, Phase::Disabled);
            } else if let Some(builtin) = assignment.idle_builtin.filter(|_| !goal.has_events()) {
                publisher.idle(&assignment, builtin);
            } else if let Err(failure) = fairness::run(
                &context,
                reach(host, context.clone(), &assignment, goal, &mut publisher),
            )
            .await
            {
                publisher.fail(failure);
            }
            if let (Some(recorder), Some(at)) =
                (&context.recorder, &mut publisher.state.collected_at)
            {
                *at = recorder.collected_at(*at);
            }
            publisher.publish();
        });
    }
    while tasks.join_next().await.is_some() {}
}

async fn reach(
    host: Arc<dyn PluginHost>,
    context: Arc<SourceContext>,
    assignment: &Assignment,
    goal: Goal,
    publisher: &mut Publisher,
) -> Result<(), Failure> {
    let origin = assignment.origin.as_ref().map_err(|why| Failure::new(Reason::Load, why))?;
    let plugin = host
        .load(origin, &assignment.spec)
        .await
        .map_err(|error| Failure::new(Reason::Load, error.message))?;
    let mut version = Version::new(context, plugin, assignment.spec.clone());
    publisher.accept(&version, assignment);
    match goal {
        Goal::Start => {
            let credentials =
                assignment.spec.grants.credentials.iter().try_for_each(Credential::check);
            credentials.map_err(|why| Failure::new(Reason::Init, why))?;
            version.try_init(&Progress::default()).await?;
            publisher.state.info.clone_from(&version.info);
            publisher.state.phase = Phase::Running;
        }
        Goal::Collect(calls) => make_calls(&mut version, &calls, publisher).await?,
    }
    Ok(())
}

async fn make_calls(
    version: &mut Version,
    calls: &Calls,
    publisher: &mut Publisher,
) -> Result<(), Failure> {
    let mut progress = Progress::default();
    if let Some(events) = &calls.events {
        version.init(&progress).await?;
        if let Verdict::Refused(why) = version.on_events(events).await? {
            return Err(Failure::new(Reason::Error, format!("the events were refused: {why}")));
        }
    }
    for number in 1..=calls.count {
        let outcome = version.collect(true, &mut progress).await;
        let is_last = number == calls.count || outcome.live.is_err();
        publisher.record(version, outcome);
        if is_last {
            break;
        }
        tokio::time::sleep(calls.pause).await;
    }
    Ok(())
}

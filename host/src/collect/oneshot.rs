//! Runs sources one time, for `once` and `check`.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::fairness;
use super::plan::{Assignment, Plan};
use super::plugin_host::PluginHost;
use super::progress::Progress;
use super::publisher::Publisher;
use super::version::Version;
use crate::config::grants::credentials::Credential;
use crate::model::{Failure, Reason};
use crate::sandbox::{Recorder, SourceContext};
use crate::snapshot::{Phase, Registry};

/// The recorder of each source that is recorded or replayed, by its name.
pub type Recorders = BTreeMap<String, Arc<Recorder>>;

#[derive(Clone, Copy)]
pub enum Goal {
    /// Call `init`, which is what validates a plugin's own config, and read its credentials.
    Start,
    Collect,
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
        let mut publisher = Publisher::new(registry, &assignment, context.journal.clone());
        tasks.spawn(async move {
            if !assignment.spec.enabled {
                publisher.run_nothing(&assignment, Phase::Disabled);
            } else if let Some(builtin) = assignment.idle_builtin {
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
    let mut progress = Progress::default();
    publisher.accept(&version, assignment);
    match goal {
        Goal::Start => {
            let credentials =
                assignment.spec.grants.credentials.iter().try_for_each(Credential::check);
            credentials.map_err(|why| Failure::new(Reason::Init, why))?;
            version.try_init(&progress).await?;
            publisher.state.info.clone_from(&version.info);
            publisher.state.phase = Phase::Running;
        }
        Goal::Collect => {
            let outcome = version.collect(true, &mut progress).await;
            publisher.record(&version, outcome);
        }
    }
    Ok(())
}

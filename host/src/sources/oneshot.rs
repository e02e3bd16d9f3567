//! Runs sources one time, for `once` and `check`.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::ledger::Ledger;
use super::plan::Assignment;
use super::progress::Progress;
use super::version::Version;
use super::{Plan, Services, fairness};
use crate::net::credentials::Credential;
use crate::sandbox::{Failure, Reason, Tape, Tenant};
use crate::snapshot::{Board, Phase};

/// For the sources that are recorded or replayed, by name.
pub type Tapes = BTreeMap<String, Arc<Tape>>;

#[derive(Clone, Copy)]
pub enum Goal {
    /// Call `init`, which is what validates a plugin's own config, and read its credentials.
    Start,
    Collect,
}

/// Leaves each source's result on the board.
pub async fn run(services: Services, plan: Plan, goal: Goal, tapes: &Tapes, board: &Arc<Board>) {
    let services = Arc::new(services);
    let mut tasks = JoinSet::new();
    for (name, assignment) in plan.0 {
        let tenant = Tenant::new(&name, assignment.ceiling(), tapes.get(&name).cloned());
        let services = services.clone();
        let mut ledger = Ledger::new(board, &assignment, tenant.journal.clone());
        tasks.spawn(async move {
            if !assignment.spec.enabled {
                ledger.idle(&assignment, Phase::Disabled);
            } else if let Err(failure) = fairness::run(
                &tenant,
                reach(services, tenant.clone(), &assignment, goal, &mut ledger),
            )
            .await
            {
                ledger.fail_to_start(&assignment, failure);
            }
            if let (Some(tape), Some(at)) = (&tenant.tape, &mut ledger.state.collected_at) {
                *at = tape.collected_at(*at);
            }
            ledger.publish();
        });
    }
    while tasks.join_next().await.is_some() {}
}

async fn reach(
    services: Arc<Services>,
    tenant: Arc<Tenant>,
    assignment: &Assignment,
    goal: Goal,
    ledger: &mut Ledger,
) -> Result<(), Failure> {
    let origin = assignment.origin.as_ref().map_err(|why| Failure::new(Reason::Load, why))?;
    let plugin = services
        .sandbox
        .load(origin, &assignment.spec)
        .await
        .map_err(|error| Failure::new(Reason::Load, error.message))?;
    let mut version = Version::new(services, tenant, plugin, assignment.spec.clone());
    let mut progress = Progress::default();
    match goal {
        Goal::Start => {
            let credentials =
                assignment.spec.grants.credentials.iter().try_for_each(Credential::check);
            credentials.map_err(|why| Failure::new(Reason::Init, why))?;
            version.try_init(&progress).await?;
            ledger.accept(&version);
            ledger.state.phase = Phase::Running;
        }
        Goal::Collect => {
            let outcome = version.collect(true, &mut progress).await;
            ledger.accept(&version);
            ledger.record(&version, outcome);
        }
    }
    Ok(())
}

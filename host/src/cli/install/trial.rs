//! Compiles and starts a plugin before it is installed, so that a broken one replaces nothing.

use std::sync::Arc;

use anyhow::bail;

use super::Release;
use super::change::Change;
use crate::cli::one_time::run_one_time;
use crate::collect::oneshot::{Goal, Recorders};
use crate::collect::{Assignment, Plan};
use crate::config::SourceSpec;
use crate::model::Reason;
use crate::plugin::Origin;

/// It runs with no grants, as `install` is often run by root, who can read more than the daemon.
pub fn start(change: &Change, release: &Release) -> anyhow::Result<()> {
    let spec = SourceSpec { grants: Arc::default(), enabled: true, ..change.spec.clone() };
    let origin = Origin::Fetched("it".into(), release.wasm.clone());
    let plan = Plan([(spec.name.clone(), Assignment::new(spec, origin))].into());
    let snapshot = run_one_time(&change.config, plan, Goal::Start, &Recorders::new())?;

    for state in snapshot.sources.iter().map(|source| &source.state) {
        // A variable that is not granted is simply absent, and leaves no refusal.
        let may_have_lacked_a_grant = !state.journal.refusals(&[state.spec.terms()]).is_empty()
            || !change.spec.grants.env.names.is_empty();
        if let Some(past) = state.recent_failures.first()
            && (past.failure.reason == Reason::Load || !may_have_lacked_a_grant)
        {
            bail!("{}", past.failure.message);
        }
    }
    Ok(())
}

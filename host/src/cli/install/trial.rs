//! Compiles and starts a plugin before it is installed, so that a broken one replaces nothing.

use std::sync::Arc;

use anyhow::bail;

use super::Release;
use super::change::Change;
use crate::cli::one_time::run_one_time;
use crate::collect::oneshot::{Goal, Recorders};
use crate::collect::{Assignment, Plan};
use crate::config::SourceSpec;
use crate::config::grants::Grants;
use crate::model::Reason;
use crate::plugin::Origin;

/// It can reach no file or address, as `install` is often run by root, who can read more than the
/// daemon. Returns a note if that leaves the trial without a verdict.
pub fn start(change: &Change, release: &Release) -> anyhow::Result<String> {
    let env = change.spec.grants.env.clone();
    let unset = env.names.iter().find(|name| std::env::var_os(name).is_none());
    let hint =
        unset.map(|name| format!(" (it may read ${name}, which is not set for this command)"));
    let grants = Arc::new(Grants { env, ..Grants::default() });
    let spec = SourceSpec { grants, enabled: true, ..change.spec.clone() };
    let origin = Origin::Fetched(release.wasm.clone());
    let plan = Plan([(spec.name.clone(), Assignment::new(spec, origin))].into());
    let snapshot = run_one_time(&change.config, plan, Goal::Start, &Recorders::new())?;

    let state = &snapshot.sources[0].state;
    let Some(failure) = state.recent_failures.first().map(|past| &past.failure) else {
        return Ok(String::new());
    };
    let why = &failure.message;
    if failure.reason == Reason::Load {
        bail!("{why}");
    }
    if state.journal.refusals(&[state.spec.terms()]).is_empty() {
        bail!("{why}{}", hint.unwrap_or_default());
    }
    Ok(format!("It does not start without its grants, so it is untested: {why}\n"))
}

//! Whose metric a name is: which names a plugin from a file may not use.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Phase, SourceState};
use crate::model::Rank;
use crate::model::builtins::{Builtin, names};
use crate::model::report::Family;

pub struct Claims<'a> {
    /// The built-in plugins that some source runs.
    builtins: Vec<&'a str>,
    /// The names of the sources that outrank dropped-in files, each with one source that has it.
    taken: HashMap<&'a str, &'a str>,
}

impl<'a> Claims<'a> {
    pub fn new(states: &'a [Arc<SourceState>]) -> Self {
        let enabled = states.iter().filter(|state| state.phase != Phase::Disabled);
        let builtins = enabled.filter(|state| state.is_builtin).map(|state| &*state.spec.plugin);
        let mut claims = Self { builtins: builtins.collect(), taken: HashMap::default() };
        let is_dropped_in = |state: &&Arc<SourceState>| state.rank() == Rank::DroppedIn;
        if states.iter().any(|state| is_dropped_in(&state)) {
            for state in states.iter().filter(|state| !is_dropped_in(state)) {
                let parts = state.live.iter().chain(&state.finished);
                let families = parts.flat_map(|part| &part.report.layout.families);
                let served = families.map(|family| &family.name);
                let names = served.chain(state.withdrawn_names.iter());
                claims.taken.extend(names.map(|name| (&**name, state.name())));
            }
        }
        claims
    }

    /// The error says why the source may not use the family's name, and what would allow it.
    pub fn check(&self, source: &SourceState, family: &Family) -> Result<(), String> {
        let rank = source.rank();
        if rank == Rank::Builtin {
            return Ok(());
        }
        let table = source.name();
        let builtin = family.names().find_map(|name| names::owner_of(&name));
        // An operator who turns a built-in off and configures a file in its place means just that.
        let is_chosen = rank == Rank::Configured && !source.is_builtin;
        if let Some(builtin) = builtin
            && (self.builtins.contains(&builtin)
                || (!is_chosen && Builtin::named(builtin).is_some_and(Builtin::runs_by_default)))
            && !source.spec.rules.include.matches(&family.name)
        {
            return Err(format!(
                "the name belongs to the built-in plugin {builtin}; rename it, or allow it with \
                 `include = [\"*\"]` under [sources.{table}]"
            ));
        }
        if rank == Rank::Configured {
            return Ok(());
        }
        match family.names().find_map(|name| self.taken.get(&*name)) {
            Some(owner) => Err(format!(
                "the source `{owner}` has that name, and this file has no table in the config; \
                 rename it, or allow it with the line `[sources.{table}]`"
            )),
            None => Ok(()),
        }
    }
}

//! What is saved: the readers' positions together with what they counted, so that a crash loses
//! both or neither.

use std::collections::BTreeMap;
use std::mem;

use gaugebox_sdk::state::State;
use serde::{Deserialize, Serialize};

use crate::glob::Glob;
use crate::metric::Metric;
use crate::reader::{LINGER_SECONDS, Reader};
use crate::survey::Survey;
use crate::tally::History;
use crate::totals::Totals;

#[derive(Default, Deserialize, Serialize)]
pub struct Saved {
    pub readers: Vec<Reader>,
    /// By the label `path`.
    pub totals: BTreeMap<String, Totals>,
    /// In the order of `config.metrics`.
    pub histories: Vec<History>,
    pub unseen: Unseen,
}

impl State for Saved {
    const VERSION: u32 = 1;
}

impl Saved {
    /// Keeps what still holds under a config that may have been edited.
    pub fn adapt(&mut self, globs: &[Glob], metrics: &[Metric]) {
        self.readers.retain(|reader| globs.iter().any(|glob| glob.matches(&reader.path)));
        self.unseen.adapt(globs);

        let mut histories: Vec<_> = self.histories.drain(..).map(Some).collect();
        let mut old_indexes = Vec::new();
        for Metric { definition, .. } in metrics {
            let is_same = |old: &History| old.definition == *definition;
            let index = histories.iter().position(|old| old.as_ref().is_some_and(is_same));
            let kept = index.and_then(|index| histories[index].take());
            self.histories.push(kept.unwrap_or_else(|| History::new(definition.clone())));
            old_indexes.push(index);
        }
        for Totals { series, .. } in self.totals.values_mut() {
            let mut take = |index: Option<usize>| Some(mem::take(series.get_mut(index?)?));
            *series = old_indexes.iter().map(|&index| take(index).unwrap_or_default()).collect();
        }
    }

    pub fn forget_what_is_gone(&mut self, now: f64) {
        self.readers.retain(|reader| {
            reader.lingers(now) || reader.current.is_some() || !reader.former.is_empty()
        });
        self.totals.retain(|_, totals| totals.ended_at.is_none_or(|at| now - at < LINGER_SECONDS));
    }
}

/// For each glob, the files and directories that could never be looked at, such as one whose
/// permissions were wrong. `config.from` applies to what turns up there; all else is new.
#[derive(Default, Deserialize, Serialize)]
pub struct Unseen(BTreeMap<String, Vec<String>>);

impl Unseen {
    fn adapt(&mut self, globs: &[Glob]) {
        let places = |glob: &Glob| self.0.get(&glob.text).cloned().unwrap_or(vec!["/".into()]);
        self.0 = globs.iter().map(|glob| (glob.text.clone(), places(glob))).collect();
    }

    pub fn covers(&self, globs: &[Glob], path: &str) -> bool {
        let mut matching = globs.iter().filter(|glob| glob.matches(path));
        matching.all(|glob| is_within(&self.0[&glob.text], path))
    }

    pub fn narrow(&mut self, survey: &Survey) {
        for places in self.0.values_mut().filter(|places| !places.is_empty()) {
            *places =
                survey.failed.keys().filter(|path| is_within(places, path)).cloned().collect();
        }
    }
}

fn is_within(places: &[String], path: &str) -> bool {
    places.iter().any(|place| place == path || (place.ends_with('/') && path.starts_with(place)))
}

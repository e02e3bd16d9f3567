//! What the operator adds to a source's reports, and takes away.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::labels::{Labels, check_label_name};
use crate::model::text::globs::Globs;
use crate::model::text::untrusted;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub labels: BTreeMap<String, String>,
    pub include: Globs,
    pub exclude: Globs,
    pub exclude_labels: BTreeMap<String, Globs>,
    pub max_series: usize,
    pub max_finished_series: usize,
}

impl Rules {
    /// They add nothing, and take nothing away.
    pub fn none() -> Self {
        Self { max_series: usize::MAX, max_finished_series: usize::MAX, ..Self::default() }
    }

    pub(super) fn keep_metric(&self, name: &str) -> bool {
        self.include.selects(name) && !self.exclude.matches(name)
    }

    /// A record's labels as served, or `None` if the record is filtered out.
    pub(super) fn served_labels(&self, own: &[(&str, &str)]) -> Result<Option<Labels>, String> {
        let mut own = own.to_vec();
        own.retain(|(_, value)| !value.is_empty());
        own.sort_unstable_by_key(|&(name, _)| name);
        for (index, &(name, _)) in own.iter().enumerate() {
            let is_repeated = index > 0 && own[index - 1].0 == name;
            let checked = if is_repeated {
                Err("is given twice; give it once")
            } else {
                check_label_name(name)
            };
            checked.map_err(|why| format!("the label name `{}` {why}", untrusted::name(name)))?;
        }
        if self.labels.is_empty() {
            return Ok(self.unless_excluded(own));
        }

        let mut renamed: Vec<(Cow<str>, &str)> = Vec::with_capacity(own.len());
        for &(original, value) in &own {
            let mut name = Cow::Borrowed(original);
            if self.labels.contains_key(original) {
                while self.labels.contains_key(&*name)
                    || own.binary_search_by_key(&&*name, |&(name, _)| name).is_ok()
                    || renamed.iter().any(|(taken, _)| *taken == name)
                {
                    name = format!("exported_{name}").into();
                }
            }
            renamed.push((name, value));
        }
        let added = self.labels.iter().map(|(name, value)| (&**name, &**value));
        let own = renamed.iter().map(|(name, value)| (&**name, *value));
        Ok(self.unless_excluded(own.chain(added).collect()))
    }

    fn unless_excluded(&self, mut pairs: Vec<(&str, &str)>) -> Option<Labels> {
        let is_excluded = |&(name, value): &(&str, &str)| {
            self.exclude_labels.get(name).is_some_and(|globs| globs.matches(value))
        };
        (!pairs.iter().any(is_excluded)).then(|| Labels::new(&mut pairs))
    }
}

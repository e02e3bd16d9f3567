//! A Prometheus selector, such as `name{label="a",other=~"b.*"}`.

mod parse;

use regex_lite::Regex;

use super::report::{Family, Labels, is_identifier};

/// The label that stands for a metric's name.
const NAME: &str = "__name__";

pub struct Selector {
    of_name: Vec<Condition>,
    of_labels: Vec<(String, Condition)>,
}

struct Condition {
    pattern: Pattern,
    is_negated: bool,
}

enum Pattern {
    Exactly(String),
    Regex(Regex),
}

impl Selector {
    /// Whether a text starts as a selector does, and so is not meant as words to search for.
    pub fn is_meant_by(text: &str) -> bool {
        let Some((name, matchers)) = text.split_once('{') else { return false };
        match name.trim_ascii() {
            "" => matchers.contains(['=', '~']),
            name => is_identifier(name, b':'),
        }
    }

    /// A histogram or a summary also goes by the names of its series, such as `_count`, unless its
    /// own name is excluded.
    pub fn selects_family(&self, family: &Family) -> bool {
        let mut exclusions = self.of_name.iter().filter(|condition| condition.is_negated);
        exclusions.all(|condition| condition.holds(&family.name))
            && family
                .names()
                .any(|name| self.of_name.iter().all(|condition| condition.holds(&name)))
    }

    /// An absent label counts as an empty one.
    pub fn selects_labels(&self, labels: &Labels) -> bool {
        let mut conditions = self.of_labels.iter();
        conditions.all(|(name, condition)| condition.holds(&labels.get(name).unwrap_or_default()))
    }
}

impl Condition {
    fn holds(&self, value: &str) -> bool {
        let matches = match &self.pattern {
            Pattern::Exactly(text) => text == value,
            Pattern::Regex(regex) => regex.is_match(value),
        };
        matches != self.is_negated
    }
}

#[cfg(test)]
mod tests;

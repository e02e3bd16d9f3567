//! What a search looks for.

use std::str::FromStr;

use crate::model::report::{Family, Labels};
use crate::model::selector::Selector;

pub enum Question {
    Words(Vec<Word>),
    Selector(Selector),
}

/// Both texts are in lower case.
pub struct Word {
    text: String,
    /// `mode="idle"`, if the word is `mode=idle`.
    as_label: Option<String>,
}

/// The part of a question that a metric's name has not settled.
pub enum OfLabels<'a> {
    Words(Vec<&'a Word>),
    Selector(&'a Selector),
}

impl FromStr for Question {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if Selector::is_meant_by(text) {
            return text.parse().map(Self::Selector);
        }
        let word = |text: &str| Word {
            text: text.into(),
            as_label: text.split_once('=').map(|(name, value)| format!("{name}=\"{value}\"")),
        };
        Ok(Self::Words(text.to_lowercase().split_whitespace().map(word).collect()))
    }
}

impl Question {
    /// Gives `None` if no sample of the family can match.
    pub fn left_for_labels(&self, source: &str, family: &Family) -> Option<OfLabels<'_>> {
        match self {
            Self::Words(words) => {
                let names = format!("{} {source}", family.name.to_lowercase());
                let unmet = words.iter().filter(|word| !names.contains(&word.text));
                Some(OfLabels::Words(unmet.collect()))
            }
            Self::Selector(selector) => {
                selector.selects_family(family).then_some(OfLabels::Selector(selector))
            }
        }
    }
}

impl OfLabels<'_> {
    pub fn selects(&self, labels: &Labels) -> bool {
        match self {
            Self::Words(words) if words.is_empty() => true,
            Self::Words(words) => {
                let labels = labels.as_text().to_lowercase();
                let occurs = |text: &String| labels.contains(text);
                words.iter().all(|word| occurs(&word.text) || word.as_label.iter().any(occurs))
            }
            Self::Selector(selector) => selector.selects_labels(labels),
        }
    }
}

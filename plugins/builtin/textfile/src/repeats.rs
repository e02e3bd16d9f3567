//! Finds a series that is given twice. The host would drop it too, but cannot name the files.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;

use exposition::{Family, Labels};
use gaugebox_sdk::Report;

/// This many bytes of a series are enough to find it by.
const LONGEST_EXAMPLE: usize = 200;

/// The file that first gave each series. Series are known by a hash, as a file's text is gone by
/// the time that the next is read.
#[derive(Default)]
pub struct Repeats<'a>(HashMap<u64, &'a str>);

/// The series that one file repeats from another.
struct Overlap {
    example: String,
    count: usize,
}

impl<'a> Repeats<'a> {
    /// Takes out of a file's families the series that were given before, with a warning.
    pub fn remove(&mut self, path: &'a str, families: &mut [Family], report: &mut Report) {
        let mut overlaps = BTreeMap::new();
        for Family { name, series, .. } in families {
            series.retain(|(labels, _)| {
                let hash = self.0.hasher().hash_one((&name, labels));
                match self.0.entry(hash) {
                    Entry::Vacant(unseen) => {
                        unseen.insert(path);
                        true
                    }
                    Entry::Occupied(first) => {
                        let new = || Overlap { example: spell(name, labels), count: 0 };
                        overlaps.entry(*first.get()).or_insert_with(new).count += 1;
                        false
                    }
                }
            });
        }
        for (first, Overlap { example, count }) in overlaps {
            let who = match first == path {
                true => format!("{path} repeats"),
                false => format!("{first} and {path} both give"),
            };
            let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            report.warn(format_args!(
                "{who} `{example}`{more}, and only the first is served; \
                 give each series once, or tell them apart with a label"
            ));
        }
    }
}

fn spell(name: &str, labels: &Labels) -> String {
    let pairs: Vec<_> = labels.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
    let mut text =
        if pairs.is_empty() { name.into() } else { format!("{name}{{{}}}", pairs.join(",")) };
    if text.len() > LONGEST_EXAMPLE {
        text.truncate(text.floor_char_boundary(LONGEST_EXAMPLE));
        text.push('…');
    }
    text
}

//! Finds a few of a layout's samples without looking at the others. Each list is made when a reader
//! first needs it, and lasts as long as the layout.

use std::hash::BuildHasher;
use std::sync::{Arc, OnceLock};

use foldhash::fast::RandomState;

use crate::model::report::Layout;

pub struct Index<'a> {
    layout: &'a Layout,
    lists: Arc<Lists>,
}

#[derive(Default)]
struct Lists {
    /// The families, in the order of their names.
    by_name: OnceLock<Vec<usize>>,
    /// The samples, in the order of their records.
    by_record: OnceLock<Vec<usize>>,
    /// The hash of each label of each record, with that record, in order.
    by_label: OnceLock<Vec<(u64, usize)>>,
    hasher: RandomState,
}

impl<'a> Index<'a> {
    pub fn of(layout: &'a Layout) -> Self {
        Self { layout, lists: layout.renderings.get() }
    }

    /// The families whose names start with `prefix`.
    pub fn families_from(&self, prefix: &str) -> &[usize] {
        let name = |family: &usize| &*self.layout.families[*family].name;
        let by_name = self.lists.by_name.get_or_init(|| {
            let mut families = Vec::from_iter(0..self.layout.families.len());
            families.sort_unstable_by_key(name);
            families
        });
        let rest = &by_name[by_name.partition_point(|family| name(family) < prefix)..];
        &rest[..rest.partition_point(|family| name(family).starts_with(prefix))]
    }

    /// All samples, record by record.
    pub fn samples_by_record(&self) -> &[usize] {
        self.lists.by_record.get_or_init(|| {
            let mut samples = Vec::from_iter(0..self.layout.samples.len());
            samples.sort_by_key(|&sample| self.layout.samples[sample].record);
            samples
        })
    }

    pub fn samples_of(&self, record: usize) -> &[usize] {
        run_of(self.samples_by_record(), record, |&sample| self.layout.samples[sample].record)
    }

    /// The records that have this label, and by chance perhaps another.
    pub fn records_with(&self, name: &str, value: &str) -> impl ExactSizeIterator<Item = usize> {
        let hash = |label: (&str, &str)| self.lists.hasher.hash_one(label);
        let by_label = self.lists.by_label.get_or_init(|| {
            let mut entries = Vec::new();
            for (record, labels) in self.layout.records.iter().enumerate() {
                entries.extend(labels.iter().map(|(name, value)| (hash((name, &value)), record)));
            }
            entries.sort_unstable();
            entries.shrink_to_fit();
            entries
        });
        run_of(by_label, hash((name, value)), |entry| entry.0).iter().map(|entry| entry.1)
    }
}

/// The items that have this key, in a list that is sorted by it.
fn run_of<T, K: Ord>(sorted: &[T], wanted: K, key: impl Fn(&T) -> K) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| key(item) < wanted)..];
    &rest[..rest.partition_point(|item| key(item) == wanted)]
}

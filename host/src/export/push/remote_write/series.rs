//! A snapshot as a store sees it: series, each with its sorted labels and a value.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::wire;
use crate::export::push::identity::{record_labels, served};
use crate::export::push::protocol::{STALE, SeriesList, pushed_value};
use crate::model::report::Value;
use crate::model::text::number::number_text;
use crate::snapshot::Snapshot;

// In a list, each series is its length as a little-endian `u32`, and its labels as a request has
// them.

fn each_series(list: &SeriesList) -> impl Iterator<Item = &[u8]> {
    let mut rest = &*list.0;
    std::iter::from_fn(move || {
        let (length, after) = rest.split_first_chunk()?;
        let labels;
        (labels, rest) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some(labels)
    })
}

fn add_series(list: &mut Vec<u8>, labels: &[(&str, &str)]) {
    let start = list.len();
    list.extend([0; 4]);
    for (name, value) in labels {
        wire::write_label(list, name, value);
    }
    let (length, labels) = list[start..].split_at_mut(4);
    length.copy_from_slice(&(labels.len() as u32).to_le_bytes());
}

/// Every series, at one moment.
#[derive(Default)]
pub struct Samples {
    listing: Arc<Listing>,
    values: Vec<f64>,
}

/// The series of one arrangement.
#[derive(Default)]
struct Listing {
    series: SeriesList,
    /// The positions of those that repeat an earlier one. Adding `job` and `instance` can make two
    /// series one, and Prometheus would refuse the whole request for that.
    repeats: HashSet<usize>,
}

/// An arrangement keeps a listing for each `instance`.
#[derive(Default)]
struct Listings(Mutex<HashMap<String, Arc<Listing>>>);

impl Samples {
    pub fn new(snapshot: &Snapshot, instance: &str) -> Self {
        let listings = snapshot.arrangement.renderings.get::<Listings>();
        let list = || Arc::new(Listing::new(snapshot, instance));
        let listing = listings.0.lock().entry(instance.into()).or_insert_with(list).clone();
        let mut values = Vec::new();
        for (_, value) in snapshot.views.iter().flat_map(served) {
            value.for_each_series(|_, _, value| values.push(pushed_value(value, false)));
        }
        Self { listing, values }
    }

    pub fn series(&self) -> &SeriesList {
        &self.listing.series
    }

    pub fn live(&self) -> impl Iterator<Item = (&[u8], f64)> {
        let Listing { series, repeats } = &*self.listing;
        let all = each_series(series).zip(self.values.iter().copied()).enumerate();
        all.filter(|(position, _)| !repeats.contains(position)).map(|(_, sample)| sample)
    }

    /// A marker for each of the `earlier` series that it lacks.
    pub fn stale_markers<'a>(&self, earlier: &'a SeriesList) -> Vec<(&'a [u8], f64)> {
        if earlier == self.series() {
            return Vec::new();
        }
        let mut seen: HashSet<_> = each_series(self.series()).collect();
        let ended = each_series(earlier).filter(|&labels| seen.insert(labels));
        ended.map(|labels| (labels, STALE)).collect()
    }
}

impl Listing {
    fn new(snapshot: &Snapshot, instance: &str) -> Self {
        let mut list = Vec::new();
        for view in &snapshot.views {
            let records = record_labels(snapshot, view, instance);
            for (sample, value) in served(view) {
                let name = &view.layout().families[sample.family].name;
                label_each(name, &records[sample.record], value, |labels, _| {
                    add_series(&mut list, labels);
                });
            }
        }
        list.shrink_to_fit();
        let series = SeriesList(list.into());
        let mut seen = HashSet::default();
        let repeats = each_series(&series).enumerate().filter(|&(_, labels)| !seen.insert(labels));
        let repeats = repeats.map(|(position, _)| position).collect();
        drop(seen);
        Self { series, repeats }
    }
}

/// Gives the sorted labels and the value of each series that one metric of a record makes.
pub fn label_each(
    name: &str,
    record: &[(impl AsRef<str>, impl AsRef<str>)],
    value: &Value,
    mut visit: impl FnMut(&[(&str, &str)], f64),
) {
    value.for_each_series(|suffix, point, value| {
        let name = [name, suffix].concat();
        let point = point.map(|(label, number)| (label, number_text(number)));
        let mut labels = vec![("__name__", &*name)];
        labels.extend(record.iter().map(|(name, value)| (name.as_ref(), value.as_ref())));
        labels.extend(point.iter().map(|(label, number)| (*label, &**number)));
        labels.sort_unstable_by_key(|&(name, _)| name);
        visit(&labels, value);
    });
}

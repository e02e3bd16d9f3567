//! A snapshot as a store sees it: series, each with its sorted labels and a value.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::wire;
use crate::export::push::protocol::SeriesList;
use crate::model::report::{Labels, Sample, Value};
use crate::model::text::number::number_text;
use crate::snapshot::{Snapshot, View};

const JOB: &str = "gaugebox";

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

type Pairs<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

impl Samples {
    pub fn new(snapshot: &Snapshot, instance: &str) -> Self {
        let listings = snapshot.arrangement.renderings.get::<Listings>();
        let list = || Arc::new(Listing::new(snapshot, instance));
        let listing = listings.0.lock().entry(instance.into()).or_insert_with(list).clone();
        let mut values = Vec::new();
        for (_, value) in snapshot.views.iter().flat_map(served) {
            // A plugin's NaN may have any bits, even those of the stale marker.
            value.for_each_series(|_, _, value| {
                values.push(if value.is_nan() { f64::NAN } else { value })
            });
        }
        Self { listing, values }
    }

    pub fn series(&self) -> &SeriesList {
        &self.listing.series
    }

    /// Its samples, and a stale marker for each of the `earlier` series that it lacks.
    pub fn with_stale_markers<'a>(
        &'a self,
        earlier: &'a SeriesList,
    ) -> impl Iterator<Item = (&'a [u8], f64)> {
        let Listing { series, repeats } = &*self.listing;
        let mut ended = Vec::new();
        if earlier != series {
            let mut seen: HashSet<_> = each_series(series).collect();
            ended.extend(each_series(earlier).filter(|&labels| seen.insert(labels)));
        }
        let own = each_series(series).zip(self.values.iter().copied()).enumerate();
        let own = own.filter(|(position, _)| !repeats.contains(position)).map(|(_, sample)| sample);
        own.chain(ended.into_iter().map(|labels| (labels, wire::STALE)))
    }
}

impl Listing {
    fn new(snapshot: &Snapshot, instance: &str) -> Self {
        let mut list = Vec::new();
        for view in &snapshot.views {
            let source = view.source.map(|source| &snapshot.sources[source].state);
            let is_operators =
                |name: &str| source.is_none_or(|state| state.spec.rules.labels.contains_key(name));
            let records = view.layout().records.iter();
            let records: Vec<_> =
                records.map(|labels| identified(labels, instance, is_operators)).collect();
            add_view(&mut list, view, &records);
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

fn served(view: &View) -> impl Iterator<Item = (&Sample, &Value)> {
    let samples = view.layout().samples.iter().zip(&view.part.report.values).enumerate();
    samples.filter(|&(index, _)| view.serves(index)).map(|(_, sample)| sample)
}

fn add_view(list: &mut Vec<u8>, view: &View, records: &[Pairs]) {
    for (sample, value) in served(view) {
        value.for_each_series(|suffix, point, _| {
            let name = [&view.layout().families[sample.family].name, suffix].concat();
            let point = point.map(|(label, number)| (label, number_text(number)));
            let mut labels = vec![("__name__", &*name)];
            labels.extend(records[sample.record].iter().map(|(name, value)| (&**name, &**value)));
            labels.extend(point.iter().map(|(label, number)| (*label, &**number)));
            labels.sort_unstable_by_key(|&(name, _)| name);
            add_series(list, &labels);
        });
    }
}

/// Adds `job` and `instance`, unless the operator has set them. A plugin's own are renamed, as in a
/// scrape, or one plugin's series from all machines would be one series.
fn identified<'a>(
    labels: &'a Labels,
    instance: &'a str,
    is_operators: impl Fn(&str) -> bool,
) -> Pairs<'a> {
    let mut pairs: Pairs = labels.iter().map(|(name, value)| (name.into(), value)).collect();
    for (name, value) in [("job", JOB), ("instance", instance)] {
        if let Some(index) = pairs.iter().position(|(label, _)| label == name) {
            if is_operators(name) {
                continue;
            }
            let mut renamed = name.to_owned();
            while pairs.iter().any(|(label, _)| *label == renamed) {
                renamed.insert_str(0, "exported_");
            }
            pairs[index].0 = renamed.into();
        }
        pairs.push((name.into(), value.into()));
    }
    pairs
}

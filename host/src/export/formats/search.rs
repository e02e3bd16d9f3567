//! The first few metrics that match some words or a selector, so that nobody need fetch them all.

mod question;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

pub use question::Question;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::json::Metric;
use super::timestamp;
use crate::model::report::Value;
use crate::snapshot::{Snapshot, View};

pub const MAX_MATCHES: usize = 10_000;
/// A regular expression can take very long over many labels, and other searches wait meanwhile.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Found {
    /// How many match, given or not. A histogram or a summary is one.
    pub total: usize,
    pub matches: Vec<Match>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Match {
    /// Null for the host's own metrics.
    pub source: Option<String>,
    pub name: String,
    pub help: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub finished: bool,
    #[schema(format = DateTime)]
    pub collected_at: Option<String>,
    pub metric: Metric,
}

/// The largest comes first. A histogram or a summary goes by its count. Under `rate`, what has none
/// follows in the order of its values.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Value,
    Rate,
}

/// Without `sort`, and among equals, the matches are in the order of their names.
pub fn find(
    snapshot: &Snapshot,
    question: &Question,
    sort: Option<Sort>,
    limit: usize,
) -> Result<Found, String> {
    let deadline = Instant::now() + PATIENCE;
    let mut members = snapshot.arrangement.groups.concat();
    members.sort_by_key(|&member| &snapshot.family(member).name);

    let mut best = Best { candidates: Vec::new(), limit, seen: 0 };
    let check_time = || {
        let why = "the search takes too long; name a metric, or use a simpler regular expression";
        if Instant::now() < deadline { Ok(()) } else { Err(why) }
    };
    for member in members {
        let view = &snapshot.views[member.view];
        let family = snapshot.family(member);
        let source = view.source.map_or("", |source| snapshot.sources[source].state.name());
        check_time()?;
        let Some(of_labels) = question.left_for_labels(source, family) else { continue };
        for sample in family.samples.clone().filter(|&sample| view.serves(sample)) {
            check_time()?;
            if of_labels.selects(view.layout().labels_of(sample)) {
                best.add(Candidate::new(snapshot, view, sample, sort));
            }
        }
    }
    best.cut();
    let matches = best.candidates.iter().map(|found| found.describe(snapshot)).collect();
    Ok(Found { total: best.seen, matches })
}

/// Keeps few more candidates than will be given, however many match.
struct Best<'a> {
    candidates: Vec<Candidate<'a>>,
    limit: usize,
    seen: usize,
}

impl<'a> Best<'a> {
    fn add(&mut self, candidate: Candidate<'a>) {
        self.seen += 1;
        self.candidates.push(candidate);
        if self.candidates.len() > 2 * self.limit {
            self.cut();
        }
    }

    fn cut(&mut self) {
        let by_weight = |one: &Candidate, other: &Candidate| other.weight.partial_cmp(&one.weight);
        self.candidates.sort_by(|one, other| by_weight(one, other).unwrap_or(Ordering::Equal));
        self.candidates.truncate(self.limit);
    }
}

struct Candidate<'a> {
    view: &'a View,
    sample: usize,
    /// Its rate and its value, as far as the order goes by them. Neither is NaN.
    weight: [Option<f64>; 2],
}

impl<'a> Candidate<'a> {
    fn new(snapshot: &Snapshot, view: &'a View, sample: usize, sort: Option<Sort>) -> Self {
        let value = match &view.part.report.values[sample] {
            Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => *value,
            Value::Histogram(spread) | Value::Summary(spread) => spread.count,
        };
        let value = Some(value).filter(|value| !value.is_nan());
        let weight = match sort {
            None => [None, None],
            Some(Sort::Value) => [None, value],
            Some(Sort::Rate) => [snapshot.rate(view, sample), value],
        };
        Self { view, sample, weight }
    }

    fn describe(&self, snapshot: &Snapshot) -> Match {
        let Self { view, sample, .. } = *self;
        let family = view.layout().family_of(sample);
        let source = view.source.map(|source| &*snapshot.sources[source].state);
        let labels = view.layout().labels_of(sample).iter();
        Match {
            source: source.map(|state| state.name().into()),
            name: family.name.clone(),
            help: family.help.as_deref().map(String::from),
            labels: labels.map(|(name, value)| (name.into(), value.into())).collect(),
            finished: view.finished,
            collected_at: source.and_then(|state| state.collected_at).map(timestamp),
            metric: Metric::new(&view.part.report.values[sample], snapshot.rate(view, sample)),
        }
    }
}

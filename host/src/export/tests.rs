//! Whatever is kept from one report for the next must change nothing that is served.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use fastrand::Rng;

use super::formats::{Format, json, search};
use super::http::gzip::Encoding;
use super::http::sections;
use super::push::protocol::{Protocol, Round, SeriesList};
use super::push::remote_write::RemoteWrite;
use crate::model::Rank;
use crate::model::report::testing::{records, rules};
use crate::model::report::{RawReport, Report, Validator};
use crate::model::text::globs::Globs;
use crate::snapshot::testing::{merged, source};
use crate::snapshot::{Filter, Part, Phase, Registration, Registry, Snapshot, SourceState};

/// Few enough that they clash, within a report and between sources. One is illegal.
const NAMES: [&str; 7] = ["jobs", "jobs_total", "wait", "wait_count", "depth", "9lives", "up"];
const LABELS: [&str; 7] = ["", "a=1", "a=2", "a=1 b=\"", "b=2 a=2", "le=1", "job=x"];
const KINDS: [&str; 5] = ["gauge", "counter", "histogram", "summary", "counter"];

/// What a plugin measures, all but the numbers.
struct Series {
    labels: String,
    kind: &'static str,
    name: String,
    bound: u8,
}

impl Series {
    fn random(random: &mut Rng) -> Self {
        Self {
            labels: random.choice(LABELS).unwrap().into(),
            kind: random.choice(KINDS).unwrap(),
            name: random.choice(NAMES).unwrap().into(),
            bound: 1,
        }
    }

    /// Now and then the number is one that its kind may not have.
    fn measure(&self, random: &mut Rng) -> (String, String) {
        let Self { labels, kind, name, bound } = self;
        let number = if random.u8(..100) == 0 { -1.0 } else { f64::from(random.u16(..)) / 4.0 };
        (labels.clone(), format!("{kind} {name} {number} 7 0.{bound} {number}"))
    }
}

/// A source, with all that a validator that has never seen it needs to give its reports.
struct Plugin {
    series: Vec<Series>,
    help: Vec<(String, String)>,
    live: Vec<(String, String)>,
    finished: Vec<Vec<(String, String)>>,
    validator: Validator,
    state: SourceState,
    registration: Registration,
}

impl Plugin {
    fn new(name: &str, rank: Rank, registry: &Arc<Registry>, random: &mut Rng) -> Self {
        // With these it is large enough for a section of its own.
        let own = (0..random.choice([0, 110]).unwrap()).map(|index| Series {
            labels: format!("a={}", index / 2),
            kind: "gauge",
            name: format!("{name}_{}", index % 2),
            bound: 1,
        });
        let state = SourceState { live: None, ..source(name, rank, RawReport::default()) };
        Self {
            series: own.collect(),
            help: Vec::new(),
            live: Vec::new(),
            finished: Vec::new(),
            validator: Validator::with_rules(rules()),
            registration: registry.add(state.clone()),
            state,
        }
    }

    fn report(&mut self, random: &mut Rng) {
        let mut raw = RawReport::default();
        let last = self.series.len().saturating_sub(random.usize(1..5));
        match (random.u8(..20), self.series.get_mut(last)) {
            (0..3, _) => self.series.push(Series::random(random)),
            (3, Some(_)) => drop(self.series.remove(last)),
            (4, Some(series)) => series.kind = random.choice(KINDS).unwrap(),
            (5, Some(series)) => series.bound = random.u8(1..4),
            (6, Some(series)) => raw.help.push((series.name.clone(), random.u8(..2).to_string())),
            (7, Some(series)) => {
                let ended = [
                    Series { kind: "gauge", ..Series::random(random) },
                    Series { labels: "a=ended".into(), name: series.name.clone(), ..*series },
                ];
                let ended: Vec<_> = ended.iter().map(|series| series.measure(random)).collect();
                self.state.finished.insert(0, Part::new(afresh(&ended, &[]).0));
                self.finished.insert(0, ended);
            }
            (8, _) => drop((self.finished.pop(), self.state.finished.pop())),
            (9, _) => {
                self.state.live = None;
                self.state.phase = Phase::Failed("it trapped".into());
                return self.registration.publish(self.state.clone());
            }
            _ => {}
        }
        self.help.extend(raw.help.iter().cloned());
        self.live = self.series.iter().map(|series| series.measure(random)).collect();
        let validated = self.validator.validate(RawReport { live: records(&self.live), ..raw });
        self.state.live = Some(Part::new(validated.live.unwrap()));
        self.state.warnings = validated.warnings;
        self.state.phase = Phase::Running;
        self.registration.publish(self.state.clone());
    }

    fn state_afresh(&self) -> SourceState {
        let mut state = self.state.clone();
        state.finished =
            self.finished.iter().map(|ended| Part::new(afresh(ended, &[]).0)).collect();
        if state.live.is_some() {
            let (report, warnings) = afresh(&self.live, &self.help);
            (state.live, state.warnings) = (Some(Part::new(report)), warnings);
        }
        state
    }
}

fn afresh(measured: &[(String, String)], help: &[(String, String)]) -> (Report, Vec<String>) {
    let raw = RawReport { live: records(measured), help: help.into(), ..RawReport::default() };
    let validated = Validator::with_rules(rules()).validate(raw);
    (validated.live.unwrap(), validated.warnings)
}

fn random_filter(random: &mut Rng) -> Filter {
    let mut some = |all: &[&str]| -> Vec<String> {
        all.iter().filter(|_| random.u8(..4) == 0).map(|&text| text.into()).collect()
    };
    let labels = [("a".to_owned(), some(&["1", "2", "", "1"])), ("b".into(), some(&["\"", "2"]))];
    Filter {
        sources: some(&["one", "two"]),
        metrics: Globs::new(some(&["jobs", "j*", "*t", "{one,two}_0", "gaugebox_source_u?"]))
            .unwrap(),
        labels: BTreeMap::from_iter(labels.into_iter().filter(|(_, values)| !values.is_empty())),
    }
}

/// What a filter means, with no index.
fn select_by_looking_at_all(snapshot: &Snapshot, filter: &Filter) -> Vec<Vec<usize>> {
    let selections = snapshot.views.iter().map(|view| {
        let is_wanted = |&sample: &usize| {
            let label = |name| view.layout().labels_of(sample).get(name).unwrap_or_default();
            let source = view.source.map(|index| snapshot.sources[index].state.name());
            filter.wants_source(source.unwrap_or(&label("source")))
                && filter.metrics.selects(&view.layout().family_of(sample).name)
                && filter.labels.iter().all(|(name, values)| values.contains(&label(name).into()))
        };
        (0..view.layout().samples.len()).filter(is_wanted).collect()
    });
    selections.collect()
}

/// The bodies of a round's requests, and its series.
fn push(snapshot: &Snapshot, earlier: &SeriesList) -> (Vec<u8>, SeriesList) {
    let round = Round { snapshot: Some(snapshot), earlier, instance: "here", milliseconds: 1 };
    let mut bodies = Vec::new();
    let series = RemoteWrite.encode(&round, &mut |request| bodies.extend(request.body));
    (bodies, series)
}

fn text(bytes: impl Into<Vec<u8>>) -> String {
    String::from_utf8(bytes.into()).unwrap()
}

#[track_caller]
fn assert_reads_alike(kept: &Snapshot, fresh: &Snapshot, filter: &Filter, case: &str) {
    let everything = Filter { metrics: Globs::new(vec!["*".into()]).unwrap(), ..Filter::default() };
    // A filter that takes everything goes by no template.
    let expected = text(Format::Text.render(fresh, &everything));
    assert_eq!(text(sections::render(kept, Encoding::Identity)), expected, "{case}");
    let mut unzipped = String::new();
    let zipped = sections::render(kept, Encoding::Gzip);
    flate2::read::GzDecoder::new(&*zipped).read_to_string(&mut unzipped).unwrap();
    assert_eq!(unzipped, expected, "{case}");

    let whole_json = text(Format::Json.render(kept, &Filter::default()));
    assert_eq!(whole_json, text(Format::Json.render(fresh, &everything)), "{case}");
    for format in [Format::Text, Format::Json] {
        assert_eq!(text(format.render(kept, filter)), text(format.render(fresh, filter)), "{case}");
    }
    let selections: Vec<_> = kept.views.iter().map(|view| filter.select(kept, view)).collect();
    assert_eq!(selections, select_by_looking_at_all(kept, filter), "{case}");
    let question = "a=".parse().unwrap();
    let found = |snapshot| search::find(snapshot, &question, None, 50).unwrap();
    let found = |snapshot| text(json::to_bytes(&found(snapshot)));
    assert_eq!(found(kept), found(fresh), "{case}");
}

#[test]
fn a_report_that_reuses_a_layout_is_served_as_one_built_afresh() {
    const STEPS: usize = 150;
    for seed in 0..3 {
        let random = &mut Rng::with_seed(seed);
        let registry = Arc::new(Registry::default());
        let mut plugins =
            [("one", Rank::Configured), ("three", Rank::DroppedIn), ("two", Rank::Configured)]
                .map(|(name, rank)| Plugin::new(name, rank, &registry, random));
        let mut last = registry.snapshot();
        let mut earlier = SeriesList::default();
        let mut reused = 0;
        for step in 0..STEPS {
            let case = format!("seed {seed}, step {step}");
            plugins[random.usize(..3)].report(random);
            let kept = registry.snapshot();
            let fresh = merged(plugins.iter().map(Plugin::state_afresh));
            assert_reads_alike(&kept, &fresh, &random_filter(random), &case);
            let pushed = push(&kept, &earlier);
            assert!(pushed == push(&fresh, &earlier), "{case}");

            earlier = pushed.1;
            reused += usize::from(Arc::ptr_eq(&kept.arrangement, &last.arrangement));
            last = kept;
        }
        assert!((STEPS / 4..STEPS * 3 / 4).contains(&reused), "seed {seed} reused {reused}");
    }
}

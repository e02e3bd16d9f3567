//! The host's own metrics.

use std::collections::BTreeMap;
use std::time::UNIX_EPOCH;

use super::{Phase, Source};
use crate::report::Value::{self, Counter, Gauge};
use crate::report::{Family, Labels, Report, Sample};
use crate::sandbox::Reason;

#[derive(Clone, Default)]
pub struct HostState {
    pub labels: BTreeMap<String, String>,
    /// Why the config on disk is not the one in use.
    pub config_error: Option<String>,
}

type Measure = fn(&Source) -> Option<Value>;

#[rustfmt::skip]
const PER_SOURCE: [(&str, &str, Measure); 12] = [
    ("gaugebox_source_up", "1 if the source's last collection succeeded.",
        |it| Some(Gauge((it.state.phase == Phase::Running).into()))),
    ("gaugebox_source_collections_total", "Collections tried.",
        |it| Some(Counter(it.state.cost.collections as f64))),
    ("gaugebox_source_missed_ticks_total", "Scheduled collections skipped because one was still under way.",
        |it| Some(Counter(it.state.cost.missed_ticks as f64))),
    ("gaugebox_source_warnings", "Warnings on the current report.",
        |it| Some(Gauge(it.warnings.len() as f64))),
    ("gaugebox_source_duration_seconds", "How long the last collection took.",
        |it| Some(Gauge(it.state.cost.duration?.as_secs_f64()))),
    ("gaugebox_source_cpu_seconds_total", "CPU time spent in the plugin, and in the host on its behalf.",
        |it| Some(Counter(it.state.journal.cpu_seconds()))),
    ("gaugebox_source_memory_bytes", "Size of the plugin's memories and tables.",
        |it| Some(Gauge(it.state.cost.memory_bytes as f64))),
    ("gaugebox_source_series", "Live series served.",
        |it| Some(Gauge(it.series as f64))),
    ("gaugebox_source_last_success_timestamp_seconds", "Unix time of the last report.",
        |it| Some(Gauge(it.state.collected_at?.duration_since(UNIX_EPOCH).ok()?.as_secs_f64()))),
    ("gaugebox_source_events_total", "Events that the plugin took.",
        |it| Some(Counter(it.state.event_counts()?.taken as f64))),
    ("gaugebox_source_events_lost_total", "Events that the plugin took, and that could not be replayed.",
        |it| Some(Counter(it.state.event_counts()?.lost as f64))),
    ("gaugebox_source_event_requests_rejected_total", "Posts of events that were answered with an error.",
        |it| Some(Counter(it.state.event_counts()?.rejected_requests as f64))),
];

pub fn report(sources: &[Source], host: &HostState) -> Report {
    let mut own = Builder { report: Report::default(), global: global_labels(&host.labels) };
    let version = own.record(&[("version", env!("CARGO_PKG_VERSION"))]);
    own.family(
        "gaugebox_build_info",
        "The version of gaugebox, in a label.",
        [(version, Gauge(1.0))],
    );
    let valid = (own.record(&[]), Gauge(host.config_error.is_none().into()));
    own.family(
        "gaugebox_config_valid",
        "0 if the config on disk is bad, and an older one is in use.",
        [valid],
    );

    // A disabled source is not down, so it must not trip an alert on `up`.
    let enabled = sources.iter().filter(|source| source.state.phase != Phase::Disabled);
    let records: Vec<_> =
        enabled.map(|source| (own.record(&[("source", source.state.name())]), source)).collect();
    for (name, help, measure) in PER_SOURCE {
        own.family(
            name,
            help,
            records.iter().filter_map(|&(record, source)| Some((record, measure(source)?))),
        );
    }

    let mut failures = Vec::new();
    for (_, Source { state, .. }) in records {
        for (reason, count) in Reason::ALL.into_iter().zip(state.cost.failures) {
            let record = own.record(&[("source", state.name()), ("reason", reason.name())]);
            failures.push((record, Counter(count as f64)));
        }
    }
    own.family("gaugebox_source_failures_total", "Failures to load, start or collect.", failures);
    own.report
}

/// The host's own labels are a promise, so in a clash it is the operator's that is renamed.
fn global_labels(labels: &BTreeMap<String, String>) -> Vec<(String, &str)> {
    let rename = |name: &String| {
        let mut renamed = name.clone();
        if matches!(&**name, "source" | "reason" | "version") {
            while labels.contains_key(&renamed) {
                renamed.insert_str(0, "exported_");
            }
        }
        renamed
    };
    let set = labels.iter().filter(|(_, value)| !value.is_empty());
    set.map(|(name, value)| (rename(name), &**value)).collect()
}

struct Builder<'a> {
    report: Report,
    global: Vec<(String, &'a str)>,
}

impl Builder<'_> {
    fn record(&mut self, own: &[(&str, &str)]) -> usize {
        let global = self.global.iter().map(|(name, value)| (&**name, *value));
        let mut pairs: Vec<_> = global.chain(own.iter().copied()).collect();
        self.report.records.push(Labels::new(&mut pairs));
        self.report.records.len() - 1
    }

    fn family(&mut self, name: &str, help: &str, values: impl IntoIterator<Item = (usize, Value)>) {
        let samples: Vec<_> =
            values.into_iter().map(|(record, value)| Sample { record, value }).collect();
        if let Some(kind) = samples.first().map(|sample| sample.value.kind()) {
            self.report.families.push(Family {
                name: name.into(),
                kind,
                help: Some(help.into()),
                samples,
            });
        }
    }
}

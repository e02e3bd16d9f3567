//! The host's own metrics.

mod counters;

use std::collections::BTreeMap;
use std::time::{SystemTime, UNIX_EPOCH};

pub use counters::rate;
use counters::{Counters, DROPPED, FAILURES};

use super::{HostState, MergedSource, Phase, PushState};
use crate::model::report::Value::{self, Counter, Gauge};
use crate::model::report::{RawRecords, RawReport, Report, Validator};
use crate::sys::process::{self, Usage};

const OWN_LABELS: [&str; 4] = ["source", "push", "reason", "version"];

type Measures<T, const N: usize> = [(&'static str, &'static str, fn(&T) -> Option<Value>); N];

/// Each of these has records of its own. They are a name and its help.
const BUILD_INFO: (&str, &str) = ("gaugebox_build_info", "The version of gaugebox, in a label.");
const SOURCE_INFO: (&str, &str) =
    ("gaugebox_source_info", "The plugin that a source runs, in labels.");

#[rustfmt::skip]
const OF_HOST: Measures<HostState, 3> = [
    ("gaugebox_config_valid", "0 if the config on disk is bad, and an older one is in use.",
        |host| Some(Gauge(host.config_error.is_none().into()))),
    ("gaugebox_restart_needed", "1 if the config on disk has changes that take a restart.",
        |host| Some(Gauge(host.needs_restart.into()))),
    ("gaugebox_tls_config_valid", "0 if the server's certificate files are bad, and older ones are in use.",
        |host| Some(Gauge(host.tls.as_ref()?.is_ok().into()))),
];

#[rustfmt::skip]
const PER_SOURCE: Measures<MergedSource, 6> = [
    ("gaugebox_source_up", "1 if the source's last collection succeeded, or it is idle.",
        |source| Some(Gauge(source.state.is_up().into()))),
    ("gaugebox_source_warnings", "Warnings on the current report.",
        |source| Some(Gauge(source.warnings.len() as f64))),
    ("gaugebox_source_duration_seconds", "How long the last collection took.",
        |source| Some(Gauge(source.state.cost.duration?.as_secs_f64()))),
    ("gaugebox_source_memory_bytes", "Size of the plugin's memories and tables.",
        |source| Some(Gauge(source.state.cost.memory_bytes as f64))),
    ("gaugebox_source_series", "Live series served.",
        |source| Some(Gauge(source.series as f64))),
    ("gaugebox_source_last_success_timestamp_seconds", "Unix time of the last report.",
        |source| unix_time(source.state.collected_at?)),
];

#[rustfmt::skip]
const PER_PUSH: Measures<PushState, 5> = [
    ("gaugebox_push_up", "0 if the last request failed, or the store has just refused samples.",
        |push| Some(Gauge(push.is_up()?.into()))),
    ("gaugebox_push_buffer_samples", "Samples that wait to be sent.",
        |push| Some(Gauge(push.buffered as f64))),
    ("gaugebox_push_buffer_bytes", "Room that the waiting samples take.",
        |push| Some(Gauge(push.buffered_bytes as f64))),
    ("gaugebox_push_buffer_limit_bytes", "Room past which the oldest samples are dropped.",
        |push| Some(Gauge(push.limit_bytes as f64))),
    ("gaugebox_push_last_success_timestamp_seconds", "Unix time when the store last took samples.",
        |push| unix_time(push.last_success?)),
];

/// These have the names that Prometheus's client libraries give them.
#[rustfmt::skip]
const OF_PROCESS: Measures<Usage, 6> = [
    ("process_resident_memory_bytes", "Memory that the process has in RAM.",
        |usage| usage.resident_bytes.map(Gauge)),
    ("process_virtual_memory_bytes", "Address space that the process has mapped.",
        |usage| usage.virtual_bytes.map(Gauge)),
    ("process_virtual_memory_max_bytes", "The limit on its address space.",
        |usage| Some(Gauge(usage.max_virtual_bytes))),
    ("process_open_fds", "File descriptors that the process has open.",
        |usage| usage.open_descriptors.map(Gauge)),
    ("process_max_fds", "The limit on its file descriptors.",
        |usage| Some(Gauge(usage.max_descriptors))),
    ("process_start_time_seconds", "Unix time when the process started.",
        |usage| usage.started_at.map(Gauge)),
];

fn unix_time(time: SystemTime) -> Option<Value> {
    Some(Gauge(time.duration_since(UNIX_EPOCH).ok()?.as_secs_f64()))
}

/// Their names seldom change, so they keep a layout just as a source's do.
pub struct OwnMetrics(Validator);

impl Default for OwnMetrics {
    fn default() -> Self {
        fn help<'a, T>(table: &[(&'a str, &'a str, T)]) -> Vec<(&'a str, &'a str)> {
            table.iter().map(|&(name, help, _)| (name, help)).collect()
        }
        let all = [
            vec![BUILD_INFO, SOURCE_INFO, FAILURES, DROPPED],
            help(&OF_HOST),
            help(&OF_PROCESS),
            help(&PER_SOURCE),
            help(&PER_PUSH),
            help(&counters::OF_PROCESS),
            help(&counters::PER_SOURCE),
            help(&counters::PER_PUSH),
        ];
        Self(Validator::for_host(all.concat()))
    }
}

impl OwnMetrics {
    pub fn report(&mut self, sources: &[MergedSource], host: &HostState) -> Report {
        let raw = RawReport { live: records(sources, host), ..RawReport::default() };
        self.0.validate(raw).live.expect("the host's own metrics have no cap")
    }
}

fn records(sources: &[MergedSource], host: &HostState) -> RawRecords {
    let global = global_labels(&host.labels, &OWN_LABELS);
    let mut own = Builder { records: RawRecords::default(), global };
    own.add(&[("version", env!("CARGO_PKG_VERSION"))], [(BUILD_INFO.0, Gauge(1.0))]);
    own.add(&[], measure(&OF_HOST, host));
    if host.is_daemon {
        own.add(&[], count(&counters::OF_PROCESS, &process::cpu_seconds()));
        own.add(&[], measure(&OF_PROCESS, &process::usage()));
    }

    // A disabled source is not down, so it must not trip an alert on `up`.
    let enabled = || sources.iter().filter(|source| source.state.phase != Phase::Disabled);
    for source in enabled() {
        let name = source.state.name();
        let tally = source.state.tally();
        let counts = count(&counters::PER_SOURCE, &tally);
        own.add(&[("source", name)], measure(&PER_SOURCE, source).chain(counts));
        for (reason, count) in counters::failures(&tally) {
            own.add(&[("source", name), ("reason", reason)], [(FAILURES.0, Counter(count as f64))]);
        }
    }
    for (name, push) in &host.pushes {
        let tally = push.tally();
        let counts = count(&counters::PER_PUSH, &tally);
        own.add(&[("push", name)], measure(&PER_PUSH, push).chain(counts));
        for (reason, count) in counters::drops(&tally) {
            own.add(&[("push", name), ("reason", reason)], [(DROPPED.0, Counter(count as f64))]);
        }
    }

    // Only on this metric do `plugin` and `sha256` displace the operator's labels of those names.
    own.global = global_labels(&host.labels, &[&OWN_LABELS[..], &["plugin", "sha256"]].concat());
    for MergedSource { state, .. } in enabled() {
        let Some(sha256) = &state.sha256 else { continue };
        let labels = [
            ("source", state.name()),
            ("plugin", &state.spec.plugin),
            ("version", state.version().unwrap_or_default()),
            ("sha256", sha256),
        ];
        own.add(&labels, [(SOURCE_INFO.0, Gauge(1.0))]);
    }
    own.records
}

fn measure<T, const N: usize>(
    measures: &Measures<T, N>,
    subject: &T,
) -> impl Iterator<Item = (&'static str, Value)> {
    measures.iter().filter_map(|(name, _, measure)| Some((*name, measure(subject)?)))
}

fn count<T, const N: usize>(
    counters: &Counters<T, N>,
    tally: &T,
) -> impl Iterator<Item = (&'static str, Value)> {
    counters.iter().filter_map(|(name, _, count)| Some((*name, Counter(count(tally)?))))
}

/// The host's own labels are a promise, so in a clash it is the operator's that is renamed. `ours`
/// are the names that the host keeps for itself.
fn global_labels<'a>(
    labels: &'a BTreeMap<String, String>,
    ours: &[&str],
) -> Vec<(String, &'a str)> {
    let rename = |name: &String| {
        let mut renamed = name.clone();
        if ours.contains(&&**name) {
            while labels.contains_key(&renamed) {
                renamed.insert_str(0, "exported_");
            }
        }
        renamed
    };
    labels.iter().map(|(name, value)| (rename(name), &**value)).collect()
}

struct Builder<'a> {
    records: RawRecords,
    global: Vec<(String, &'a str)>,
}

impl Builder<'_> {
    fn add(
        &mut self,
        own: &[(&str, &str)],
        metrics: impl IntoIterator<Item = (&'static str, Value)>,
    ) {
        let global = self.global.iter().map(|(name, value)| (&**name, *value));
        self.records.add(global.chain(own.iter().copied()), metrics);
    }
}

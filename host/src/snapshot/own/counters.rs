//! The host's own counters. Each is taken from a set of counts, so that the same table gives its
//! value now, and its rate between two earlier sets.

use crate::model::Reason;
use crate::model::rates::RateWindow;
use crate::model::report::Labels;
use crate::snapshot::{PushCounts, Snapshot, SourceCounts};

/// A name, its help, and how it is read.
pub type Counters<T, const N: usize> = [(&'static str, &'static str, fn(&T) -> Option<f64>); N];

/// These two have a series for each reason. They are a name and its help.
pub const FAILURES: (&str, &str) =
    ("gaugebox_source_failures_total", "Failures to load, start or collect.");
pub const DROPPED: (&str, &str) =
    ("gaugebox_push_samples_dropped_total", "Samples that will never be sent.");

#[rustfmt::skip]
pub const PER_SOURCE: Counters<SourceCounts, 6> = [
    ("gaugebox_source_collections_total", "Collections tried.",
        |counts| Some(counts.collections as f64)),
    ("gaugebox_source_missed_ticks_total", "Scheduled collections skipped because one was still under way.",
        |counts| Some(counts.missed_ticks as f64)),
    ("gaugebox_source_cpu_seconds_total", "CPU time spent in the plugin, and in the host on its behalf.",
        |counts| Some(counts.cpu_seconds)),
    ("gaugebox_source_events_total", "Events that the plugin took.",
        |counts| Some(counts.events?.taken as f64)),
    ("gaugebox_source_events_lost_total", "Events that the plugin took, and that could not be redelivered.",
        |counts| Some(counts.events?.lost as f64)),
    ("gaugebox_source_event_requests_rejected_total", "Posts of events that were answered with an error.",
        |counts| Some(counts.events?.rejected_requests as f64)),
];

#[rustfmt::skip]
pub const PER_PUSH: Counters<PushCounts, 2> = [
    ("gaugebox_push_samples_sent_total", "Samples that the store took.",
        |counts| Some(counts.sent as f64)),
    ("gaugebox_push_retries_total", "Requests that failed, and were kept to be sent again.",
        |counts| Some(counts.retries as f64)),
];

/// It has the name that Prometheus's client libraries give it.
pub const OF_PROCESS: Counters<f64, 1> =
    [("process_cpu_seconds_total", "CPU time that the process has used.", |&used| Some(used))];

pub fn failures(counts: &SourceCounts) -> impl Iterator<Item = (&'static str, u64)> {
    Reason::ALL.map(Reason::name).into_iter().zip(counts.failures)
}

pub fn drops(counts: &PushCounts) -> impl Iterator<Item = (&'static str, u64)> {
    [("full", counts.overflowed), ("rejected", counts.rejected), ("damaged", counts.damaged)]
        .into_iter()
}

/// Only a search shows these rates, so each is worked out when it is asked for.
pub fn rate(snapshot: &Snapshot, name: &str, labels: &Labels) -> Option<f64> {
    let reason = labels.get("reason");
    let for_reason = |(known, count)| (Some(known) == reason.as_deref()).then_some(count as f64);
    if let Some(source) = labels.get("source") {
        let sources = &snapshot.sources;
        let index = sources.binary_search_by_key(&&*source, |source| source.state.name()).ok()?;
        let window = sources[index].state.window.as_ref()?;
        match reason {
            Some(_) => window.rate(|counts| failures(counts).find_map(for_reason)),
            None => rate_in(&PER_SOURCE, name, window),
        }
    } else if let Some(push) = labels.get("push") {
        let window = snapshot.host.pushes.get(&*push)?.window.as_ref()?;
        match reason {
            Some(_) => window.rate(|counts| drops(counts).find_map(for_reason)),
            None => rate_in(&PER_PUSH, name, window),
        }
    } else {
        rate_in(&OF_PROCESS, name, snapshot.host.cpu_window.as_ref()?)
    }
}

fn rate_in<T: Copy, const N: usize>(
    counters: &Counters<T, N>,
    name: &str,
    window: &RateWindow<T>,
) -> Option<f64> {
    let (_, _, count) = counters.iter().find(|(known, ..)| *known == name)?;
    window.rate(count)
}

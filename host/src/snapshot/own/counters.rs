//! The host's own counters. Each is taken from a tally, so that the same table gives its value now
//! and its rate between two earlier tallies.

use crate::model::Reason;
use crate::model::rates::Trail;
use crate::model::report::Labels;
use crate::snapshot::{PushTally, Snapshot, SourceTally};

/// A name, its help, and how it is read.
pub type Counters<T, const N: usize> = [(&'static str, &'static str, fn(&T) -> Option<f64>); N];

/// These two have a series for each reason. They are a name and its help.
pub const FAILURES: (&str, &str) =
    ("gaugebox_source_failures_total", "Failures to load, start or collect.");
pub const DROPPED: (&str, &str) =
    ("gaugebox_push_samples_dropped_total", "Samples that will never be sent.");

#[rustfmt::skip]
pub const PER_SOURCE: Counters<SourceTally, 6> = [
    ("gaugebox_source_collections_total", "Collections tried.",
        |tally| Some(tally.collections as f64)),
    ("gaugebox_source_missed_ticks_total", "Scheduled collections skipped because one was still under way.",
        |tally| Some(tally.missed_ticks as f64)),
    ("gaugebox_source_cpu_seconds_total", "CPU time spent in the plugin, and in the host on its behalf.",
        |tally| Some(tally.cpu_seconds)),
    ("gaugebox_source_events_total", "Events that the plugin took.",
        |tally| Some(tally.events?.taken as f64)),
    ("gaugebox_source_events_lost_total", "Events that the plugin took, and that could not be redelivered.",
        |tally| Some(tally.events?.lost as f64)),
    ("gaugebox_source_event_requests_rejected_total", "Posts of events that were answered with an error.",
        |tally| Some(tally.events?.rejected_requests as f64)),
];

#[rustfmt::skip]
pub const PER_PUSH: Counters<PushTally, 2> = [
    ("gaugebox_push_samples_sent_total", "Samples that the store took.",
        |tally| Some(tally.sent as f64)),
    ("gaugebox_push_retries_total", "Requests that failed, and were kept to be sent again.",
        |tally| Some(tally.retries as f64)),
];

/// It has the name that Prometheus's client libraries give it.
pub const OF_PROCESS: Counters<f64, 1> =
    [("process_cpu_seconds_total", "CPU time that the process has used.", |&used| Some(used))];

pub fn failures(tally: &SourceTally) -> impl Iterator<Item = (&'static str, u64)> {
    Reason::ALL.map(Reason::name).into_iter().zip(tally.failures)
}

pub fn drops(tally: &PushTally) -> impl Iterator<Item = (&'static str, u64)> {
    [("full", tally.overflowed), ("rejected", tally.rejected), ("damaged", tally.damaged)]
        .into_iter()
}

/// Only a search shows these rates, so each is worked out when it is asked for.
pub fn rate(snapshot: &Snapshot, name: &str, labels: &Labels) -> Option<f64> {
    let reason = labels.get("reason");
    let for_reason = |(known, count)| (Some(known) == reason.as_deref()).then_some(count as f64);
    if let Some(source) = labels.get("source") {
        let sources = &snapshot.sources;
        let index = sources.binary_search_by_key(&&*source, |source| source.state.name()).ok()?;
        let trail = sources[index].state.trail.as_ref()?;
        match reason {
            Some(_) => trail.rate(|tally| failures(tally).find_map(for_reason)),
            None => rate_in(&PER_SOURCE, name, trail),
        }
    } else if let Some(push) = labels.get("push") {
        let trail = snapshot.host.pushes.get(&*push)?.trail.as_ref()?;
        match reason {
            Some(_) => trail.rate(|tally| drops(tally).find_map(for_reason)),
            None => rate_in(&PER_PUSH, name, trail),
        }
    } else {
        rate_in(&OF_PROCESS, name, snapshot.host.cpu_trail.as_ref()?)
    }
}

fn rate_in<T: Copy, const N: usize>(
    counters: &Counters<T, N>,
    name: &str,
    trail: &Trail<T>,
) -> Option<f64> {
    let (_, _, count) = counters.iter().find(|(known, ..)| *known == name)?;
    trail.rate(count)
}

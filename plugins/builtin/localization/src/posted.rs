//! Adds up what containers post, counting each container once.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use gaugebox_sdk::state::State;
use gaugebox_sdk::{Report, Result};
use serde::{Deserialize, Serialize};

use crate::cache_use::{self, CacheUse};
use crate::event::{Progress, Step};

/// How many containers are kept of each: those under way, those done, and those not yet reported.
pub const MOST_CONTAINERS: usize = 10_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Localizations {
    /// It is `None` until the first event.
    totals: Option<Totals>,
    /// Each container has the number of its last event.
    under_way: BTreeMap<String, (u64, CacheUse)>,
    events: u64,
    done: Recent,
    #[serde(skip)]
    unreported: Vec<(String, CacheUse, Option<f64>)>,
    /// Whether a container's own record was dropped since the last report.
    #[serde(skip)]
    overflowed: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Totals {
    cache_use: CacheUse,
    localizations: f64,
    seconds: f64,
}

impl State for Localizations {
    const VERSION: u32 = 1;
}

impl Localizations {
    pub fn add(&mut self, Progress { container, step }: Progress) {
        if self.done.set.contains(&container) {
            return;
        }
        self.events += 1;
        let totals = self.totals.get_or_insert_default();
        let (_, before) = self.under_way.remove(&container).unwrap_or_default();
        let own: CacheUse = std::array::from_fn(|at| match step {
            Step::Resource(more) => before[at] + more[at],
            Step::Done { totals, .. } => before[at].max(totals[at]),
        });
        for (at, total) in totals.cache_use.iter_mut().enumerate() {
            *total += own[at] - before[at];
        }

        let Step::Done { seconds, .. } = step else {
            self.make_room();
            self.under_way.insert(container, (self.events, own));
            return;
        };
        totals.localizations += 1.0;
        totals.seconds += seconds.unwrap_or(0.0);
        self.done.push(container.clone());
        if self.unreported.len() < MOST_CONTAINERS {
            self.unreported.push((container, own, seconds));
        } else {
            self.overflowed = true;
        }
    }

    /// A container that fails while it waits for its files never posts `done`. Those that have
    /// been silent longest go, half of all at a time.
    fn make_room(&mut self) {
        if self.under_way.len() >= MOST_CONTAINERS {
            let mut numbers: Vec<u64> = self.under_way.values().map(|entry| entry.0).collect();
            numbers.sort();
            self.under_way.retain(|_, (number, _)| *number >= numbers[numbers.len() / 2]);
        }
    }

    pub fn collect(&mut self, report: &mut Report) -> Result<()> {
        let Some(totals) = &self.totals else { return Ok(()) };
        self.save()?;
        cache_use::report(totals.cache_use.map(Some), Some(totals.localizations), report);
        report.record(&[]).counter(
            "yarn_localization_seconds_total",
            "Time that containers waited for their files.",
            totals.seconds,
        );
        for (container, cache_use, seconds) in self.unreported.drain(..) {
            report_container(&container, cache_use, seconds, report);
        }
        if std::mem::take(&mut self.overflowed) {
            report.warn(format_args!(
                "over {MOST_CONTAINERS} containers were done in one interval; \
                 the rest are in the totals, and have no record of their own"
            ));
        }
        Ok(())
    }
}

#[rustfmt::skip]
fn report_container(container: &str, cache_use: CacheUse, seconds: Option<f64>, report: &mut Report) {
    let [miss_bytes, hit_bytes, miss_files, hit_files] = cache_use;
    report
        .finished_record(&[("container", container)])
        .gauge("yarn_container_localized_hit_bytes", "Bytes that it found in the cache.", hit_bytes)
        .gauge("yarn_container_localized_miss_bytes", "Bytes that had to be fetched for it.", miss_bytes)
        .gauge("yarn_container_localized_hit_files", "Files that it found in the cache.", hit_files)
        .gauge("yarn_container_localized_miss_files", "Files that had to be fetched for it.", miss_files)
        .gauge("yarn_container_localization_seconds", "Time that it waited for its files.", seconds);
}

/// The containers that were done last. They are saved as a list, oldest first.
#[derive(Default, Deserialize)]
#[serde(from = "VecDeque<String>")]
struct Recent {
    order: VecDeque<String>,
    set: BTreeSet<String>,
}

impl Recent {
    fn push(&mut self, container: String) {
        if self.order.len() >= MOST_CONTAINERS
            && let Some(oldest) = self.order.pop_front()
        {
            self.set.remove(&oldest);
        }
        self.set.insert(container.clone());
        self.order.push_back(container);
    }
}

impl From<VecDeque<String>> for Recent {
    fn from(order: VecDeque<String>) -> Self {
        let mut recent = Self::default();
        order.into_iter().for_each(|container| recent.push(container));
        recent
    }
}

impl Serialize for Recent {
    fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        self.order.serialize(writer)
    }
}

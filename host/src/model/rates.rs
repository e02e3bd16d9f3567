//! How fast counters grow.
//!
//! Times here are seconds on a clock that is never set, so the date has no bearing on a rate.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;

use super::report::{Kind, Layout, Report, Value};

/// A source with a longer interval can still be read more often, and its rates then tell of now.
pub const LONGEST_INTERVAL: Duration = Duration::from_secs(10);
/// A call that is a little early must count as an interval's worth.
const EARLY: f64 = 0.9;
/// Over less time than this, the steps in which a counter moves would outweigh its rate.
const SHORTEST_SPAN: f64 = 0.9;

/// The readings that a rate is taken from. Readers can have a source report far more often than its
/// interval, so the reading to compare with is not the one before, but the base, which is at least
/// an interval old and under three.
#[derive(Clone, Copy, PartialEq)]
pub struct RateWindow<T> {
    base: Reading<T>,
    /// This reading replaces the base once it is an interval old.
    next_base: Reading<T>,
    latest: Reading<T>,
}

#[derive(Clone, Copy, PartialEq)]
struct Reading<T> {
    value: T,
    at: f64,
}

/// When a reading is taken, and how often its source is called when nobody reads.
#[derive(Clone, Copy)]
pub struct Moment {
    pub at: f64,
    pub interval: Duration,
}

impl<T: Copy> RateWindow<T> {
    fn new(value: T, Moment { at, .. }: Moment) -> Self {
        let reading = Reading { value, at };
        Self { base: reading, next_base: reading, latest: reading }
    }

    /// Adds a reading to a window, or starts one with it.
    pub fn extend(window: &mut Option<Self>, value: T, moment: Moment) {
        window.get_or_insert(Self::new(value, moment)).add(value, moment);
    }

    fn add(&mut self, value: T, Moment { at, interval }: Moment) {
        let span = EARLY * interval.min(LONGEST_INTERVAL).as_secs_f64();
        if at - self.base.at < span.min(SHORTEST_SPAN) {
            // It is too soon for a rate, so the time is not kept. The value is, to notice a reset.
            self.latest.value = value;
            return;
        }
        self.latest = Reading { value, at };
        if at - self.next_base.at >= span {
            self.base = std::mem::replace(&mut self.next_base, self.latest);
        }
    }

    /// The growth in a second of the counter that `count` takes from a reading.
    pub fn rate(&self, count: impl Fn(&T) -> Option<f64>) -> Option<f64> {
        let growth = count(&self.latest.value)? - count(&self.base.value)?;
        Some(growth / (self.latest.at - self.base.at)).filter(|rate| is_rate(*rate))
    }
}

fn is_rate(number: f64) -> bool {
    number.is_finite() && number >= 0.0
}

/// The rates of one report's samples.
#[derive(Default)]
pub struct Rates(Vec<f64>);

impl Rates {
    pub fn of(&self, sample: usize) -> Option<f64> {
        self.0.get(sample).copied().filter(|rate| is_rate(*rate))
    }
}

/// Follows one source's counters from report to report.
#[derive(Default)]
pub struct RateTracker {
    layout: Arc<Layout>,
    /// There is one for each of the layout's counters, in their order.
    windows: Vec<Option<RateWindow<f64>>>,
}

impl RateTracker {
    pub fn read(&mut self, report: &Report, moment: Moment) -> Rates {
        if !Arc::ptr_eq(&self.layout, &report.layout) {
            self.carry_over_to(&report.layout);
        }
        if self.windows.is_empty() {
            return Rates::default();
        }
        let mut rates = vec![f64::NAN; report.values.len()];
        for (sample, window) in counters(&report.layout).zip(&mut self.windows) {
            let Value::Counter(value) = report.values[sample] else { continue };
            // After a reset the counter may pass its base again before that is replaced.
            window.take_if(|window| !is_rate(value - window.latest.value));
            RateWindow::extend(window, value, moment);
            let rate = window.and_then(|window| window.rate(|&value| Some(value)));
            rates[sample] = rate.unwrap_or(f64::NAN);
        }
        Rates(rates)
    }

    /// A counter keeps its window when other series come and go.
    fn carry_over_to(&mut self, layout: &Arc<Layout>) {
        let old = std::mem::replace(&mut self.layout, layout.clone());
        let known = counters(&old).map(|sample| old.series(sample)).zip(&self.windows);
        let known: HashMap<_, _> = known.collect();
        let window_of = |sample| known.get(&layout.series(sample)).and_then(|window| **window);
        self.windows = counters(layout).map(window_of).collect();
        self.windows.shrink_to_fit();
    }
}

fn counters(layout: &Layout) -> impl Iterator<Item = usize> {
    let families = layout.families.iter().filter(|family| family.kind == Kind::Counter);
    families.flat_map(|family| family.samples.clone())
}

#[cfg(test)]
mod tests;

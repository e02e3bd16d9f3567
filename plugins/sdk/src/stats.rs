//! Statistics that a plugin keeps between calls. All can be part of its
//! [`State`](crate::state::State), and all ignore values that are not finite.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

/// Count, sum, extremes, mean and deviation of any number of samples, in constant space.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunningStats {
    count: u64,
    sum: f64,
    min: f64,
    max: f64,
    mean: f64,
    /// Summed squared distances from the mean. Welford's method keeps it exact for large values.
    spread: f64,
}

impl RunningStats {
    /// Takes one sample.
    pub fn add(&mut self, value: f64) {
        if !value.is_finite() {
            return;
        }
        self.min = self.min().map_or(value, |min| min.min(value));
        self.max = self.max().map_or(value, |max| max.max(value));
        self.count += 1;
        self.sum += value;
        let distance = value - self.mean;
        self.mean += distance / self.count as f64;
        self.spread += distance * (value - self.mean);
    }

    /// How many samples were taken.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The sum of the samples.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// The smallest sample, once there is one.
    pub fn min(&self) -> Option<f64> {
        (self.count > 0).then_some(self.min)
    }

    /// The largest sample, once there is one.
    pub fn max(&self) -> Option<f64> {
        (self.count > 0).then_some(self.max)
    }

    /// The mean, once there is a sample.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// The sample standard deviation (over n-1), once there are two samples.
    pub fn stddev(&self) -> Option<f64> {
        (self.count > 1).then(|| (self.spread / (self.count - 1) as f64).sqrt())
    }
}

/// The extremes of recent samples. It holds only the samples that can still become an extreme.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Window {
    /// `(time, value)`, oldest and lowest first.
    lows: VecDeque<(f64, f64)>,
    /// `(time, value)`, oldest and highest first.
    highs: VecDeque<(f64, f64)>,
}

impl Window {
    /// Takes a sample made at `time`.
    pub fn add(&mut self, time: f64, value: f64) {
        if !value.is_finite() {
            return;
        }
        // A sample from the future means that the clock was set back; it would outstay the window.
        while self.lows.pop_back_if(|(then, low)| *low >= value || *then > time).is_some() {}
        while self.highs.pop_back_if(|(then, high)| *high <= value || *then > time).is_some() {}
        self.lows.push_back((time, value));
        self.highs.push_back((time, value));
    }

    /// Forgets the samples made before `time`.
    pub fn forget_before(&mut self, time: f64) {
        for samples in [&mut self.lows, &mut self.highs] {
            while samples.pop_front_if(|(then, _)| *then < time).is_some() {}
        }
    }

    /// The smallest sample in the window.
    pub fn min(&self) -> Option<f64> {
        self.lows.front().map(|&(_, value)| value)
    }

    /// The largest sample in the window.
    pub fn max(&self) -> Option<f64> {
        self.highs.front().map(|&(_, value)| value)
    }
}

/// Counts observations in buckets.
///
/// It has no default, so a [`State`](crate::state::State) holds it in an `Option` or a map. A saved
/// one keeps its bounds: to change them, raise the state's version.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Histogram {
    /// `(upper bound, observations above the bound before it)`, rising.
    buckets: Vec<(f64, u64)>,
    count: u64,
    sum: f64,
}

impl Histogram {
    /// An empty histogram with these upper bounds, in any order. The host adds the infinite bucket.
    pub fn new(bounds: impl IntoIterator<Item = f64>) -> Self {
        let mut bounds: Vec<f64> = bounds.into_iter().filter(|bound| bound.is_finite()).collect();
        bounds.sort_by(f64::total_cmp);
        bounds.dedup();
        Self { buckets: bounds.into_iter().map(|bound| (bound, 0)).collect(), count: 0, sum: 0.0 }
    }

    /// Counts one observation.
    pub fn observe(&mut self, value: f64) {
        if !value.is_finite() {
            return;
        }
        self.count += 1;
        self.sum += value;
        let index = self.buckets.partition_point(|&(bound, _)| bound < value);
        if let Some((_, count)) = self.buckets.get_mut(index) {
            *count += 1;
        }
    }

    /// How many observations were made.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The sum of the observations.
    pub fn sum(&self) -> f64 {
        self.sum
    }

    /// Each upper bound, with the number of observations that were at most that.
    pub fn buckets(&self) -> impl Iterator<Item = (f64, u64)> {
        self.buckets.iter().scan(0, |total, &(bound, count)| {
            *total += count;
            Some((bound, *total))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_uses_n_minus_one_and_stays_exact_for_large_values() {
        for offset in [0.0, 1e12] {
            let mut stats = RunningStats::default();
            for value in [100.0, f64::NAN, 200.0, 600.0] {
                stats.add(offset + value);
            }
            assert_eq!((stats.count(), stats.sum()), (3, 3.0 * offset + 900.0));
            assert_eq!((stats.min(), stats.max()), (Some(offset + 100.0), Some(offset + 600.0)));
            assert_eq!(stats.mean(), Some(offset + 300.0));
            assert!((stats.stddev().unwrap() - 264.575_131).abs() < 1e-6);
        }
    }

    #[test]
    fn too_few_samples_give_nothing_rather_than_zero() {
        let mut stats = RunningStats::default();
        assert_eq!((stats.min(), stats.max(), stats.mean()), (None, None, None));
        stats.add(5.0);
        assert_eq!((stats.mean(), stats.stddev()), (Some(5.0), None));
    }

    #[test]
    fn a_window_forgets_old_extremes() {
        let mut window = Window::default();
        for (time, value) in [(0.0, 9.0), (1.0, 1.0), (2.0, 5.0), (3.0, 3.0)] {
            window.add(time, value);
        }
        assert_eq!((window.min(), window.max()), (Some(1.0), Some(9.0)));
        window.forget_before(2.0);
        assert_eq!((window.min(), window.max()), (Some(3.0), Some(5.0)));
        window.forget_before(4.0);
        assert_eq!((window.min(), window.max()), (None, None));
    }

    #[test]
    fn a_window_survives_a_clock_that_is_set_back() {
        let mut window = Window::default();
        window.add(1000.0, 9.0);
        window.add(10.0, 5.0);
        assert_eq!(window.max(), Some(5.0));
    }

    #[test]
    fn buckets_are_cumulative_and_include_their_bound() {
        let mut histogram = Histogram::new([1.0, f64::INFINITY, 0.5, 1.0]);
        for value in [0.5, 0.75, 3.0] {
            histogram.observe(value);
        }
        assert_eq!(histogram.buckets().collect::<Vec<_>>(), [(0.5, 1), (1.0, 2)]);
        assert_eq!((histogram.count(), histogram.sum()), (3, 4.25));
    }
}

//! When a source or a push has its turn, and when it is tried again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;
use std::time::Duration;

use tokio::time::Instant;

const LONGEST_BACKOFF: Duration = Duration::from_mins(1);

/// Where every grid starts, before its own offset. It is read from the system's clock, which no
/// test can pause.
static ORIGIN: LazyLock<Instant> = LazyLock::new(|| std::time::Instant::now().into());

/// A fixed grid of ticks. It does not drift, however long calls take.
pub struct Schedule {
    interval: Duration,
    next: Instant,
}

impl Schedule {
    /// The name sets the grid's offset, which spreads sources over the interval. The source has
    /// just been collected, so the first tick is at least half an interval away.
    pub fn new(name: &str, interval: Duration, now: Instant) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        let offset = Duration::from_nanos(hasher.finish() % interval.as_nanos() as u64);
        let mut schedule = Self { interval, next: *ORIGIN + offset };
        schedule.skip_to(now + interval / 2);
        schedule
    }

    pub fn next(&self) -> Instant {
        self.next
    }

    /// Moves the grid, so that it has had a tick at `time`.
    pub fn restart_at(&mut self, time: Instant) {
        self.next = time + self.interval;
    }

    /// Moves to the first tick after `time`, and returns how many ticks that passed over.
    pub fn skip_to(&mut self, time: Instant) -> u64 {
        let Some(late) = time.checked_duration_since(self.next) else { return 0 };
        let ticks = late.as_nanos() / self.interval.as_nanos() + 1;
        self.next += Duration::from_nanos_u128(ticks * self.interval.as_nanos());
        ticks as u64
    }
}

/// Waits that double with each failure in a row.
#[derive(Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn next_wait(&mut self, first: Duration) -> Duration {
        let wait = first.saturating_mul(1 << self.failures.min(16));
        self.failures = self.failures.saturating_add(1);
        wait.min(LONGEST_BACKOFF.max(first))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    #[test]
    fn a_slow_call_skips_ticks_and_keeps_the_grid() {
        let mut schedule = Schedule::new("a", SECOND, Instant::now());
        let first = schedule.next();
        assert_eq!(schedule.skip_to(first + SECOND / 10), 1);
        assert_eq!(schedule.skip_to(first + SECOND / 2), 0);
        assert_eq!(schedule.skip_to(first + SECOND * 7 / 2), 3);
        assert_eq!(schedule.next(), first + SECOND * 4);
    }

    #[test]
    fn sources_spread_over_the_interval() {
        let now = Instant::now();
        let mut tenths = [0; 10];
        for index in 0..1000 {
            let wait =
                Schedule::new(&format!("source-{index}"), SECOND, now).next() - now - SECOND / 2;
            tenths[(wait.as_millis() as usize / 100).min(9)] += 1;
        }
        assert!(tenths.iter().all(|count| (60..140).contains(count)), "{tenths:?}");
    }

    #[test]
    fn backoff_starts_at_the_interval_and_is_capped() {
        let mut backoff = Backoff::default();
        assert_eq!(
            [(); 5].map(|()| backoff.next_wait(SECOND * 10).as_secs()),
            [10, 20, 40, 60, 60]
        );
        assert_eq!(backoff.next_wait(SECOND * 3600).as_secs(), 3600);
    }
}

//! Bounds how often something may happen, while it lets a burst through.

use std::time::{Duration, Instant};

pub struct Pace {
    burst: Duration,
    /// When all that has happened so far is paid for.
    settled_at: Instant,
}

impl Pace {
    pub fn new(burst: Duration, now: Instant) -> Self {
        Self { burst, settled_at: now }
    }

    /// Counts something that takes `cost` to pay for. Returns when to go on, unless that is at once.
    pub fn charge(&mut self, cost: Duration, now: Instant) -> Option<Instant> {
        self.settled_at = self.settled_at.max(now) + cost;
        let debt = self.settled_at - now;
        (debt > self.burst).then(|| now + (debt - self.burst))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_is_earned_again_by_a_rest() {
        let (start, second) = (Instant::now(), Duration::from_secs(1));
        let mut pace = Pace::new(second * 2, start);
        for now in [start, start + second * 60] {
            let pauses = [(); 4].map(|()| pace.charge(second, now));
            assert_eq!(pauses, [None, None, Some(now + second), Some(now + second * 2)]);
        }
    }
}

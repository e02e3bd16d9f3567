//! Whether a `refresh` source is read so regularly that its ticks can be left to its readers.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// The usual 15 s between scrapes, with room for one that is late.
const LONGEST_GAP: Duration = Duration::from_secs(17);
/// Readers that each come once a minute cannot keep this up, unless together they fill the minute.
const SHORTEST_RUN: Duration = Duration::from_secs(50);

#[derive(Default)]
pub struct Readers(Mutex<Option<Run>>);

/// Reads with no long gap between them.
#[derive(Clone, Copy)]
struct Run {
    first: Instant,
    last: Instant,
}

impl Run {
    fn goes_on_at(&self, now: Instant) -> bool {
        now <= self.last + LONGEST_GAP
    }
}

impl Readers {
    pub fn note_read(&self, now: Instant) {
        let mut run = self.0.lock();
        let first = run.filter(|run| run.goes_on_at(now)).map_or(now, |run| run.first);
        *run = Some(Run { first, last: now });
    }

    pub fn are_regular(&self, now: Instant) -> bool {
        self.0.lock().is_some_and(|run| run.goes_on_at(now) && run.first + SHORTEST_RUN <= run.last)
    }
}

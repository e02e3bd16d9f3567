//! Puts the snapshot into the buffer, once each interval.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use tokio::time::{Instant, sleep_until, timeout};

use super::buffer::{Added, Buffer};
use super::last_round::LastRound;
use super::protocol::{Round, SeriesList};
use super::{Push, RareWarning, blocking, implementation};
use crate::snapshot::{Filter, Snapshot};
use crate::sys::schedule::Schedule;

/// For sources to start, so that the first samples are of all of them.
const START_PATIENCE: Duration = Duration::from_secs(10);
/// A clock that is set back by more than this was wrong, and is not waited for.
const LONGEST_STEP_BACK: Duration = Duration::from_mins(10);

pub struct Sampler {
    push: Arc<Push>,
    buffer: Arc<Buffer>,
    instance: String,
    last_round: LastRound,
    clock: Clock,
    set_back: RareWarning,
    unwritten: RareWarning,
    full: RareWarning,
}

impl Sampler {
    pub fn new(push: Arc<Push>, buffer: Arc<Buffer>, instance: String) -> Self {
        let last_round = LastRound::open(buffer.directory());
        Self {
            clock: Clock { last: last_round.milliseconds().unwrap_or(0) },
            last_round,
            push,
            buffer,
            instance,
            set_back: RareWarning::default(),
            unwritten: RareWarning::default(),
            full: RareWarning::default(),
        }
    }

    pub async fn run(mut self) {
        let push = self.push.clone();
        let mut settings = self.push.settings.clone();
        let ready = timeout(START_PATIENCE, push.registry.wait_until_ready());
        let has_begun = push.ending.run_until_cancelled(ready).await.is_some();
        if !has_begun && push.stopping.is_cancelled() {
            return;
        }
        // The instance sets the grid, which spreads a fleet that was started all at once.
        let name = self.instance.clone();
        let grid = |interval| Schedule::new(&name, interval, Instant::now());
        let mut schedule = grid(settings.borrow_and_update().interval);
        while !push.ending.is_cancelled() {
            push.dispatcher.refresh(&Filter::default()).await;
            self = self.add_now(Self::add_snapshot).await;
            schedule.skip_to(Instant::now());
            tokio::select! {
                () = sleep_until(schedule.next()) => {}
                Ok(()) = settings.changed() => schedule = grid(settings.borrow().interval),
                () = push.ending.cancelled() => {}
            }
        }
        if push.stopping.is_cancelled() {
            // The sources' last calls may have finished some records.
            self.add_now(Self::add_snapshot).await;
        } else {
            // The push was removed, and the store would show its last values for minutes more.
            self.add_now(Self::add_stale_markers).await;
        }
    }

    /// Has `add` add a round, which it gives the time of.
    async fn add_now(mut self, add: fn(&mut Self, u64)) -> Self {
        blocking(move || {
            match self.clock.next(UNIX_EPOCH.elapsed().unwrap_or_default()) {
                Some(milliseconds) => {
                    add(&mut self, milliseconds);
                    self.last_round.set_milliseconds(milliseconds);
                }
                None => self.set_back.log(
                    &self.push,
                    "the clock was set back, and sampling waits until it has caught up",
                ),
            }
            self
        })
        .await
    }

    fn add_snapshot(&mut self, milliseconds: u64) {
        // A series from before a restart has not ended while its source may still be starting.
        let is_whole = self.push.registry.is_ready();
        self.add_round(Some(&self.push.registry.snapshot()), is_whole, milliseconds);
    }

    fn add_stale_markers(&mut self, milliseconds: u64) {
        self.add_round(None, true, milliseconds);
    }

    /// If the round is whole, the last one's series that it lacks have ended.
    fn add_round(&mut self, snapshot: Option<&Snapshot>, is_whole: bool, milliseconds: u64) {
        let push = &*self.push;
        let buffer = &*self.buffer;
        push.publish(buffer, |state| state.note_round(push.settings().interval));
        let mut add = |request| {
            let Added { dropped_samples, written } =
                buffer.add(request, push.settings().buffer_bytes);
            push.publish(buffer, |state| state.overflowed += dropped_samples);
            push.filled.notify_one();
            if let Err(error) = written {
                let why = format!(
                    "cannot write to {}: {error}; until that is mended, few samples can wait for \
                     the store, and a restart loses them",
                    buffer.directory().display()
                );
                self.unwritten.log(push, &why);
            }
            if dropped_samples > 0 {
                let why = "the buffer is full, and its oldest samples are dropped; mend the \
                           store, or raise `buffer`";
                self.full.log(push, why);
            }
        };
        let none = SeriesList::default();
        let earlier = if is_whole { self.last_round.series() } else { &none };
        let mut round = Round { snapshot, earlier, instance: &self.instance, milliseconds };
        let protocol = push.settings().protocol;
        if self.last_round.protocol() != protocol && *earlier != none {
            // The sender converts these markers, as it does the rest of that protocol's requests.
            implementation(self.last_round.protocol()).encode_ended(&round, &mut add);
            round.earlier = &none;
        }
        let series = implementation(protocol).encode(&round, &mut add);
        if is_whole {
            self.last_round.set_series(protocol, series);
        }
    }
}

/// Keeps timestamps rising, as a store demands.
struct Clock {
    last: u64,
}

impl Clock {
    fn next(&mut self, now: Duration) -> Option<u64> {
        let milliseconds = now.as_millis() as u64;
        match self.last.checked_sub(milliseconds).map(Duration::from_millis) {
            None => self.last = milliseconds,
            // Two rounds within a millisecond.
            Some(behind) if behind.as_millis() < 10 => self.last += 1,
            Some(behind) if behind <= LONGEST_STEP_BACK => return None,
            Some(_) => self.last = milliseconds,
        }
        Some(self.last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timestamps_rise_unless_the_clock_was_far_out() {
        let mut clock = Clock { last: 0 };
        assert_eq!(
            [900_000, 900_000, 800_000, 900_500, 100]
                .map(|millis| clock.next(Duration::from_millis(millis))),
            [Some(900_000), Some(900_001), None, Some(900_500), Some(100)]
        );
    }
}

//! A guest's clocks and random numbers, recorded or played back.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use rand::SeedableRng;
use rand::rngs::ChaCha12Rng;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

use super::{Answers, Recorder};

struct Clock {
    recorder: Arc<Recorder>,
    readings: fn(&mut Answers) -> &mut VecDeque<u64>,
    /// The latest reading that was played, or else the first one, and when that was.
    anchor: Cell<(u64, Instant)>,
}

impl Recorder {
    pub(in crate::sandbox) fn supply_clocks(self: &Arc<Self>, context: &mut WasiCtxBuilder) {
        let clock = |readings, now| Clock {
            recorder: self.clone(),
            readings,
            anchor: Cell::new((now, Instant::now())),
        };
        let since_1970 = UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let seed = self.contents.lock().answers.random_seed;
        // A generator named by its algorithm, so that a later release replays the same numbers.
        context
            .wall_clock(clock(|answers| &mut answers.wall_clock, since_1970))
            .monotonic_clock(clock(|answers| &mut answers.monotonic_clock, 0))
            .secure_random(ChaCha12Rng::seed_from_u64(seed))
            .insecure_random(ChaCha12Rng::seed_from_u64(!seed))
            .insecure_random_seed(seed.into());
    }
}

impl Clock {
    /// Past the last recorded reading it runs on from there, so that a guest that waits gets done.
    fn read(&self) -> u64 {
        let mut contents = self.recorder.contents.lock();
        let is_recording = self.recorder.redactor.is_some();
        if !is_recording && let Some(played) = (self.readings)(&mut contents.answers).pop_front() {
            self.anchor.set((played, Instant::now()));
            return played;
        }
        let (reading, at) = self.anchor.get();
        let now = reading.saturating_add(at.elapsed().as_nanos() as u64);
        // It is written as a line of about this length.
        if is_recording && contents.has_room_for(32) {
            (self.readings)(&mut contents.answers).push_back(now);
        }
        now
    }
}

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(self.read())
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.read()
    }
}

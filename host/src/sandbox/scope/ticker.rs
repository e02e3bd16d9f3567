//! The clock that makes running guests yield. It stops while no guest is in a call, and its thread
//! sleeps through any call that is shorter than a tick.

use std::os::fd::OwnedFd;
use std::pin::pin;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::io::retry_on_intr;
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec, timerfd_create,
    timerfd_settime,
};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

#[derive(Clone)]
pub struct Ticker(Arc<Shared>);

struct Shared {
    /// Unlike a parked thread, it can be started and stopped without waking anyone.
    timer: OwnedFd,
    /// The timer runs while there are any.
    waits: Mutex<usize>,
    ticked: Notify,
}

impl Shared {
    /// A period of zero stops the timer.
    fn set_period(&self, period: Duration) {
        let period = Timespec::try_from(period).unwrap_or_default();
        let setting = Itimerspec { it_interval: period, it_value: period };
        timerfd_settime(&self.timer, TimerfdTimerFlags::empty(), &setting)
            .expect("only a wrong descriptor or period is refused");
    }
}

/// Keeps the clock going for as long as it lives.
struct Wait<'a>(&'a Shared);

impl<'a> Wait<'a> {
    fn begin(shared: &'a Shared) -> Self {
        let mut waits = shared.waits.lock();
        if *waits == 0 {
            shared.set_period(Ticker::TICK);
        }
        *waits += 1;
        Self(shared)
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        let mut waits = self.0.waits.lock();
        *waits -= 1;
        if *waits == 0 {
            self.0.set_period(Duration::ZERO);
        }
    }
}

impl Ticker {
    /// How long a guest can keep a worker from other sources, and overrun its timeout.
    pub const TICK: Duration = Duration::from_millis(5);

    /// Calls `tick` on a thread of its own, until that returns false.
    pub fn start(tick: impl Fn() -> bool + Send + 'static) -> std::io::Result<Self> {
        let timer = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        let shared = Arc::new(Shared { timer, waits: Mutex::new(0), ticked: Notify::new() });
        let clock = shared.clone();
        thread::Builder::new().name("epochs".into()).spawn(move || {
            let wait_for_tick = || rustix::io::read(&clock.timer, &mut [0; size_of::<u64>()]);
            while retry_on_intr(wait_for_tick).is_ok() && tick() {
                clock.ticked.notify_waiters();
            }
        })?;
        Ok(Self(shared))
    }

    /// Runs `work` with the clock going, and gives up on it at `deadline`.
    pub async fn until<T>(&self, deadline: Instant, work: impl Future<Output = T>) -> Option<T> {
        let ticked = pin!(self.0.ticked.notified());
        let _wait = Wait::begin(&self.0);
        // Setting a timer wakes another worker, which costs more than most calls do. So one is set
        // only for work that outlasts a tick.
        let timer = async {
            ticked.await;
            sleep_until(deadline).await;
        };
        tokio::select! {
            biased;
            result = work => Some(result),
            () = timer => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use rustix::time::timerfd_gettime;

    use super::*;

    #[tokio::test]
    async fn the_clock_runs_until_the_last_of_overlapping_calls_has_ended() {
        let ticker = Ticker::start(|| true).unwrap();
        let is_running = || timerfd_gettime(&ticker.0.timer).unwrap().it_interval.tv_nsec > 0;
        for _ in 0..2 {
            assert!(!is_running());
            let outer = async {
                assert_eq!(ticker.until(Instant::now(), pending::<()>()).await, None);
                is_running()
            };
            let far_off = Instant::now() + Duration::from_hours(1);
            assert_eq!(ticker.until(far_off, outer).await, Some(true));
        }
    }
}

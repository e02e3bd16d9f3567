//! The states that a source can be in, and every move between them. `docs/development.md` draws
//! them.

use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::collect::harmful::HarmfulBatches;
use crate::collect::plugin_host::Plugin;
use crate::collect::version::Version;
use crate::plugin::LoadError;
use crate::sys::schedule::{Backoff, Schedule};

/// A reader that comes this much before a tick takes it too. Otherwise one that comes once an
/// interval would often just miss it.
const EARLINESS: Duration = Duration::from_secs(1);

/// The task that reads and compiles the assigned plugin.
pub type Load = AbortOnDropHandle<Result<Plugin, LoadError>>;

#[derive(Default)]
pub enum Lifecycle {
    /// Nothing runs, and only a new assignment will change that: the source is disabled, or its
    /// plugin has failed for good.
    #[default]
    Stopped,
    /// A built-in with nothing to do is not even loaded, until it gets an event or config.
    Idle,
    /// Nothing runs yet.
    Loading(Load),
    /// The plugin has failed to start for a reason that may pass, and is loaded again at this time.
    Waiting(Instant),
    /// Only a new assignment will replace this version.
    Running(Running),
    /// The old version runs on while the assigned one loads.
    Swapping(Running, Load),
    /// The old version runs on, and the assigned one is loaded again at this time.
    SwapPostponed(Running, Instant),
}

impl Lifecycle {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::Idle => "idle",
            Self::Loading(_) => "loading",
            Self::Waiting(_) => "waiting",
            Self::Running(_) => "running",
            Self::Swapping(..) => "swapping",
            Self::SwapPostponed(..) => "swap postponed",
        }
    }

    /// Any load that was under way or planned is given up.
    pub fn start_load(&mut self, load: Load) {
        *self = match self.stop() {
            Some(old) => Self::Swapping(old, load),
            None => Self::Loading(load),
        };
    }

    /// The load has ended or is no longer wanted. Whatever runs stays.
    pub fn end_load(&mut self) {
        *self = self.stop().map_or(Self::Stopped, Self::Running);
    }

    pub fn postpone_load(&mut self, until: Instant) {
        *self = match self.stop() {
            Some(old) => Self::SwapPostponed(old, until),
            None => Self::Waiting(until),
        };
    }

    /// The assigned version takes the place of any other.
    pub fn run(&mut self, version: Version) {
        *self = Self::Running(Running::new(version));
    }

    /// Leaves the source stopped, and returns what was running.
    pub fn stop(&mut self) -> Option<Running> {
        match std::mem::take(self) {
            Self::Running(running)
            | Self::Swapping(running, _)
            | Self::SwapPostponed(running, _) => Some(running),
            Self::Stopped | Self::Idle | Self::Loading(_) | Self::Waiting(_) => None,
        }
    }

    pub fn running(&self) -> Option<&Running> {
        match self {
            Self::Running(running)
            | Self::Swapping(running, _)
            | Self::SwapPostponed(running, _) => Some(running),
            Self::Stopped | Self::Idle | Self::Loading(_) | Self::Waiting(_) => None,
        }
    }

    pub fn running_mut(&mut self) -> Option<&mut Running> {
        self.running_and_load().0
    }

    /// The source waits on both at once.
    pub fn running_and_load(&mut self) -> (Option<&mut Running>, Option<&mut Load>) {
        match self {
            Self::Stopped | Self::Idle | Self::Waiting(_) => (None, None),
            Self::Loading(load) => (None, Some(load)),
            Self::Running(running) | Self::SwapPostponed(running, _) => (Some(running), None),
            Self::Swapping(running, load) => (Some(running), Some(load)),
        }
    }

    /// When a load that was put off is due.
    pub fn next_load(&self) -> Option<Instant> {
        match self {
            Self::Waiting(at) | Self::SwapPostponed(_, at) => Some(*at),
            Self::Stopped
            | Self::Idle
            | Self::Loading(_)
            | Self::Running(_)
            | Self::Swapping(..) => None,
        }
    }
}

/// A version, and when it is called.
pub struct Running {
    pub version: Version,
    pub harmful: HarmfulBatches,
    pub next_call: NextCall,
    schedule: Schedule,
    backoff: Backoff,
}

#[derive(Clone, Copy, PartialEq)]
pub enum NextCall {
    OnSchedule,
    /// The tick waits for a reader's call, but for one more interval at most.
    WithReader,
    /// The instance is lost, and a new one is started at this time.
    Restart(Instant),
}

impl Running {
    fn new(version: Version) -> Self {
        Self {
            schedule: Schedule::new(&version.spec.name, version.spec.interval, Instant::now()),
            version,
            next_call: NextCall::OnSchedule,
            backoff: Backoff::default(),
            harmful: HarmfulBatches::default(),
        }
    }

    pub fn due(&self) -> Instant {
        match self.next_call {
            NextCall::OnSchedule => self.schedule.next(),
            NextCall::WithReader => self.schedule.next() + self.version.spec.interval,
            NextCall::Restart(at) => at,
        }
    }

    /// Whether a call for a reader would now be the scheduled one.
    pub fn awaits_reader(&self) -> bool {
        self.next_call == NextCall::WithReader && self.schedule.next() <= Instant::now() + EARLINESS
    }

    /// Comes before each scheduled call. Returns how many ticks were missed since the last.
    pub fn take_tick(&mut self) -> u64 {
        match self.next_call {
            NextCall::OnSchedule => self.skip_past_ticks().saturating_sub(1),
            // The next call must not follow so soon that its rates are over a mere moment.
            NextCall::WithReader => {
                let late = Instant::now().saturating_duration_since(self.due());
                self.schedule.restart_at(Instant::now());
                (late.as_nanos() / self.version.spec.interval.as_nanos()) as u64
            }
            // Ticks that pass during a backoff are not missed: none was meant to be taken.
            NextCall::Restart(_) => {
                self.skip_past_ticks();
                0
            }
        }
    }

    pub fn leave_tick_to_reader(&mut self) {
        if self.next_call == NextCall::OnSchedule {
            self.next_call = NextCall::WithReader;
        }
    }

    /// Moves the schedule past the present, and returns how many ticks that passed over.
    pub fn skip_past_ticks(&mut self) -> u64 {
        self.schedule.skip_to(Instant::now())
    }

    /// Follows each call. A version that has lost its instance gets a new one after a backoff.
    pub fn plan_next_call(&mut self) {
        if self.version.has_instance() {
            self.next_call = NextCall::OnSchedule;
            self.backoff = Backoff::default();
            return;
        }
        let wait = self.backoff.next_wait(self.version.spec.interval);
        tracing::debug!(source = %self.version.spec.name, "gets a new instance in {wait:?}");
        self.next_call = NextCall::Restart(Instant::now() + wait);
    }
}

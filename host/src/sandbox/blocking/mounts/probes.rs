//! Asks many mounts for their usage at once. One that hangs keeps one thread, whoever asks.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, thread};

use foldhash::{HashMap, HashSet};
use parking_lot::{Condvar, Mutex};
use rustix::io::Errno;

use super::table::Mount;
use crate::sandbox::bindings::host::DiskUsage;

/// This leaves room under 4,915, the lowest of systemd's usual limits on a service's tasks.
const MAX_THREADS: usize = 4096;
const STACK_BYTES: usize = 128 << 10;
/// While mounts wait for a thread, the number of threads doubles this often.
const GROWTH_PERIOD: Duration = Duration::from_millis(5);
/// A mount that takes this long is worth no guest's wait.
const SLOW: Duration = Duration::from_millis(500);
/// A quick answer serves only the calls that were under way when it came.
const QUICK_ANSWER_LIFE: Duration = Duration::from_secs(10);
const SLOW_ANSWER_LIFE: Duration = Duration::from_mins(10);

#[derive(Clone, Copy)]
pub struct Answer {
    pub usage: Result<DiskUsage, Errno>,
    pub at: Instant,
    pub was_slow: bool,
}

/// What is known of one mount.
#[derive(Clone, Copy, Default)]
pub struct Probe {
    is_queued: bool,
    /// When it was asked, if it has not answered since.
    pub silent_since: Option<Instant>,
    pub answer: Option<Answer>,
}

#[derive(Default)]
pub struct Probes {
    state: Mutex<State>,
    answered: Condvar,
}

#[derive(Default)]
struct State {
    probes: HashMap<Mount, Probe>,
    queue: VecDeque<Mount>,
    threads: usize,
    /// Whether some thread is starting more threads for the queue.
    is_growing: bool,
}

impl Probes {
    pub fn is_empty(&self) -> bool {
        self.state.lock().probes.is_empty()
    }

    pub fn get(&self, mount: &Mount) -> Probe {
        self.state.lock().probes.get(mount).copied().unwrap_or_default()
    }

    /// Blocks while the mount is silent, until it has been so for `patience`.
    pub fn wait_for(&self, mount: &Mount, patience: Duration) -> Probe {
        let mut state = self.state.lock();
        loop {
            let probe = state.probes.get(mount).copied().unwrap_or_default();
            match probe.silent_since.map(|since| since + patience) {
                Some(deadline) if Instant::now() < deadline => {
                    self.answered.wait_until(&mut state, deadline);
                }
                _ => return probe,
            }
        }
    }

    /// Asks each mount that is not being asked already, and does not wait.
    pub fn ask(self: &Arc<Self>, mounts: impl IntoIterator<Item = Mount>) {
        let state = &mut *self.state.lock();
        for mount in mounts {
            let probe = state.probes.entry(mount.clone()).or_default();
            if !probe.is_queued && probe.silent_since.is_none() {
                probe.is_queued = true;
                state.queue.push_back(mount);
            }
        }
        if !state.queue.is_empty() && !state.is_growing {
            state.is_growing = self.spawn(Self::grow).is_ok();
        }
    }

    pub fn forget_old_answers(&self) {
        self.state.lock().probes.retain(|_, probe| {
            probe.answer.take_if(|answer| {
                answer.at.elapsed()
                    > if answer.was_slow { SLOW_ANSWER_LIFE } else { QUICK_ANSWER_LIFE }
            });
            probe.is_queued || probe.silent_since.is_some() || probe.answer.is_some()
        });
    }

    fn spawn(self: &Arc<Self>, work: fn(&Arc<Self>)) -> io::Result<()> {
        let probes = self.clone();
        let builder = thread::Builder::new().name("mounts".into()).stack_size(STACK_BYTES);
        builder.spawn(move || work(&probes)).map(drop)
    }

    /// A few threads get through thousands of healthy mounts, and each hung one takes a thread.
    fn grow(self: &Arc<Self>) {
        let mut more = 1_usize;
        loop {
            let has_room = (0..more).all(|_| self.add_thread());
            thread::sleep(GROWTH_PERIOD);
            let mut state = self.state.lock();
            if !has_room {
                state.guess_at_the_queue();
            }
            if !has_room || state.queue.is_empty() {
                state.is_growing = false;
                return;
            }
            more = (more * 2).min(state.queue.len());
        }
    }

    fn add_thread(self: &Arc<Self>) -> bool {
        // A new thread counts itself out under this lock, so it cannot do so too early.
        let mut state = self.state.lock();
        let is_added = state.threads < MAX_THREADS && self.spawn(Self::work).is_ok();
        state.threads += usize::from(is_added);
        is_added
    }

    fn work(self: &Arc<Self>) {
        while let Some(mount) = self.next_to_ask() {
            let asked_at = Instant::now();
            // By its path, as a descriptor for each hung mount could use them all up.
            let usage = rustix::fs::statvfs(&mount.point).map(DiskUsage::from);
            let answer = Answer { usage, at: Instant::now(), was_slow: asked_at.elapsed() > SLOW };
            let probe = Probe { answer: Some(answer), ..Probe::default() };
            self.state.lock().probes.insert(mount, probe);
            self.answered.notify_all();
        }
    }

    /// `None` ends the thread.
    fn next_to_ask(&self) -> Option<Mount> {
        let mut state = self.state.lock();
        let Some(mount) = state.queue.pop_front() else {
            state.threads -= 1;
            return None;
        };
        let probe = state.probes.entry(mount.clone()).or_default();
        probe.is_queued = false;
        probe.silent_since = Some(Instant::now());
        Some(mount)
    }
}

impl State {
    /// With no more threads to be had, a mount that waits for one counts as silent if another of
    /// its type is. Guests try the others themselves.
    fn guess_at_the_queue(&mut self) {
        let silent = self.probes.iter().filter(|(_, probe)| probe.silent_since.is_some());
        let types: HashSet<String> = silent.map(|(mount, _)| mount.fs_type.clone()).collect();
        for mount in self.queue.iter().filter(|mount| types.contains(&mount.fs_type)) {
            let probe = self.probes.entry(mount.clone()).or_default();
            probe.silent_since.get_or_insert_with(Instant::now);
        }
    }
}

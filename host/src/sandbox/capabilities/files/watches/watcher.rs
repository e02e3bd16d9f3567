//! A watch's thread, which sleeps until the kernel has something to tell.

use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{EventfdFlags, Timespec, eventfd};
use rustix::fs::inotify;
use rustix::io::Errno;

use super::super::Files;
use super::super::access::Purpose;
use super::directory::{Reader, Shortage};
use super::pace::Pace;
use super::tree::{Channels, MAX_DIRECTORIES, Tree};
use crate::sandbox::bindings::files::{RemovedDirectory, Watch};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::SizeLimit;
use crate::sys::allocator;
use crate::sys::quota::{Lease, Quota};

/// Serials start at 1, so no signal has these tokens.
const CHANGES: u64 = 0;
const NUDGE: u64 = 1;
/// Whoever can make directories must not be able to keep the thread busy. Past a burst, it takes one
/// part in this many of a core.
const CPU_SHARE: u32 = 5;
const CPU_BURST: Duration = Duration::from_secs(2);
/// Directories come in groups, which one early call should cover.
const EARLY_CALL_DELAY: Duration = Duration::from_millis(250);
/// Early calls are this far apart at least, and further if they would take more than this part of a
/// core.
const EARLY_CALL_GAP: Duration = Duration::from_secs(1);
const EARLY_CALL_SHARE: f64 = 0.1;

/// Its thread ends when this is dropped.
pub struct Running {
    pub watcher: Arc<Watcher>,
}

impl Running {
    pub fn start(thread: Lease) -> Result<Self, AccessError> {
        let watcher = Arc::new(Watcher::new()?);
        let own = watcher.clone();
        let spawned = std::thread::Builder::new().name("watch".into()).spawn(move || {
            own.run();
            drop(thread);
        });
        spawned.map_err(|error| AccessError::Other(format!("cannot start a thread: {error}")))?;
        Ok(Self { watcher })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.watcher.is_ended.store(true, SeqCst);
        self.watcher.nudge();
    }
}

pub struct Watcher {
    channels: Arc<Channels>,
    /// An eventfd, by which the thread is made to look at its timers and its memory again.
    nudges: OwnedFd,
    is_ended: AtomicBool,
    /// It is held through system calls that may hang, so no async worker may take it.
    state: Mutex<State>,
    removed: Mutex<VecDeque<(RemovedDirectory, Lease)>>,
    memory: Arc<Quota>,
}

#[derive(Default)]
struct State {
    tree: Option<Tree>,
    /// The plugin wants early calls, and may have one from then on.
    early_calls_from: Option<Instant>,
    early_call_at: Option<Instant>,
    /// What the source had used when it last set the watch.
    cpu_seconds: Option<f64>,
}

impl Watcher {
    fn new() -> Result<Self, AccessError> {
        let inotify = inotify::init(inotify::CreateFlags::CLOEXEC | inotify::CreateFlags::NONBLOCK);
        let inotify = inotify.map_err(|errno| match errno {
            Errno::MFILE => AccessError::Other(
                "gaugebox's user has no inotify instance left; raise the sysctl \
                 fs.inotify.max_user_instances"
                    .into(),
            ),
            other => other.into(),
        })?;
        let nudges = eventfd(0, EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK)?;
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        for (source, token) in [(&inotify, CHANGES), (&nudges, NUDGE)] {
            epoll::add(&epoll, source, EventData::new_u64(token), EventFlags::IN)?;
        }
        Ok(Self {
            channels: Arc::new(Channels { epoll, inotify: Arc::new(inotify) }),
            nudges,
            is_ended: AtomicBool::new(false),
            state: Mutex::default(),
            removed: Mutex::default(),
            memory: Quota::new(0),
        })
    }

    /// Gives the removed directories, and a warning if some could not be followed.
    pub fn set(
        &self,
        files: &Files,
        watch: &Watch,
    ) -> Result<(Vec<RemovedDirectory>, Option<String>), AccessError> {
        let access = &files.access;
        access.check(&watch.root, Purpose::List)?;
        let limit = SizeLimit::of_batch(&access.scope.limits).bytes();
        self.memory.set_limit(limit);

        let mut state = self.state.lock();
        let due_before = state.next_timer();
        // What has happened by now must be in this answer, though the thread has yet to wake.
        self.take_events(&mut state, &self.wait(Some(Duration::ZERO)));
        let reader = Reader::new(files.clone(), watch);
        let tree = match state.tree.take() {
            Some(mut tree) if tree.reader.reads_as(&reader) => {
                tree.reader = reader;
                tree
            }
            earlier => {
                if earlier.as_ref().is_some_and(|earlier| earlier.reader.root != watch.root) {
                    self.removed.lock().clear();
                }
                // The two may watch one directory, for which inotify has one number.
                drop(earlier);
                Tree::new(reader, self.channels.clone(), self.memory.clone())
            }
        };
        let tree = state.tree.insert(tree);
        while tree.take_change() && !tree.reader.is_out_of_time() {}
        tree.follow(watch, access.scope.call_started_at().into());
        let warning = tree.shortage.take().map(|shortage| explain(shortage, &watch.root));
        state.plan_early_calls(watch.calls_early, access.scope.source.journal.cpu_seconds());
        self.pass_on(&mut state);
        if state.next_timer().is_some_and(|due| due_before.is_none_or(|before| due < before)) {
            self.nudge();
        }
        drop(state);

        // They may have been read for an earlier version, or under grants that have been revoked.
        let mut removed = self.removed.lock();
        let may_see = |path: &str, is_dir| access.allows(path, Purpose::Stat, is_dir);
        removed.retain_mut(|(RemovedDirectory { path, readings, .. }, _)| {
            readings.retain(|reading| may_see(&reading.file.replace("{}", path), false));
            may_see(&[&*watch.root, path].concat(), true)
        });
        Ok((removed.iter().map(|(directory, _)| directory.clone()).collect(), warning))
    }

    /// Stands for [`Self::set`] with the watch that this instance gave last, if that would find nothing
    /// to do or to tell. Returns whether it did. It touches no file, so an async worker may call it.
    pub fn renew(&self, files: &Files, calls_early: bool) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        let is_settled = |tree: &Tree| {
            Arc::ptr_eq(&tree.reader.files.access, &files.access) && tree.is_settled()
        };
        let is_quiet = state.tree.as_ref().is_some_and(is_settled)
            && self.removed.lock().is_empty()
            && self.wait(Some(Duration::ZERO)).is_empty();
        if is_quiet {
            state.plan_early_calls(calls_early, files.access.scope.source.journal.cpu_seconds());
        }
        is_quiet
    }

    pub fn forget_removed(&self, count: usize) {
        let mut removed = self.removed.lock();
        let count = count.min(removed.len());
        removed.drain(..count);
        removed.shrink_to_fit();
        if count > 0 {
            self.nudge();
        }
    }

    fn nudge(&self) {
        // It fails only if the thread has been nudged more often than can be counted.
        let _ = rustix::io::write(&self.nudges, &1_u64.to_ne_bytes());
    }

    fn run(&self) {
        let mut pace = Pace::new(CPU_BURST * CPU_SHARE, Instant::now());
        let mut next_timer: Option<Instant> = None;
        let mut burst = allocator::Burst::default();
        loop {
            let tokens = self.wait(next_timer.map(|at| at.duration_since(Instant::now())));
            if tokens.contains(&NUDGE) {
                let _ = rustix::io::read(&self.nudges, &mut [0; 8]);
            }
            if self.is_ended.load(SeqCst) {
                return;
            }
            let mut state = self.state.lock();
            let Some(tree) = &state.tree else { continue };
            let source = tree.reader.files.access.scope.source.clone();
            let ((), spent) = source.journal.charge(|| self.take_events(&mut state, &tokens));
            if state.early_call_at.take_if(|at| *at <= Instant::now()).is_some() {
                state.early_calls_from = None;
                source.early_call.notify_one();
            }
            next_timer = state.next_timer();
            drop(state);
            burst.release_if_over(self.memory.used());
            if let Some(until) = pace.charge(spent * CPU_SHARE, Instant::now()) {
                std::thread::sleep(until.duration_since(Instant::now()));
            }
        }
    }

    /// Gives the tokens of what is ready.
    fn wait(&self, patience: Option<Duration>) -> Vec<u64> {
        let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
        let mut buffer = [MaybeUninit::uninit(); 64];
        let ready = epoll::wait(&self.channels.epoll, &mut buffer, patience.as_ref());
        let events = ready.into_iter().flat_map(|(events, _)| &*events);
        events.map(|event| { event.data }.u64()).collect()
    }

    /// Signals come first, as their directories may be about to go.
    fn take_events(&self, state: &mut State, tokens: &[u64]) {
        let Some(tree) = &mut state.tree else { return };
        tree.take_signals(tokens.iter().filter(|token| ![CHANGES, NUDGE].contains(token)));
        tree.take_change();
        tree.take_timer();
        self.pass_on(state);
    }

    fn pass_on(&self, state: &mut State) {
        let Some(tree) = &mut state.tree else { return };
        self.removed.lock().extend(std::mem::take(&mut tree.removed));
        if std::mem::take(&mut tree.has_unseen) && state.early_call_at.is_none() {
            let soon = Instant::now() + EARLY_CALL_DELAY;
            state.early_call_at = state.early_calls_from.map(|from| from.max(soon));
        }
    }
}

impl State {
    fn next_timer(&self) -> Option<Instant> {
        self.tree.as_ref()?.next_timer().into_iter().chain(self.early_call_at).min()
    }

    fn plan_early_calls(&mut self, are_wanted: bool, cpu_seconds: f64) {
        let last_call = cpu_seconds - self.cpu_seconds.replace(cpu_seconds).unwrap_or(cpu_seconds);
        let gap = Duration::try_from_secs_f64(last_call / EARLY_CALL_SHARE).unwrap_or_default();
        let from = Some(Instant::now() + gap.max(EARLY_CALL_GAP));
        self.early_calls_from = from.max(self.early_calls_from).filter(|_| are_wanted);
        self.early_call_at = None;
    }
}

fn explain(shortage: Shortage, root: &str) -> String {
    let cause = match shortage {
        Shortage::Descriptors => "gaugebox has no descriptor to spare; raise its `ulimit -n`",
        Shortage::InotifyWatches => {
            "gaugebox's user has no inotify watch left; raise the sysctl fs.inotify.max_user_watches"
        }
        Shortage::Directories => &format!("a watch can have only {MAX_DIRECTORIES}"),
        Shortage::Memory => {
            "their readings take too much memory; raise `memory` and `max-read-size`, or shorten \
             `interval`"
        }
    };
    format!("some directories in {root} are not followed between calls, as {cause}")
}

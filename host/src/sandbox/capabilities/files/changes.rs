//! Tells a guest that directories have not changed, so that it need not list them again. While they
//! have not, that takes one system call and no thread.

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use wasmtime::component::LinkerInstance;

use super::access::{Access, Purpose};
use super::kept::{CGROUP, CGROUP2};
use super::{Files, own_link};
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sys::quota::{Lease, Quota};

/// These are for all sources together. A user may have as few as 128 instances of inotify and 8,192
/// watches, and this mere saving must leave enough for what cannot do without them.
static NOTIFIERS: LazyLock<Arc<Quota>> = LazyLock::new(|| Quota::new(16));
static DIRECTORIES: LazyLock<Arc<Quota>> = LazyLock::new(|| Quota::new(2048));
/// As many as the kernel queues by default.
const MAX_EVENTS: usize = 16_384;
/// Directories that could not be followed are tried again after this long.
const RETRY: Duration = Duration::from_mins(1);
const TMPFS: u64 = 0x0102_1994;
const EXT: u64 = 0xef53;
const XFS: u64 = 0x5846_5342;
const BTRFS: u64 = 0x9123_683e;
/// inotify does not hear of what another machine changes, or the kernel itself, as in procfs.
const FILE_SYSTEMS_THAT_TELL: [u64; 6] = [CGROUP, CGROUP2, TMPFS, EXT, XFS, BTRFS];

/// What one instance follows.
pub struct Changes {
    files: Files,
    notifier: Option<Arc<Notifier>>,
    /// inotify's number for each directory.
    numbers: BTreeSet<i32>,
    places: Option<Lease>,
    last: Option<Question>,
}

struct Question {
    digest: u64,
    /// It is there if its directories are not followed.
    retry_at: Option<Instant>,
}

impl Changes {
    pub fn new(files: Files) -> Self {
        Self { files, notifier: None, numbers: BTreeSet::new(), places: None, last: None }
    }

    async fn has_any(&mut self, paths: Vec<String>) -> bool {
        let access = &self.files.access;
        // So a recording has every listing, and a guest takes the same path when that is played.
        if access.scope.source.recorder.is_some() {
            return true;
        }
        let digest = access.digest(&paths);
        // Events are taken first, so that none is lost of a directory that is replaced meanwhile.
        let has_events = self.notifier.as_ref().is_some_and(|notifier| notifier.take_events());
        let same = self.last.as_ref().filter(|last| last.digest == digest);
        match same.map(|last| last.retry_at) {
            Some(None) if !has_events => return false,
            Some(Some(retry_at)) if Instant::now() < retry_at => return true,
            _ => self.last = None,
        }
        let retry_at = (!self.follow(paths).await).then(|| Instant::now() + RETRY);
        self.last = Some(Question { digest, retry_at });
        true
    }

    /// Follows all of these and no others, or else none. Returns which.
    async fn follow(&mut self, paths: Vec<String>) -> bool {
        let access = self.files.access.clone();
        let may_list = |path: &String| access.allows(path, Purpose::List, true);
        if self.notifier.is_none() && paths.first().is_some_and(may_list) {
            self.notifier = Notifier::new(&access.scope).map(Arc::new);
        }
        let Some(notifier) = self.notifier.clone() else { return false };
        self.places = None;
        let places = DIRECTORIES.take(paths.len());
        let paths = if places.is_some() { paths } else { Vec::new() };
        let adder = notifier.clone();
        let added = self.files.each(paths, move |path| adder.add(&access, path)).await;

        self.places = places.filter(|_| added.iter().all(Result::is_ok));
        let is_whole = self.places.is_some();
        let added: BTreeSet<i32> = added.into_iter().flatten().collect();
        let held = &self.numbers | &added;
        self.numbers = if is_whole { added } else { BTreeSet::new() };
        for &number in held.difference(&self.numbers) {
            // The kernel has dropped it already if the directory is gone.
            let _ = inotify::remove_watch(&notifier.inotify, number);
        }
        is_whole
    }
}

struct Notifier {
    inotify: OwnedFd,
    /// A mount changes what is at a path, and inotify does not tell of that.
    mounts: File,
    _descriptors: [Lease; 2],
    _place: Lease,
}

impl Notifier {
    fn new(scope: &Scope) -> Option<Self> {
        Some(Self {
            _descriptors: scope.take_place(2).ok()?,
            _place: NOTIFIERS.take(1)?,
            inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            mounts: File::open("/proc/self/mountinfo").ok()?,
        })
    }

    fn add(&self, access: &Access, path: &str) -> Result<i32, AccessError> {
        let directory = access.check(path, Purpose::List)?.found;
        let kind = rustix::fs::fstatfs(&directory.fd)?.f_type as u64;
        if directory.through_links.is_some() || !FILE_SYSTEMS_THAT_TELL.contains(&kind) {
            return Err(AccessError::Other("it can change unheard".into()));
        }
        let entries = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE;
        let itself = WatchFlags::DELETE_SELF | WatchFlags::MOVE_SELF | WatchFlags::ONLYDIR;
        Ok(inotify::add_watch(&self.inotify, own_link(&directory.fd), entries | itself)?)
    }

    /// Returns whether there were any. It never blocks.
    fn take_events(&self) -> bool {
        let mut sources =
            [PollFd::new(&self.inotify, PollFlags::IN), PollFd::new(&self.mounts, PollFlags::PRI)];
        if poll(&mut sources, Some(&Timespec::default())).is_err() {
            return true;
        }
        let [has_queue, has_new_mounts] = sources.map(|source| !source.revents().is_empty());
        (has_queue && self.drain_queue()) || has_new_mounts
    }

    /// Returns whether it held more than word of the directories that are no longer followed.
    fn drain_queue(&self) -> bool {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        let mut has_changes = false;
        for _ in 0..MAX_EVENTS {
            match events.next() {
                Ok(event) => has_changes |= !event.events().contains(ReadFlags::IGNORED),
                Err(errno) => return has_changes || errno != rustix::io::Errno::AGAIN,
            }
        }
        true
    }
}

pub fn link_changes<T: Send>(
    system: &mut LinkerInstance<T>,
    get: fn(&mut T) -> &mut Changes,
) -> wasmtime::Result<()> {
    system.func_wrap_async("directories-changed", move |mut store, (paths,)| {
        Box::new(async move { Ok((get(store.data_mut()).has_any(paths).await,)) })
    })
}

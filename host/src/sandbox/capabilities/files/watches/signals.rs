//! Kernel files that tell when they change, as `cgroup.events` does.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::epoll::{self, EventData, EventFlags};

use super::super::access::{Access, Purpose};
use super::super::kept::{KernelFile, recall_loan};
use super::super::part::open_regular;
use super::super::read::read_up_to;
use super::pace::Pace;
use crate::sys::descriptors::BUDGET;
use crate::sys::quota::Lease;

/// A group at its memory limit signals a hundred times a second, for as long as it stays there.
/// Past a burst, a file is heeded once in this time.
const PERIOD: Duration = Duration::from_secs(1);
const BURST: u32 = 20;
/// A larger file is read as one that never signals.
const MAX_BYTES: usize = 64 << 10;

/// It has a descriptor of its own. The kernel tells each of a change only until that is next read, and
/// the plugin could read a shared one first.
pub struct Signal {
    file: KernelFile,
    pace: Pace,
    _place: Lease,
}

pub struct NoDescriptor;

impl Signal {
    /// Gives `None` for a file that is missing, refused or not the kernel's.
    pub fn open(access: &Access, path: &str) -> Result<Option<Self>, NoDescriptor> {
        let is_builtin = access.scope.source.runs_builtin();
        let places = if is_builtin { &BUDGET.builtins_signals } else { &BUDGET.signals };
        // A borrower may take the place again first.
        let _place = loop {
            match places.take(1) {
                Some(place) => break place,
                None if is_builtin && recall_loan() => {}
                None => return Err(NoDescriptor),
            }
        };
        let opened = access.check(path, Purpose::Read).and_then(|file| open_regular(&file));
        let file = opened.ok().and_then(|file| KernelFile::recognize(file.into()));
        let pace = Pace::new(PERIOD * BURST, Instant::now());
        // A file that has never been read counts as changed.
        Ok(file.map(|file| Self { file, pace, _place }).filter(|new| new.read().is_some()))
    }

    /// The file is then quiet until it next changes.
    pub fn read(&self) -> Option<Vec<u8>> {
        read_up_to(&self.file.fd, self.file.pieces, MAX_BYTES).ok()?.ok()
    }

    pub fn listen(&self, epoll: &OwnedFd, token: u64) {
        // This fails for a file that never signals, and for one that is listened to already.
        let _ = epoll::add(epoll, &self.file.fd, EventData::new_u64(token), EventFlags::PRI);
    }

    /// Counts one signal. After too many it stops listening, and returns when to listen again.
    pub fn count(&mut self, epoll: &OwnedFd) -> Option<Instant> {
        let until = self.pace.charge(PERIOD, Instant::now())?;
        let _ = epoll::delete(epoll, &self.file.fd);
        Some(until)
    }
}

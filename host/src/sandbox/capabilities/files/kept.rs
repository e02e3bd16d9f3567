//! Kernel files that stay open between calls. Reading one again from its start gives fresh values,
//! for a sixth of the cost of finding, checking and opening it.

use std::os::fd::OwnedFd;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use parking_lot::Mutex;

use super::root::{Allowed, kernel_tree};
use crate::sys::descriptors::BUDGET;
use crate::sys::quota::Lease;

/// A link can come to lead elsewhere, as when a network interface is renamed.
const LINK_LIFE: Duration = Duration::from_mins(1);
const PROCFS: u64 = 0x9fa0;
const SYSFS: u64 = 0x6265_6572;
pub const CGROUP: u64 = 0x0027_e0eb;
pub const CGROUP2: u64 = 0x6367_7270;
/// Unlike a cgroup's other files, these come a page at a time. cgroup v1 answers a kept one from a
/// list that it made earlier, so there they are opened each time.
const LISTS: [&str; 4] = ["/cgroup.procs", "/cgroup.threads", "/tasks", "/memory.kmem.slabinfo"];

/// The tables that have had descriptors on loan from the built-ins' signals.
static BORROWERS: Mutex<Vec<Weak<Mutex<Table>>>> = Mutex::new(Vec::new());

/// The files that one instance keeps open.
#[derive(Default)]
pub struct KeptFiles(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    /// The key is the path as the guest asks for it.
    files: IndexMap<Box<str>, Kept, RandomState>,
    /// The place after that of the last file found.
    next: usize,
}

impl Table {
    /// A guest asks in much the same order at each call. Among thousands of files, trying the next
    /// one spares most of a lookup's cache misses.
    fn find(&mut self, path: &str) -> Option<&mut Kept> {
        let place = match self.files.get_index(self.next) {
            Some((next, _)) if **next == *path => self.next,
            _ => self.files.get_index_of(path)?,
        };
        self.next = place + 1;
        Some(&mut self.files[place])
    }
}

pub struct KernelFile {
    pub fd: OwnedFd,
    pub pieces: Pieces,
}

/// How a file gives its text, which tells whether a short read is its end.
#[derive(Clone, Copy)]
pub enum Pieces {
    /// All at once, as a cgroup's files do.
    One,
    /// As many short lines as fit in a page, as a cgroup's lists do.
    Pages,
    Unknown,
}

impl KernelFile {
    pub fn recognize(fd: OwnedFd) -> Option<Self> {
        match rustix::fs::fstatfs(&fd).ok()?.f_type as u64 {
            PROCFS | SYSFS => Some(Self { fd, pieces: Pieces::Unknown }),
            CGROUP | CGROUP2 => Some(Self { fd, pieces: Pieces::One }),
            _ => None,
        }
    }
}

/// A file that has passed its checks.
#[derive(Clone)]
pub enum Known {
    /// It is shared, so that a read that blocks holds no lock.
    Open(Arc<KernelFile>),
    /// A list of cgroup v1's, on the file system with this number.
    List { device: u64 },
}

struct Kept {
    file: Known,
    was_used: bool,
    expires: Option<Instant>,
    /// The revision of the grants that the file was checked against.
    revision: u64,
    place: Option<Place>,
}

enum Place {
    Own { _lease: Lease },
    Borrowed { _leases: [Lease; 2] },
}

/// Closes a kept file whose descriptor is a signal's by rights. Returns whether there was one.
pub fn recall_loan() -> bool {
    BORROWERS.lock().iter().filter_map(Weak::upgrade).any(|table| {
        let files = &mut table.lock().files;
        let borrowed =
            files.values().rposition(|kept| matches!(kept.place, Some(Place::Borrowed { .. })));
        borrowed.and_then(|index| files.swap_remove_index(index)).is_some()
    })
}

impl KeptFiles {
    pub fn get(&self, path: &str, revision: u64) -> Option<Known> {
        let mut table = self.0.lock();
        let kept = table.find(path).filter(|kept| kept.revision == revision)?;
        kept.was_used = true;
        Some(kept.file.clone())
    }

    /// Keeps a file if it is the kernel's and there is room.
    pub fn offer(&self, path: &str, allowed: &Allowed, file: OwnedFd, revision: u64) {
        let resolved = allowed.resolved();
        if path != allowed.path || kernel_tree(resolved).is_none() {
            return;
        }
        let is_list = LISTS.iter().any(|name| resolved.ends_with(name));
        let is_on = |kind| rustix::fs::fstatfs(&file).is_ok_and(|fs| fs.f_type as u64 == kind);
        let (file, place) = if is_list && is_on(CGROUP) {
            (Known::List { device: allowed.stat.st_dev }, None)
        } else if let Some(place) = self.take_place()
            && let Some(mut file) = KernelFile::recognize(file)
        {
            if is_list && matches!(file.pieces, Pieces::One) {
                file.pieces = Pieces::Pages;
            }
            (Known::Open(Arc::new(file)), Some(place))
        } else {
            return;
        };
        let expires = (resolved != path).then(|| Instant::now() + LINK_LIFE);
        let kept = Kept { file, was_used: true, expires, revision, place };
        self.0.lock().files.insert(path.into(), kept);
    }

    fn take_place(&self) -> Option<Place> {
        if let Some(_lease) = BUDGET.kept.take(1) {
            return Some(Place::Own { _lease });
        }
        let _leases = [BUDGET.loans.take(1)?, BUDGET.builtins_signals.take(1)?];
        let own = Arc::downgrade(&self.0);
        let mut borrowers = BORROWERS.lock();
        borrowers.retain(|table| table.strong_count() > 0 && !table.ptr_eq(&own));
        borrowers.push(own);
        Some(Place::Borrowed { _leases })
    }

    pub fn close(&self, path: &str) {
        self.0.lock().files.swap_remove(path);
    }

    pub fn close_unused(&self) {
        let files = &mut self.0.lock().files;
        let now = Instant::now();
        files.retain(|_, kept| {
            std::mem::take(&mut kept.was_used) && kept.expires.is_none_or(|at| now < at)
        });
        if files.len() < files.capacity() / 8 {
            files.shrink_to_fit();
        }
    }
}

//! Kernel files that stay open between calls. Reading one again from its start gives fresh values,
//! for a sixth of the cost of finding, checking and opening it.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::access::{Allowed, kernel_tree};
use crate::resources::descriptors;
use crate::resources::quota::Lease;

/// A link can come to lead elsewhere, as when a network interface is renamed.
const LINK_LIFE: Duration = Duration::from_mins(1);
const PROCFS: u64 = 0x9fa0;
const SYSFS: u64 = 0x6265_6572;
const CGROUP: u64 = 0x0027_e0eb;
const CGROUP2: u64 = 0x6367_7270;
/// cgroup v1 answers these from a list that it makes once for each open file.
const NEVER_KEPT: [&str; 3] = ["/cgroup.procs", "/cgroup.threads", "/tasks"];

/// One instance's, by the path that it asks for.
#[derive(Default)]
pub struct KeptFiles(Mutex<HashMap<Box<str>, Kept>>);

pub struct KernelFile {
    pub fd: OwnedFd,
    /// The kernel makes its whole text at once, so a short read is its end. On a cgroup file system
    /// that holds for all but those that are never kept.
    pub is_one_piece: bool,
}

impl KernelFile {
    pub fn recognize(fd: OwnedFd) -> Option<Self> {
        match rustix::fs::fstatfs(&fd).ok()?.f_type as u64 {
            PROCFS | SYSFS => Some(Self { fd, is_one_piece: false }),
            CGROUP | CGROUP2 => Some(Self { fd, is_one_piece: true }),
            _ => None,
        }
    }
}

struct Kept {
    /// Shared, so that a read that blocks holds no lock.
    file: Arc<KernelFile>,
    was_used: bool,
    expires: Option<Instant>,
    /// Of the grants that it was checked against.
    revision: u64,
    _place: Lease,
}

impl KeptFiles {
    pub fn get(&self, path: &str, revision: u64) -> Option<Arc<KernelFile>> {
        let mut files = self.0.lock();
        let kept = files.get_mut(path).filter(|kept| kept.revision == revision)?;
        kept.was_used = true;
        Some(kept.file.clone())
    }

    /// Keeps a file if it is the kernel's and there is room.
    pub fn offer(&self, path: &str, allowed: &Allowed, file: OwnedFd, revision: u64) {
        let resolved = allowed.resolved();
        if path == allowed.path
            && kernel_tree(resolved).is_some()
            && !NEVER_KEPT.iter().any(|name| resolved.ends_with(name))
            && let Some(_place) = descriptors::BUDGET.kept.take(1)
            && let Some(file) = KernelFile::recognize(file)
        {
            let expires = (resolved != path).then(|| Instant::now() + LINK_LIFE);
            let kept = Kept { file: Arc::new(file), was_used: true, expires, revision, _place };
            self.0.lock().insert(path.into(), kept);
        }
    }

    pub fn close(&self, path: &str) {
        self.0.lock().remove(path);
    }

    pub fn close_unused(&self) {
        let (mut files, now) = (self.0.lock(), Instant::now());
        files.retain(|_, kept| {
            std::mem::take(&mut kept.was_used) && kept.expires.is_none_or(|at| now < at)
        });
        if files.len() < files.capacity() / 8 {
            files.shrink_to_fit();
        }
    }
}

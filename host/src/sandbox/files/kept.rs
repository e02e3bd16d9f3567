//! Kernel files that stay open between calls. Reading one again from its start gives fresh values,
//! for a sixth of the cost of finding, checking and opening it.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::access::{Allowed, kernel_tree};
use crate::descriptors;
use crate::quota::Lease;

/// A link can come to lead elsewhere, as when a network interface is renamed.
const LINK_LIFE: Duration = Duration::from_mins(1);
/// procfs, sysfs, cgroup and cgroup2.
const KERNEL_FILE_SYSTEMS: [u64; 4] = [0x9fa0, 0x6265_6572, 0x0027_e0eb, 0x6367_7270];
/// cgroup v1 answers these from a list that it makes once for each open file.
const NEVER_KEPT: [&str; 3] = ["/cgroup.procs", "/cgroup.threads", "/tasks"];

/// One instance's, by the path that it asks for.
#[derive(Default)]
pub struct KeptFiles(Mutex<HashMap<Box<str>, Kept>>);

struct Kept {
    /// Shared, so that a read that blocks holds no lock.
    file: Arc<OwnedFd>,
    was_used: bool,
    expires: Option<Instant>,
    /// Of the grants that it was checked against.
    revision: u64,
    _place: Lease,
}

impl KeptFiles {
    pub fn get(&self, path: &str, revision: u64) -> Option<Arc<OwnedFd>> {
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
            && is_kernels(&file)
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

pub fn is_kernels(file: &OwnedFd) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|fs| KERNEL_FILE_SYSTEMS.contains(&(fs.f_type as u64)))
}

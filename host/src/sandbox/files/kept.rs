//! Kernel files that stay open between calls. Reading one again from its start gives fresh values,
//! for a sixth of the cost of finding, checking and opening it.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::access::{Allowed, kernel_tree};

/// Over all sources. Each costs 4 to 5 KiB of kernel memory.
const MAX_KEPT: u64 = 16_384;
/// Left for connections, state files and reads that are not kept.
const SPARE_DESCRIPTORS: u64 = 2048;
/// A link can come to lead elsewhere, as when a network interface is renamed.
const LINK_LIFE: Duration = Duration::from_mins(1);
/// procfs, sysfs, cgroup and cgroup2.
const KERNEL_FILE_SYSTEMS: [u64; 4] = [0x9fa0, 0x6265_6572, 0x0027_e0eb, 0x6367_7270];
/// cgroup v1 answers these from a list that it makes once for each open file.
const NEVER_KEPT: [&str; 3] = ["/cgroup.procs", "/cgroup.threads", "/tasks"];

pub static FREE_PLACES: LazyLock<AtomicUsize> = LazyLock::new(|| {
    let limit = getrlimit(Resource::Nofile);
    // If it cannot be raised, fewer files are kept.
    let _ = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit });
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let spare = SPARE_DESCRIPTORS.min(descriptors / 4 * 3);
    AtomicUsize::new(MAX_KEPT.min(descriptors - spare) as usize)
});

/// One instance's, by the path that it asks for.
#[derive(Default)]
pub struct KeptFiles(Mutex<HashMap<Box<str>, Kept>>);

struct Kept {
    /// Shared, so that a read that blocks holds no lock.
    file: Arc<OwnedFd>,
    was_used: bool,
    expires: Option<Instant>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        FREE_PLACES.fetch_add(1, Relaxed);
    }
}

impl KeptFiles {
    pub fn get(&self, path: &str) -> Option<Arc<OwnedFd>> {
        let mut files = self.0.lock();
        let kept = files.get_mut(path)?;
        kept.was_used = true;
        Some(kept.file.clone())
    }

    /// Keeps a file if it is the kernel's and there is room.
    pub fn offer(&self, path: &str, allowed: &Allowed, file: OwnedFd) {
        let resolved = allowed.resolved();
        let is_kernels = || {
            rustix::fs::fstatfs(&file)
                .is_ok_and(|fs| KERNEL_FILE_SYSTEMS.contains(&(fs.f_type as u64)))
        };
        if path == allowed.path
            && kernel_tree(resolved).is_some()
            && !NEVER_KEPT.iter().any(|name| resolved.ends_with(name))
            && FREE_PLACES.load(Relaxed) > 0
            && is_kernels()
            && FREE_PLACES.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(1)).is_ok()
        {
            let expires = (resolved != path).then(|| Instant::now() + LINK_LIFE);
            self.0
                .lock()
                .insert(path.into(), Kept { file: Arc::new(file), was_used: true, expires });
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

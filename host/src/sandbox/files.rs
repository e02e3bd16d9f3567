//! A guest's access to files: checked against its grants, in batches, off the async workers.

mod access;
mod batch;
mod kept;
mod off_limits;
mod read;
mod root;
mod survey;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use access::Access;
pub use batch::StuckPaths;
use kept::KeptFiles;
pub use off_limits::OffLimits;
pub use root::Root;
use rustix::io::Errno;
use tokio::time::Instant;

use super::bindings::host::{DirEntry, DiskUsage, FileInfo, IoError};
use super::{Sandbox, Tenant};
use crate::grants::Grants;

const MAX_BATCH_BYTES: usize = 64 << 20;

pub struct Files {
    access: Arc<Access>,
    kept: Arc<KeptFiles>,
    batch_bytes: usize,
}

impl Files {
    pub fn new(sandbox: &Sandbox, tenant: Tenant, grants: Grants, memory_limit: usize) -> Self {
        let (root, clock) = (sandbox.root.clone(), sandbox.epochs.clone());
        Self {
            access: Arc::new(Access { root, clock, tenant, grants, ceiling: None }),
            kept: Arc::default(),
            // A guest can survive `too-large`, but not a result that overflows its memory.
            batch_bytes: MAX_BATCH_BYTES.min(memory_limit / 2),
        }
    }

    pub fn restrict(&mut self, ceiling: Option<&Grants>) {
        if self.access.ceiling.as_ref() != ceiling {
            self.access =
                Arc::new(Access { ceiling: ceiling.cloned(), ..Access::clone(&self.access) });
            // They were checked when they were opened.
            self.kept = Arc::default();
        }
    }

    /// Closes the kept files that were not read since this was last called.
    pub fn close_unused(&self) {
        self.kept.close_unused();
    }

    pub async fn read(
        &self,
        paths: Vec<String>,
        deadline: Instant,
    ) -> Vec<Result<Vec<u8>, IoError>> {
        let (kept, budget) = (self.kept.clone(), AtomicUsize::new(self.batch_bytes));
        batch::run(&self.access, paths, deadline, move |access, path| {
            read::read(access, &kept, path, &budget)
        })
        .await
    }

    pub async fn stat(
        &self,
        paths: Vec<String>,
        deadline: Instant,
    ) -> Vec<Result<FileInfo, IoError>> {
        batch::run(&self.access, paths, deadline, survey::stat).await
    }

    pub async fn list(&self, path: String, deadline: Instant) -> Result<Vec<DirEntry>, IoError> {
        batch::run(&self.access, vec![path], deadline, survey::list).await.remove(0)
    }

    pub async fn disk_usage(&self, path: String, deadline: Instant) -> Result<DiskUsage, IoError> {
        batch::run(&self.access, vec![path], deadline, survey::disk_usage).await.remove(0)
    }
}

impl From<Errno> for IoError {
    fn from(errno: Errno) -> Self {
        match errno {
            // The last three come from a removed cgroup, a reaped process, and a kernel feature
            // that is switched off.
            Errno::NOENT | Errno::NOTDIR | Errno::NODEV | Errno::SRCH | Errno::OPNOTSUPP => {
                Self::NotFound
            }
            Errno::ACCESS | Errno::PERM => Self::Denied(format!(
                "permission denied; \
                 gaugebox runs as uid {}, which needs read access or CAP_DAC_READ_SEARCH",
                rustix::process::geteuid().as_raw()
            )),
            Errno::LOOP => {
                Self::Denied("a loop of links, or a link in /proc to another tree".into())
            }
            other => Self::Other(other.to_string()),
        }
    }
}

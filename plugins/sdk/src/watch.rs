//! Has the host follow directories between calls, and read their files while they are still there.
//!
//! ```
//! use gaugebox_sdk::watch::{self, Watch};
//!
//! let jobs = Watch {
//!     root: "/sys/fs/cgroup/jobs",
//!     parents: &[""],
//!     directories: &[],
//!     signals: &["/sys/fs/cgroup/jobs{}/cgroup.events"],
//!     files: &["/sys/fs/cgroup/jobs{}/memory.peak"],
//!     calls_early: false,
//! };
//! let fake = gaugebox_sdk::testing::FakeHost::new();
//! fake.write("/sys/fs/cgroup/jobs/cgroup.procs", "");
//! assert!(watch::set(jobs.clone())?.is_empty());
//!
//! // A job comes and goes between two calls.
//! fake.write("/sys/fs/cgroup/jobs/a/memory.peak", "4096\n");
//! fake.signal("/sys/fs/cgroup/jobs/a");
//! fake.remove("/sys/fs/cgroup/jobs/a");
//!
//! let removed = watch::set(jobs)?;
//! assert_eq!((&*removed[0].path, &*removed[0].readings[0].bytes), ("/a", &b"4096\n"[..]));
//! # Ok::<(), gaugebox_sdk::Error>(())
//! ```

use crate::host::{Error, imports};
pub use crate::wit::files::{LastReading, RemovedDirectory, Watch, WatchedDirectory};

/// Sets the source's one watch, and gives the followed directories that have been removed, oldest
/// first. Call it once in each `collect`, after looking at which directories there are.
pub fn set(watch: Watch) -> Result<Vec<RemovedDirectory>, Error> {
    let root = watch.root;
    imports::watch_directories(watch).map_err(|cause| Error::new(root, cause))
}

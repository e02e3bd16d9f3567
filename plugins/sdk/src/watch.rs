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

/// Whether an entry may have come, gone or been replaced in any of these directories since this
/// instance last asked, which is far cheaper than listing them. Ask first, and list them if it is true.
///
/// It is true if other paths were given then, and whenever the host cannot tell. Only a directory's
/// parent tells that it has been replaced, so give that too.
///
/// ```
/// use gaugebox_sdk::watch::directories_changed;
///
/// let fake = gaugebox_sdk::testing::FakeHost::new();
/// fake.write("/jobs/a", "");
/// assert!(directories_changed(&["/jobs"]));
/// assert!(!directories_changed(&["/jobs"]));
/// fake.write("/jobs/b", "");
/// assert!(directories_changed(&["/jobs"]));
/// ```
pub fn directories_changed(paths: &[impl AsRef<str>]) -> bool {
    imports::directories_changed(&paths.iter().map(AsRef::as_ref).collect::<Vec<_>>())
}

/// Sets the source's one watch, and gives the followed directories that have been removed, oldest
/// first. Call it once in each `collect`, after looking at which directories there are.
pub fn set(watch: Watch) -> Result<Vec<RemovedDirectory>, Error> {
    let root = watch.root;
    imports::watch_directories(watch).map_err(|cause| Error::new(root, cause))
}

//! Finds containers in cgroup v1, v2 and hybrid trees, and reads their files.

mod block_io;
mod files;
mod find;
mod layout;
mod memory_stat;
mod read;
mod watch;

pub use find::{Group, Inodes, confirm_gone, find};
pub use layout::{Hierarchy, Layout};
pub use read::{Reading, read, read_root};
pub use watch::{Removed, watch};

//! Finds containers in cgroup v1, v2 and hybrid trees, and reads their files.

mod block_io;
mod files;
mod find;
mod layout;
mod memory_stat;
mod read;
mod root;
mod watch;

pub use find::{Finder, Found, Group, Inodes, confirm_gone};
pub use layout::{Hierarchy, Layout};
pub use read::{Reading, read};
pub use root::RootGroup;
pub use watch::{Removed, watch};

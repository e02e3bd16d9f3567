//! Which of Hadoop's attributes are served, and as what. A new metric is a row in one of these.

#[rustfmt::skip]
mod hdfs;
#[rustfmt::skip]
mod process;
#[rustfmt::skip]
mod yarn;

pub use self::hdfs::*;
pub use self::process::*;
pub use self::yarn::*;

//! The error of every capability. The WIT and WASI each convert it to their own at the edge.

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

/// Recordings hold it as it stands, so a change to it is a new version of their format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum AccessError {
    #[error("not found")]
    NotFound,
    /// Its path goes on below a file.
    #[error("not found")]
    NotADirectory,
    /// No grant allows it, or the system does not let gaugebox itself.
    #[error("{0}")]
    Denied(String),
    /// The source's journal says which limit it was over.
    #[error("too large")]
    TooLarge,
    #[error("timed out")]
    TimedOut,
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Other(String),
}

impl AccessError {
    pub fn unreachable(error: impl std::error::Error + 'static) -> Self {
        Self::Unreachable(crate::sys::connect::causes(&error))
    }
}

impl From<Errno> for AccessError {
    fn from(errno: Errno) -> Self {
        match errno {
            // The last three come from a removed cgroup, a reaped process, and a kernel feature
            // that is switched off.
            Errno::NOENT | Errno::NODEV | Errno::SRCH | Errno::OPNOTSUPP => Self::NotFound,
            Errno::NOTDIR => Self::NotADirectory,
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

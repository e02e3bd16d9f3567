//! Finds a Unix socket as a file is found: below the root, and with its links known.

use std::os::fd::OwnedFd;

use rustix::fs::FileType;

use super::access::Access;
use crate::sandbox::error::AccessError;

pub struct Socket {
    /// An `O_PATH` descriptor.
    pub fd: OwnedFd,
    /// Where links led, if to a path that needs a grant of its own.
    pub other_path: Option<String>,
}

/// The caller must have checked that `path` is granted.
pub fn find(access: &Access, path: &str) -> Result<Socket, AccessError> {
    let found = access.find(path.into()).map_err(|error| match error {
        AccessError::NotFound | AccessError::NotADirectory => {
            AccessError::Unreachable("there is no such socket".into())
        }
        other => other,
    })?;
    if found.file_type() != FileType::Socket {
        return Err(AccessError::Unreachable("not a socket".into()));
    }
    if access.root.is_off_limits(&found) {
        let why = "it is among gaugebox's own files, which no grant opens";
        return Err(access.scope.refuse_for_good(path, why));
    }
    // `/var/run` is the older name of `/run`, which many servers' manuals still give.
    let is_alias =
        |real: &String| real.starts_with("/run/") && path.strip_prefix("/var") == Some(real);
    Ok(Socket {
        fd: found.found.fd,
        other_path: found.found.through_links.filter(|real| !is_alias(real)),
    })
}

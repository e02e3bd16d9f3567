//! Symbolic links themselves, as against what they lead to.

use rustix::fs::{AtFlags, FileType, Stat};

use super::access::{Access, Purpose};
use super::root::{Allowed, kernel_tree};
use crate::config::grants::normalize;
use crate::sandbox::error::AccessError;

pub struct Link {
    directory: Allowed,
    name: String,
    pub stat: Stat,
}

/// Finds a link, if the path is one that a listing would show. It need not lead anywhere.
pub fn find(access: &Access, path: &str) -> Option<Link> {
    let path = normalize(path).ok()?;
    let (directory, name) = path.split_at(path.rfind('/')? + 1);
    let directory = access.check_quietly(directory)?;
    let stat = rustix::fs::statat(&directory.found.fd, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;

    // Through a link to a directory on the way to some grant, any link in it could be reached.
    let real_path = format!("{}/{name}", directory.resolved().trim_end_matches('/'));
    let is_within_kernel_tree =
        kernel_tree(&path).is_some() && kernel_tree(&path) == kernel_tree(&real_path);
    let is_granted = |path: &str| access.allows(path, Purpose::Stat, false);
    let is_listed = || {
        (is_granted(&path) && (is_within_kernel_tree || is_granted(&real_path)))
            || access.check_quietly(&path).is_some()
    };
    let is_link = FileType::from_raw_mode(stat.st_mode).is_symlink();
    (is_link && is_listed()).then(|| Link { directory, name: name.into(), stat })
}

/// What a link says. `None` for what is no link.
pub fn read(access: &Access, path: &str) -> Result<Option<String>, AccessError> {
    let Some(Link { directory, name, .. }) = find(access, path) else {
        return access.check(path, Purpose::Stat).map(|_| None);
    };
    let text = rustix::fs::readlinkat(directory.found.fd, name, [])?;
    Ok(Some(text.to_string_lossy().into()))
}

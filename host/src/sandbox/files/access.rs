//! The one check that every path passes.

use std::sync::Arc;

use rustix::fs::{FileType, Stat};

use super::IoError;
use super::root::{Found, Root};
use crate::grants::{self, Grants, PathGrants};
use crate::journal::Remedy;
use crate::sandbox::Tenant;
use crate::sandbox::epoch::Ticker;

#[derive(Clone)]
pub struct Access {
    pub root: Arc<Root>,
    pub clock: Ticker,
    pub tenant: Tenant,
    pub grants: Grants,
    /// What the config grants now, to an instance that was started under other grants.
    pub ceiling: Option<Grants>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Stat,
    List,
    DiskUsage,
}

pub struct Allowed {
    pub found: Found,
    /// As asked for, normalized.
    pub path: String,
    pub stat: Stat,
}

impl Allowed {
    pub fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.stat.st_mode)
    }

    pub fn resolved(&self) -> &str {
        self.found.through_links.as_deref().unwrap_or(&self.path)
    }
}

impl Access {
    /// Finds a file, if both the path that was asked for and the one that it leads to are granted.
    pub fn check(&self, asked: &str, purpose: Purpose) -> Result<Allowed, IoError> {
        let path = grants::normalize(asked).map_err(|why| self.refuse_for_good(asked, why))?;
        // Before the disk is touched, so that a refusal says nothing of what exists.
        if !self.allows(&path, purpose, purpose != Purpose::Read) {
            return Err(self.refuse(&path, &path, purpose));
        }
        let found = self.root.find(&path)?;
        let allowed = Allowed { stat: rustix::fs::fstat(&found.fd)?, found, path };
        let (path, resolved, is_dir) =
            (&*allowed.path, allowed.resolved(), allowed.file_type().is_dir());

        if purpose != Purpose::Read && !is_dir && !self.allows(path, purpose, false) {
            return Err(self.refuse(path, path, purpose));
        }
        // A mount's size tells nothing of the files in it, and the data directory may be a mount.
        if purpose != Purpose::DiskUsage
            && self.root.is_off_limits(&allowed.found, resolved, &allowed.stat)
        {
            return Err(self.refuse_for_good(path, "it holds secrets, and no grant opens it"));
        }
        let is_link_allowed = |grants: &PathGrants| {
            grants.allow(resolved, is_dir)
                || self.is_kernels_own_link(grants, path, resolved, is_dir)
        };
        if resolved != path && !self.all_grants(purpose, is_link_allowed) {
            return Err(self.refuse(path, resolved, purpose));
        }
        Ok(allowed)
    }

    pub fn allows(&self, path: &str, purpose: Purpose, is_dir: bool) -> bool {
        self.all_grants(purpose, |grants| grants.allow(path, is_dir))
    }

    fn all_grants(&self, purpose: Purpose, allow: impl Fn(&PathGrants) -> bool) -> bool {
        let allow = |grants: &Grants| {
            allow(&grants.read) || (purpose == Purpose::DiskUsage && allow(&grants.disk_usage))
        };
        allow(&self.grants) && self.ceiling.as_ref().is_none_or(allow)
    }

    /// `/proc` and `/sys` link within themselves, as in `/proc/net` and `/sys/class/net/*`. Such a
    /// link is followed where a grant spells it out. Below a `**` it could lead anywhere in the
    /// tree.
    fn is_kernels_own_link(
        &self,
        grants: &PathGrants,
        path: &str,
        resolved: &str,
        is_dir: bool,
    ) -> bool {
        if kernel_tree(path).is_none() || kernel_tree(path) != kernel_tree(resolved) {
            return false;
        }
        let Some(depth) = grants.fixed_depth(path, is_dir) else { return false };
        let Some((end, _)) = path.match_indices('/').nth(depth) else { return true };
        let (fixed, rest) = path.split_at(end);
        let fixed = self.root.find(fixed).ok().and_then(|found| found.through_links);
        fixed.is_some_and(|fixed| resolved.strip_prefix(&fixed) == Some(rest))
    }

    /// Tells the operator, but not the guest, where a link led.
    fn refuse(&self, path: &str, ungranted: &str, purpose: Purpose) -> IoError {
        let key = if purpose == Purpose::DiskUsage { Grants::DISK_USAGE } else { Grants::READ };
        let mut pattern = grants::literal(ungranted);
        if purpose == Purpose::List {
            pattern = format!("{}/*", pattern.trim_end_matches('/'));
        }
        let (target, why) = match path == ungranted {
            true => {
                (path.to_owned(), format!("not granted; add \"{pattern}\" to the source's {key}"))
            }
            false => (
                format!("{path}, a link to {ungranted}"),
                format!(
                    "a link that leads out of the source's {key}; `gaugebox status` shows where"
                ),
            ),
        };
        self.tenant.journal.refuse(&target, Remedy::Grant { key, pattern });
        IoError::Denied(why)
    }

    fn refuse_for_good(&self, path: &str, why: &'static str) -> IoError {
        self.tenant.journal.refuse(path, Remedy::Never(why));
        IoError::Denied(why.into())
    }
}

/// `proc` or `sys`, for a path in one of them.
pub fn kernel_tree(path: &str) -> Option<&str> {
    grants::segments(path).next().filter(|top| matches!(*top, "proc" | "sys"))
}

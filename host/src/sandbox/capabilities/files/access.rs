//! The one check that every path passes.

use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::root::{Allowed, Root, kernel_tree};
use super::siblings::Siblings;
use crate::config::grants::{self, Grants, PathGrants};
use crate::model::text::globs;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sandbox::scope::threads::Area;

pub struct Access {
    pub root: Arc<Root>,
    pub scope: Arc<Scope>,
    /// Only a batch has them, as a link may lead elsewhere by the next.
    siblings: Option<Siblings>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Read,
    Stat,
    List,
    DiskUsage,
}

enum Objection {
    Path,
    Link,
    Secret,
}

impl Access {
    pub fn new(root: Arc<Root>, scope: Arc<Scope>) -> Self {
        Self { root, scope, siblings: None }
    }

    pub fn for_one_batch(&self) -> Self {
        let siblings = Some(Siblings::default());
        Self { root: self.root.clone(), scope: self.scope.clone(), siblings }
    }

    /// Finds a file, if both the path that was asked for and the one that it leads to are granted.
    pub fn check(&self, asked: &str, purpose: Purpose) -> Result<Allowed, AccessError> {
        let path =
            grants::normalize(asked).map_err(|why| self.scope.refuse_for_good(asked, why))?;
        // Before the disk is touched, so that a refusal says nothing of what exists.
        let may_be_dir = purpose != Purpose::Read;
        if !self.allows(&path, purpose, may_be_dir) {
            return Err(self.refuse(&path, &path, purpose, may_be_dir));
        }
        let allowed = self.find(path)?;
        self.judge(&allowed, purpose).map_err(|why| self.explain(&allowed, purpose, why))?;
        Ok(allowed)
    }

    /// Checks a file that is already open, against the grants as they are now.
    pub fn check_again(&self, open: &Allowed) -> Result<(), AccessError> {
        // For a stat, `judge` checks a file's own path too.
        self.judge(open, Purpose::Stat).map_err(|why| self.explain(open, Purpose::Stat, why))
    }

    /// As [`Access::check`] for a stat, but what is refused is not recorded.
    pub fn check_quietly(&self, asked: &str) -> Option<Allowed> {
        let path =
            grants::normalize(asked).ok().filter(|path| self.allows(path, Purpose::Stat, true))?;
        self.find(path).ok().filter(|found| self.judge(found, Purpose::Stat).is_ok())
    }

    /// It is the same for as long as both a request and the grants are. Keeping the request itself
    /// would let a guest have the host hold any amount of text.
    pub fn digest(&self, request: impl Hash) -> u64 {
        static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        KEYS.hash_one((self.scope.revision(), request))
    }

    /// Spares a source that has lost a thread to one hung mount from losing one to each. Any other
    /// source just tries, as a mount can leave a probe unanswered and still serve its files.
    pub fn avoid_hung_mounts(&self, path: &str) -> Result<(), AccessError> {
        match self.scope.source.threads.has_stuck_in(Area::Files) && Area::of(path) == Area::Files {
            true => self.root.mounts.check_answers(path, self.patience()),
            false => Ok(()),
        }
    }

    /// How long to wait for a mount.
    pub fn patience(&self) -> Duration {
        self.scope.patience(Area::Files)
    }

    /// Checks no grant.
    pub fn find(&self, path: String) -> Result<Allowed, AccessError> {
        self.avoid_hung_mounts(&path)?;
        let found = match &self.siblings {
            Some(siblings) => siblings.find(&self.root, &path)?,
            None => self.root.find(&path)?,
        };
        Ok(Allowed { stat: rustix::fs::fstat(&found.fd)?, found, path })
    }

    /// The part of the check that depends on what a granted path has led to.
    fn judge(&self, file: &Allowed, purpose: Purpose) -> Result<(), Objection> {
        let path = &*file.path;
        let resolved = file.resolved();
        let is_dir = file.file_type().is_dir();
        if purpose != Purpose::Read && !is_dir && !self.allows(path, purpose, false) {
            return Err(Objection::Path);
        }
        // A mount's size tells nothing of the files in it, and the data directory may be a mount.
        if purpose != Purpose::DiskUsage && self.root.is_off_limits(file) {
            return Err(Objection::Secret);
        }
        let is_link_allowed = |grants: &PathGrants| {
            grants.allow(resolved, is_dir)
                || self.is_kernels_own_link(grants, path, resolved, is_dir)
        };
        match resolved == path || self.all_grants(purpose, is_link_allowed) {
            true => Ok(()),
            false => Err(Objection::Link),
        }
    }

    pub fn allows(&self, path: &str, purpose: Purpose, is_dir: bool) -> bool {
        self.all_grants(purpose, |grants| grants.allow(path, is_dir))
    }

    fn all_grants(&self, purpose: Purpose, allow: impl Fn(&PathGrants) -> bool) -> bool {
        self.scope.allows(|grants| {
            (purpose == Purpose::DiskUsage && allow(&grants.disk_usage)) || allow(&grants.read)
        })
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

    fn explain(&self, file: &Allowed, purpose: Purpose, objection: Objection) -> AccessError {
        let is_dir = file.file_type().is_dir();
        match objection {
            Objection::Path => self.refuse(&file.path, &file.path, purpose, is_dir),
            Objection::Link => self.refuse(&file.path, file.resolved(), purpose, is_dir),
            Objection::Secret => {
                self.scope.refuse_for_good(&file.path, "it holds secrets, and no grant opens it")
            }
        }
    }

    /// Tells the operator, but not the guest, where a link led.
    fn refuse(&self, path: &str, ungranted: &str, purpose: Purpose, is_dir: bool) -> AccessError {
        let key = if purpose == Purpose::DiskUsage { Grants::DISK_USAGE } else { Grants::READ };
        let mut pattern = globs::literal(ungranted);
        if purpose == Purpose::List {
            pattern = format!("{}/*", pattern.trim_end_matches('/'));
        }
        let is_granted = |grants: &Grants| {
            grants.read.allow(ungranted, is_dir)
                || (purpose == Purpose::DiskUsage && grants.disk_usage.allow(ungranted, is_dir))
        };
        if path == ungranted {
            return self.scope.refuse(path, key, pattern, is_granted);
        }
        self.scope.refuse(&format!("{path}, a link to {ungranted}"), key, pattern, is_granted);
        AccessError::Denied(format!(
            "a link that leads out of the source's {key}; `gaugebox status` shows where"
        ))
    }
}

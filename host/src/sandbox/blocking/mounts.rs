//! Finds out which mounts hang, all in the time that a guest waits for one.
//!
//! A guest asks about one path after another, so each hung mount would cost it a wait and a thread.
//! Instead, when one of its calls stalls, all the mounts that it may reach are probed at once. By
//! the time that it gives up on the first, the others that hang are known. Until a call stalls,
//! nothing here runs.

mod probes;
mod table;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use probes::Probes;
use table::Mount;
pub use table::MountTable;

use super::pool::POOL;
use crate::config::grants::{Grants, segments};
use crate::sandbox::bindings::host::DiskUsage;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::Scope;
use crate::sandbox::scope::threads::MountId;

/// The table is read again once it is this old.
const TABLE_LIFE: Duration = Duration::from_secs(1);
/// The kernel follows no more links than this in one path.
const MAX_LINKS: usize = 40;

/// All sources share it. It takes paths as guests see them.
pub struct Mounts {
    root: PathBuf,
    /// The table, and when it was read.
    table: Mutex<Option<(Arc<MountTable>, Instant)>>,
    probes: Arc<Probes>,
}

impl Mounts {
    pub fn new(root: PathBuf) -> Self {
        Self { root, table: Mutex::default(), probes: Arc::default() }
    }

    /// Probes every mount that the instance's grants reach, unless that was done a moment ago. It
    /// does not wait for them.
    pub fn probe_all(self: &Arc<Self>, scope: &Arc<Scope>) {
        if !scope.source.threads.take_turn_to_probe() {
            return;
        }
        let mounts = self.clone();
        let scope = scope.clone();
        // Without a thread for this there would be none for the probes, and guests try for themselves.
        let _ = POOL.start(move || {
            scope.source.journal.charge(|| mounts.probes.ask(mounts.reached_by(&scope)));
        });
    }

    fn reached_by(&self, scope: &Scope) -> Vec<Mount> {
        let is_granted = |mount: &Mount| {
            let Ok(inside) = mount.point.strip_prefix(&self.root) else { return false };
            let path = format!("/{}", inside.to_string_lossy());
            scope.allows(|Grants { read, disk_usage, .. }| {
                read.allow(&path, true) || disk_usage.allow(&path, true)
            })
        };
        let table = self.current_table();
        // A probe would make an automounter mount what it stands for.
        let wanted =
            table.uncovered().filter(|mount| mount.fs_type != "autofs" && is_granted(mount));
        let mut mounts: Vec<Mount> = wanted.cloned().collect();
        // A guest most likely asks in this order.
        mounts.sort_by(|a, b| a.point.cmp(&b.point));
        mounts
    }

    /// The mount that a path is on, if it has no link in it. This may read the table.
    pub fn id_of(&self, path: &str) -> Option<MountId> {
        Some(self.current_table().holding(&self.real(path))?.id)
    }

    /// The same as [`Self::id_of`], but it never reads the table, and so never blocks.
    pub fn last_id_of(&self, path: &str) -> Option<MountId> {
        let (table, _) = self.table.lock().clone()?;
        Some(table.holding(&self.real(path))?.id)
    }

    /// Fails if the path leads to a mount that leaves its probe unanswered for `patience`. Blocks.
    pub fn check_answers(&self, path: &str, patience: Duration) -> Result<(), AccessError> {
        let table = self.current_table();
        let mut path = self.real(path);
        for _ in 0..MAX_LINKS {
            let Some(mount) = table.holding(&path) else { break };
            if self.probes.wait_for(mount, patience).silent_since.is_some() {
                return Err(AccessError::TimedOut);
            }
            let Some(target) = self.through_first_link(&path, mount) else { break };
            path = target;
        }
        Ok(())
    }

    pub fn has_probes(&self) -> bool {
        !self.probes.is_empty()
    }

    /// What a probe tells of a mount point, if that spares the guest asking it. Blocks.
    pub fn probed_usage(
        &self,
        path: &str,
        scope: &Scope,
        patience: Duration,
    ) -> Option<Result<DiskUsage, AccessError>> {
        let table = self.current_table();
        let point = self.real(path);
        let mount = table.holding(&point).filter(|mount| mount.point == point)?;
        let call_start = scope.call_started_at().into_std();

        // A slow mount is measured between calls, for as long as it goes on answering.
        let probe = self.probes.get(mount);
        if let Some(answer) = probe.answer.filter(|answer| answer.was_slow)
            && probe.silent_since.is_none_or(|since| since.elapsed() < scope.limits.timeout)
        {
            self.probes.ask([mount.clone()]);
            return Some(answer.usage.map_err(AccessError::from));
        }
        let probe = self.probes.wait_for(mount, patience);
        if probe.silent_since.is_some() {
            return Some(Err(AccessError::TimedOut));
        }
        let answer = probe.answer.filter(|answer| answer.at >= call_start)?;
        Some(answer.usage.map_err(AccessError::from))
    }

    fn current_table(&self) -> Arc<MountTable> {
        let last = self.table.lock().clone();
        if let Some((table, _)) = last.filter(|(_, read_at)| read_at.elapsed() < TABLE_LIFE) {
            return table;
        }
        self.probes.forget_old_answers();
        let table = Arc::new(MountTable::read());
        *self.table.lock() = Some((table.clone(), Instant::now()));
        table
    }

    fn real(&self, path: &str) -> PathBuf {
        let mut real = self.root.clone();
        real.extend(segments(path));
        real
    }

    /// The path with its first link on this mount followed, within the root. It only tells which
    /// mount to wait for, and nothing is opened by it.
    fn through_first_link(&self, path: &Path, mount: &Mount) -> Option<PathBuf> {
        let is_on_mount = |step: &&Path| *step != mount.point && *step != self.root;
        let steps: Vec<&Path> = path.ancestors().take_while(is_on_mount).collect();
        let mut from_the_top = steps.into_iter().rev();
        let (link, target) = from_the_top.find_map(|step| Some((step, step.read_link().ok()?)))?;
        let mut followed = link.parent()?.to_owned();
        for component in target.join(path.strip_prefix(link).ok()?).components() {
            match component {
                Component::RootDir => followed.clone_from(&self.root),
                Component::ParentDir if followed != self.root => {
                    followed.pop();
                }
                Component::Normal(name) => followed.push(name),
                _ => {}
            }
        }
        Some(followed)
    }
}

impl From<rustix::fs::StatVfs> for DiskUsage {
    fn from(usage: rustix::fs::StatVfs) -> Self {
        let bytes = |blocks: u64| blocks as f64 * usage.f_frsize as f64;
        Self {
            size_bytes: bytes(usage.f_blocks),
            free_bytes: bytes(usage.f_bfree),
            available_bytes: bytes(usage.f_bavail),
            inodes: usage.f_files as f64,
            free_inodes: usage.f_ffree as f64,
        }
    }
}

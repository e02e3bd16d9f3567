//! Keeps track of where the credential, token and key files are, so that no grant opens them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::sandbox::OffLimits;
use crate::sys::disk::followed::{Followed, HUNG_AFTER};

/// Each is followed by itself, so that one on a hung mount stops neither the others nor a reload.
#[derive(Default)]
pub struct SecretFiles(BTreeMap<PathBuf, Followed<OffLimits>>);

impl SecretFiles {
    /// Finds these files as they are now, since a rotated one is a new file to protect.
    pub fn locate(&mut self, paths: impl IntoIterator<Item = PathBuf>) -> OffLimits {
        let paths: BTreeSet<_> = paths.into_iter().collect();
        self.0.retain(|path, _| paths.contains(path));
        let mut off_limits = OffLimits::default();
        for path in paths {
            let file = self.0.entry(path.clone()).or_insert_with(|| follow(&path));
            let found = file.read_blocking(HUNG_AFTER);
            off_limits.add(found.unwrap_or_else(|| OffLimits::unreachable(path, file.last())));
        }
        off_limits
    }
}

fn follow(path: &Path) -> Followed<OffLimits> {
    let path = path.to_owned();
    Followed::new(move || OffLimits::new([path.clone()]))
}

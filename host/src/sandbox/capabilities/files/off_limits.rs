//! The host's own files and directories, which no grant opens.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// `(device, inode)`, by which a file is known through a hard link or a bind mount too.
type Identity = (u64, u64);

#[derive(Clone, Default, PartialEq)]
pub struct OffLimits {
    real_paths: Vec<PathBuf>,
    identities: Vec<Identity>,
    /// Paths with a link in them, which can come to lead elsewhere before the host notices.
    linked: Vec<PathBuf>,
}

impl OffLimits {
    pub fn new(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut off_limits = Self::default();
        for path in paths {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            off_limits.identities.extend(identity(&real));
            off_limits.linked.extend((real != path).then_some(path));
            off_limits.real_paths.push(real);
        }
        off_limits
    }

    /// Protects a path that hangs whoever follows it, by its name and by where it last led.
    pub fn unreachable(path: PathBuf, last_found: Option<Self>) -> Self {
        let mut off_limits = Self { linked: Vec::new(), ..last_found.unwrap_or_default() };
        off_limits.real_paths.push(path);
        off_limits
    }

    pub fn add(&mut self, other: Self) {
        self.real_paths.extend(other.real_paths);
        self.identities.extend(other.identities);
        self.linked.extend(other.linked);
    }

    pub(super) fn has_path(&self, real: &Path) -> bool {
        self.real_paths.iter().any(|path| real.starts_with(path))
    }

    /// Whether it has a file, or a directory above it. Those are looked at only where it has
    /// something on the same device.
    pub(super) fn has_any(
        &self,
        file: Identity,
        mut above: impl Iterator<Item = Identity>,
    ) -> bool {
        let by_now = self.linked.iter().filter_map(|path| identity(path));
        let mut nearby: Vec<Identity> = by_now.collect();
        nearby.extend(&self.identities);
        nearby.retain(|&(device, _)| device == file.0);
        !nearby.is_empty()
            && (nearby.contains(&file) || above.any(|directory| nearby.contains(&directory)))
    }
}

fn identity(path: &Path) -> Option<Identity> {
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_config_is_off_limits_as_soon_as_its_link_leads_to_it() {
        let directory = tempfile::tempdir().unwrap();
        let [old, new, link] = ["old", "new", "link"].map(|name| directory.path().join(name));
        fs::write(&old, "").and(fs::write(&new, "")).and(symlink(&old, &link)).unwrap();
        let off_limits = OffLimits::new([link.clone()]);
        let has_new = || off_limits.has_any(identity(&new).unwrap(), std::iter::empty());
        assert!(!has_new());
        fs::remove_file(&link).and_then(|()| symlink(&new, &link)).unwrap();
        assert!(has_new());
    }
}

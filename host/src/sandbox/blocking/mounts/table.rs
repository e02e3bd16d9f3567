//! The kernel's list of this process's mounts. Reading it touches none of them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::sandbox::scope::threads::MountId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Mount {
    pub id: MountId,
    pub point: PathBuf,
    pub fs_type: String,
}

/// The mounts at each point, each with its parent unless that is out of this process's sight.
#[derive(Default)]
pub struct MountTable(HashMap<PathBuf, Vec<(Option<MountId>, Mount)>>);

impl MountTable {
    /// Without `/proc` the table is empty, and no path is on any known mount.
    pub fn read() -> Self {
        Self::parse(&std::fs::read("/proc/self/mountinfo").unwrap_or_default())
    }

    fn parse(text: &[u8]) -> Self {
        let mounts: Vec<_> = text.split(|&byte| byte == b'\n').filter_map(parse_line).collect();
        let ids: HashSet<MountId> = mounts.iter().map(|(_, mount)| mount.id).collect();
        let mut table = Self::default();
        for (parent, mount) in mounts {
            let parent = Some(parent).filter(|parent| *parent != mount.id && ids.contains(parent));
            table.0.entry(mount.point.clone()).or_default().push((parent, mount));
        }
        table
    }

    /// The mount that a path is on, if it has no link in it. This goes down from the root as the
    /// kernel does, and so passes over a mount that a later one covers.
    pub fn holding(&self, path: &Path) -> Option<&Mount> {
        let directories: Vec<&Path> = path.ancestors().collect();
        let mut found: Option<&Mount> = None;
        for stack in directories.into_iter().rev().filter_map(|point| self.0.get(point)) {
            for _ in stack {
                let below = found.map(|mount| mount.id);
                let Some((_, above)) = stack.iter().find(|(parent, _)| *parent == below) else {
                    break;
                };
                found = Some(above);
            }
        }
        found
    }

    /// The mounts that some path leads to.
    pub fn uncovered(&self) -> impl Iterator<Item = &Mount> {
        self.0.keys().filter_map(|point| self.holding(point).filter(|mount| mount.point == *point))
    }
}

/// Reads `ID PARENT device root POINT options [tags...] - TYPE source options`.
fn parse_line(line: &[u8]) -> Option<(MountId, Mount)> {
    let number = |field: &[u8]| str::from_utf8(field).ok()?.parse().ok();
    let mut fields = line.split(|&byte| byte == b' ');
    let id = number(fields.next()?)?;
    let parent = number(fields.next()?)?;
    let point = unescape(fields.nth(2)?);
    let fs_type = fields.skip_while(|field| *field != b"-").nth(1)?;
    Some((parent, Mount { id, point, fs_type: String::from_utf8_lossy(fs_type).into() }))
}

/// The kernel writes white space and the backslash as a backslash and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_on_the_deepest_mount_that_nothing_covers() {
        let table = MountTable::parse(
            b"9 2 0:1 / /proc rw - proc proc rw\n\
              2 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n\
              3 2 0:3 / /a/b rw - nfs filer:/b rw\n\
              4 2 0:4 / /a rw - autofs systemd-1 rw\n\
              5 4 0:5 / /a rw - nfs filer:/a rw\n\
              6 2 0:6 / /my\\040disk\\134 rw - xfs /dev/sdb rw\n\
              cut short",
        );
        let holding = |path| table.holding(Path::new(path)).unwrap().id;
        let paths = ["/", "/ab", "/proc/stat", "/a", "/a/b/c", "/my disk\\/file"];
        assert_eq!(paths.map(holding), [2, 2, 9, 5, 5, 6]);

        let mut uncovered: Vec<_> = table.uncovered().map(|mount| mount.id).collect();
        uncovered.sort();
        assert_eq!(uncovered, [2, 5, 6, 9]);
    }
}

//! Finds the files of one linked directory of the kernel's, such as `/sys/class/net/eth0`. Learning
//! where a link leads costs more than all the rest of a read, so a batch does it once for them all.

use parking_lot::Mutex;
use rustix::io::Result;

use super::root::{Found, Root, kernel_tree};

/// The directory of the last file that a batch found through a link.
#[derive(Default)]
pub struct Siblings(Mutex<Option<Directory>>);

struct Directory {
    path: String,
    /// It is looked for only when a second of its files is.
    found: Option<Found>,
}

impl Siblings {
    /// Gives what [`Root::find`] would.
    pub fn find(&self, root: &Root, path: &str) -> Result<Found> {
        let Some((parent, name)) = kernel_tree(path).and(path.rsplit_once('/')) else {
            return root.find(path);
        };
        // It is taken out, so that a call that hangs holds no lock.
        let last = self.0.lock().take().filter(|directory| directory.path == parent);
        let Some(mut directory) = last else {
            let found = root.find(path)?;
            if found.through_links.is_some() {
                *self.0.lock() = Some(Directory { path: parent.into(), found: None });
            }
            return Ok(found);
        };
        directory.found = directory.found.or_else(|| root.find(parent).ok());
        let sibling = directory.found.as_ref().and_then(|found| found.child(name).ok());
        *self.0.lock() = Some(directory);
        sibling.map_or_else(|| root.find(path), Ok)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn each_path_leads_where_it_would_by_itself_whatever_came_before() {
        let top = tempfile::tempdir().unwrap();
        let at = |path: &str| top.path().join(path);
        for file in ["sys/devices/a/one", "sys/devices/a/two", "sys/devices/b/one", "etc/one"] {
            fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            fs::write(at(file), "").unwrap();
        }
        for (target, link) in [
            ("devices/a", "sys/a"),
            ("/sys/devices/b", "sys/b"),
            ("/", "sys/top"),
            ("/etc/one", "sys/devices/a/leaves"),
            ("../a/two", "sys/devices/b/two"),
        ] {
            symlink(target, at(link)).unwrap();
        }
        let root = Root::open(top.path()).unwrap();
        let identify = |found: Result<Found>| {
            found.map(|found| (rustix::fs::fstat(found.fd).unwrap().st_ino, found.through_links))
        };
        let paths =
            ["", "/a", "/b", "/top", "/devices/b", "/a/one"].into_iter().flat_map(|parent| {
                ["one", "two", "leaves", "etc", "a"].map(|name| format!("/sys{parent}/{name}"))
            });
        let paths: Vec<String> = paths.chain(["/sys".into(), "/etc/one".into()]).collect();
        for first in &paths {
            for second in &paths {
                let siblings = Siblings::default();
                for path in [first, second, first] {
                    let expected = identify(root.find(path));
                    assert_eq!(identify(siblings.find(&root, path)), expected, "{first} {second}");
                }
            }
        }
    }
}

//! How much memory this process may use.

use std::fs;
use std::path::Path;

/// The lowest limit of its cgroup and those above it, or else all of the machine's.
pub fn available() -> usize {
    let machine = rustix::system::sysinfo();
    let machine = (machine.totalram as usize).saturating_mul(machine.mem_unit as usize);
    let cgroups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(Path::new("/sys/fs/cgroup"), &cgroups).map_or(machine, |limit| limit.min(machine))
}

/// In a container without a cgroup namespace, the group's path does not exist and the group itself
/// is mounted at the top. Looking at every ancestor covers that too.
fn cgroup_limit(mount: &Path, cgroups: &str) -> Option<usize> {
    let limit_of_line = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (top, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let limit =
            |group| fs::read_to_string(top.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(limit).min()
    };
    cgroups.lines().filter_map(limit_of_line).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_counts() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/memory.max", "300\n"),
            ("a/b/memory.max", "max\n"),
            ("a/b/c/memory.max", "500\n"),
            ("memory/memory.limit_in_bytes", "700\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        assert_eq!(cgroup_limit(mount.path(), "0::/a/b/c\n"), Some(300));
        assert_eq!(cgroup_limit(mount.path(), "5:cpu:/a\n4:memory:/docker/x\n0::/\n"), Some(700));
        assert_eq!(cgroup_limit(mount.path(), "0::/elsewhere\n"), None);
    }
}

//! A folder of a test's own in a cgroup hierarchy. It is removed again, with the groups in it.

use std::fs;
use std::path::PathBuf;

use super::{skip, wait_for};

pub struct CgroupFolder {
    pub mount: PathBuf,
    /// Its path within the hierarchy.
    pub id: String,
    pub path: PathBuf,
}

impl CgroupFolder {
    /// Makes a folder in each hierarchy that has any of the controllers. `unified` names that of v2 in
    /// a hybrid tree.
    pub fn create(name: &str, controllers: &[&str]) -> Option<Vec<Self>> {
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let in_v1 = |line: &str| {
            let (names, path) = line.split_once(':')?.1.split_once(':')?;
            let names = if names.is_empty() { "unified" } else { names };
            let is_wanted = names.split(',').any(|name| controllers.contains(&name))
                && fs::exists(format!("/sys/fs/cgroup/{names}/cgroup.procs")).ok()?;
            is_wanted
                .then(|| (format!("/sys/fs/cgroup/{names}"), path.trim_end_matches('/').into()))
        };
        // On v1 the folder goes below the test's own group, whose limits then still hold. On v2 a
        // group with processes cannot pass a controller down.
        let mut places: Vec<(String, String)> = own.lines().filter_map(in_v1).collect();
        let is_v2 = places.is_empty();
        places.extend(is_v2.then(|| ("/sys/fs/cgroup".into(), String::new())));

        let make = |(mount, parent): (String, String)| {
            let id = format!("{parent}/gaugebox-test-{}-{name}", std::process::id());
            let folder = Self { path: format!("{mount}{id}").into(), mount: mount.into(), id };
            fs::create_dir(&folder.path)?;
            // v2 counts CPU time without a controller.
            let is_controller = |name: &str| !["cpuacct", "unified"].contains(&name);
            for controller in controllers.iter().filter(|name| is_v2 && is_controller(name)) {
                fs::write(folder.path.join("cgroup.subtree_control"), format!("+{controller}"))?;
            }
            Ok(folder)
        };
        let folders: std::io::Result<_> = places.into_iter().map(make).collect();
        folders.map_err(|why| skip(&format!("it cannot make cgroups ({why}); run it as root"))).ok()
    }

    /// Waits until the kernel has let go of the group's last process.
    pub fn remove(&self, group: impl AsRef<std::path::Path>) {
        wait_for(|| fs::remove_dir(self.path.join(&group)).map_err(|error| error.to_string()));
    }
}

impl Drop for CgroupFolder {
    fn drop(&mut self) {
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let groups: Vec<_> = entries.filter(|entry| entry.path().is_dir()).collect();
        groups.iter().for_each(|group| self.remove(group.file_name()));
        let _ = fs::remove_dir(&self.path);
    }
}

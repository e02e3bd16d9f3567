//! A memory cgroup inside a folder that the test makes, and removes again.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use crate::support::{skip, wait_for};

pub struct OwnCgroup {
    /// Its path within the hierarchy.
    pub id: String,
    path: PathBuf,
}

impl OwnCgroup {
    pub fn create(name: &str) -> Option<Self> {
        // On v1 the folder goes below the test's own group, whose limits then still hold. On v2 a
        // group with processes cannot pass a controller down.
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let v1_parent = own
            .lines()
            .find_map(|line| line.split_once(":memory:"))
            .map(|(_, path)| path.trim_end_matches('/'));
        let mount = if v1_parent.is_some() { "/sys/fs/cgroup/memory" } else { "/sys/fs/cgroup" };
        let id = format!(
            "{}/gaugebox-test-{}-{name}/job",
            v1_parent.unwrap_or_default(),
            std::process::id()
        );
        let cgroup = Self { path: format!("{mount}{id}").into(), id };

        let made = fs::create_dir(cgroup.folder()).and_then(|()| match v1_parent {
            Some(_) => Ok(()),
            None => fs::write(cgroup.folder().join("cgroup.subtree_control"), "+memory"),
        });
        if let Err(error) = made {
            skip(&format!("it cannot make a memory cgroup ({error}); run it as root"));
            return None;
        }
        cgroup.make();
        Some(cgroup)
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap()
    }

    pub fn make(&self) {
        fs::create_dir(&self.path).unwrap();
    }

    pub fn remove(&self) {
        wait_for(|| fs::remove_dir(&self.path).map_err(|error| error.to_string()));
    }

    /// Starts a program in the group. It must end when its input does.
    pub fn run(&self, program: &str) -> Child {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", r#"echo $$ > "$0/cgroup.procs" && exec "$1""#])
            .arg(&self.path)
            .arg(program);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
    }
}

impl Drop for OwnCgroup {
    fn drop(&mut self) {
        if self.path.exists() {
            self.remove();
        }
        let _ = fs::remove_dir(self.folder());
    }
}

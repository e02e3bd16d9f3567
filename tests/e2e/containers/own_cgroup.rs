//! One memory cgroup, inside a folder of the test's own.

use std::fs;
use std::process::{Child, Command, Stdio};

use support::CgroupFolder;

const NAME: &str = "job";

pub struct OwnCgroup {
    /// Its path within the hierarchy.
    pub id: String,
    folder: CgroupFolder,
}

impl OwnCgroup {
    pub fn create(name: &str) -> Option<Self> {
        let folder = CgroupFolder::create(name, &["memory"])?.remove(0);
        let cgroup = Self { id: format!("{}/{NAME}", folder.id), folder };
        cgroup.make();
        Some(cgroup)
    }

    pub fn make(&self) {
        fs::create_dir(self.folder.path.join(NAME)).unwrap();
    }

    pub fn remove(&self) {
        self.folder.remove(NAME);
    }

    /// Starts a program in the group. It must end when its input does.
    pub fn run(&self, program: &str) -> Child {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", r#"echo $$ > "$0/cgroup.procs" && exec "$1""#])
            .arg(self.folder.path.join(NAME))
            .arg(program);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap()
    }
}

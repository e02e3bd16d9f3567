//! Many real cgroups, named as Docker names them, each with one sleeping process.

use std::fs;
use std::io::{PipeWriter, pipe};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use sha2::{Digest, Sha256};

use support::{CgroupFolder, Daemon, Machine, Server};

pub struct Containers {
    /// Each ends when this is closed, so none outlives the benchmark.
    input: Option<PipeWriter>,
    processes: Vec<Child>,
    folders: Vec<CgroupFolder>,
    /// In each folder.
    pub groups: Vec<String>,
}

impl Containers {
    /// With the memory and CPU controllers, which give each group about 17 files.
    pub fn start(count: usize) -> Option<Self> {
        let folders = CgroupFolder::create("bench", &["memory", "cpu", "cpuacct"])?;
        let (output, input) = pipe().unwrap();
        let mut all =
            Self { input: Some(input), processes: Vec::new(), folders, groups: Vec::new() };
        for number in 0..count {
            let mut cat = Command::new("cat");
            let process = cat.stdin(output.try_clone().unwrap()).stdout(Stdio::null()).spawn();
            all.processes.push(process.unwrap());
            let id = hex::encode(Sha256::digest(number.to_le_bytes()));
            all.groups.push(format!("docker-{id}.scope"));
        }
        for folder in &all.folders {
            for (group, process) in all.groups.iter().zip(&all.processes) {
                let path = folder.path.join(group);
                fs::create_dir(&path).unwrap();
                fs::write(path.join("cgroup.procs"), process.id().to_string()).unwrap();
            }
        }
        Some(all)
    }

    /// Each group's list of processes.
    pub fn process_files(&self) -> impl Iterator<Item = PathBuf> {
        self.groups.iter().map(|group| self.folders[0].path.join(group).join("cgroup.procs"))
    }

    /// Starts a daemon that sees no other groups of these controllers, after a shell's `set_up`.
    pub fn watch(&self, machine: &Machine, set_up: &str) -> Daemon {
        let bind =
            |folder: &CgroupFolder| format!("mount --bind {:?} {:?}", folder.path, folder.mount);
        let binds: Vec<String> = self.folders.iter().map(bind).collect();
        let script = format!("{set_up} && {} && exec \"$@\"", binds.join(" && "));
        let gaugebox = machine.command(["run", "--listen=127.0.0.1:0"]);
        let mut command = machine.program("unshare");
        command.args(["--mount", "sh", "-c", &script, "sh"]);
        let daemon =
            Daemon(Server::start(command.arg(gaugebox.get_program()).args(gaugebox.get_args())));
        daemon.wait_until_ready();
        daemon
    }
}

impl Drop for Containers {
    fn drop(&mut self) {
        self.input = None;
        for process in &mut self.processes {
            let _ = process.wait();
        }
    }
}

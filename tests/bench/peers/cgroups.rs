//! Many real cgroups, named as Docker names them, each with one sleeping process.

use std::fs;
use std::io::{PipeWriter, pipe};
use std::path::{Path, PathBuf};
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

    /// If this is a group's file, as a program from [`Self::confine`] sees it: the folder that the
    /// group is in, and the file's name.
    pub fn place_of(&self, file: &Path) -> Option<(PathBuf, PathBuf)> {
        let mount = file.parent()?.parent()?;
        let folder = self.folders.iter().find(|folder| folder.mount == mount)?;
        Some((folder.path.clone(), file.file_name()?.into()))
    }

    /// The same for a group's list of processes.
    pub fn place_of_processes(&self) -> (PathBuf, PathBuf) {
        (self.folders[0].path.clone(), "cgroup.procs".into())
    }

    /// Has `unshare` run the program that follows so that it sees no other groups of these
    /// controllers, after a shell's `set_up`.
    pub fn confine<'a>(&self, unshare: &'a mut Command, set_up: &str) -> &'a mut Command {
        let bind =
            |folder: &CgroupFolder| format!("mount --bind {:?} {:?}", folder.path, folder.mount);
        let binds: Vec<String> = self.folders.iter().map(bind).collect();
        let script = format!("{set_up} && {} && exec \"$@\"", binds.join(" && "));
        unshare.args(["--mount", "sh", "-c", &script, "sh"])
    }

    /// Starts a daemon that is so confined.
    pub fn watch(&self, machine: &Machine, set_up: &str) -> Daemon {
        let gaugebox = machine.command(["run", "--listen=127.0.0.1:0"]);
        let mut command = machine.program("unshare");
        self.confine(&mut command, set_up).arg(gaugebox.get_program()).args(gaugebox.get_args());
        let daemon = Daemon(Server::start(&mut command));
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

//! A daemon with mounts of its own, which nothing else on the machine sees.

use std::fs::{self, File};
use std::io::Read;
use std::process::{Child, Command, Stdio};

use super::{Daemon, FileServer, Machine, Server, gaugebox_program, skip};

/// Nothing ever answers on it, so each system call on a path there blocks, as on a dead NFS server.
/// The blocked calls return, with an error, when this is dropped.
pub struct HungMount {
    _device: File,
}

/// A mount namespace, in which mounts can come and go under a running daemon.
pub struct Namespace<'a> {
    machine: &'a Machine,
    /// Keeps the namespace until its standard input closes.
    holder: Child,
}

impl Machine {
    pub fn namespace(&self) -> Option<Namespace<'_>> {
        let mut unshare = self.program("unshare");
        unshare.args(["--mount", "sh", "-c", "echo && exec cat"]);
        let mut holder = unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().ok();
        let output = holder.as_mut().and_then(|holder| holder.stdout.take());
        if output.is_none_or(|mut output| output.read_exact(&mut [0]).is_err()) {
            skip("it needs to run `unshare --mount`, as root");
            return None;
        }
        Some(Namespace { machine: self, holder: holder? })
    }

    /// The mount is at `hung`.
    pub fn launch_with_hung_mount(&self) -> Option<(Daemon, HungMount)> {
        let namespace = self.namespace()?;
        let mount = HungMount { _device: namespace.mount_fuse("hung")? };
        Some((namespace.launch(), mount))
    }

    /// Runs a shell command in a new mount namespace, and then the daemon.
    pub fn launch_after(&self, script: &str, input: Stdio) -> Option<Daemon> {
        let namespace = self.namespace()?;
        assert!(namespace.shell(script).stdin(input).status().unwrap().success(), "{script}");
        Some(namespace.launch())
    }
}

impl Namespace<'_> {
    /// Runs a shell command in the machine's directory.
    pub fn run(&self, script: &str) {
        assert!(self.shell(script).status().unwrap().success(), "{script}");
    }

    /// `node-utilization` reports the mounts of process 1, which this makes the namespace's own.
    pub fn pass_for_the_machine(&self) {
        self.run(&format!("mount -cn --bind /proc/{} /proc/1", self.holder.id()));
    }

    pub fn mount_server(&self, point: &str) -> Option<FileServer> {
        self.mount_fuse(point).map(FileServer::start)
    }

    pub fn launch(&self) -> Daemon {
        let mut command = self.shell("exec \"$2\" run --listen=127.0.0.1:0");
        Daemon(Server::start(command.arg(gaugebox_program())))
    }

    fn mount_fuse(&self, point: &str) -> Option<File> {
        let Ok(connection) = File::options().read(true).write(true).open("/dev/fuse") else {
            skip("it needs /dev/fuse");
            return None;
        };
        let options = "fd=0,rootmode=40000,user_id=0,group_id=0";
        let script =
            format!("mkdir -p {point} && mount -icn -t fuse -o {options} server $PWD/{point}");
        let status = self.shell(&script).stdin(connection.try_clone().unwrap()).status();
        assert!(status.unwrap().success(), "{script}");
        Some(connection)
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.machine.program("nsenter");
        command.args(["--mount", "--target", &self.holder.id().to_string(), "sh", "-c"]);
        command.args([&format!("cd \"$1\" && {script}"), "sh"]).arg(self.machine.path(""));
        command
    }
}

impl Daemon {
    /// How many of its threads are blocked on a FUSE mount.
    pub fn threads_in_fuse(&self) -> usize {
        let threads = fs::read_dir(self.proc("task")).unwrap().flatten();
        let waits = threads.flat_map(|thread| fs::read_to_string(thread.path().join("wchan")));
        waits
            .filter(|function| function.contains("fuse") || function == "request_wait_answer")
            .count()
    }
}

impl Drop for Namespace<'_> {
    fn drop(&mut self) {
        drop(self.holder.stdin.take());
        let _ = self.holder.wait();
    }
}

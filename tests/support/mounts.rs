//! A daemon with mounts of its own, which nothing else on the machine sees.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use super::{Daemon, Machine, Server, skip};

/// Mounts `hung` on the FUSE connection that is standard input. Nothing ever answers on it, so each
/// system call on a path there blocks, as on a dead NFS server.
const HUNG: &str =
    "mount -icn -t fuse -o fd=0,rootmode=40000,user_id=0,group_id=0 hung \"$PWD/hung\"";

/// The blocked calls return, with an error, when this is dropped.
pub struct HungMount(File);

impl Machine {
    pub fn launch_with_hung_mount(&self) -> Option<(Daemon, HungMount)> {
        fs::create_dir_all(self.path("hung")).unwrap();
        let Ok(fuse) = File::options().read(true).write(true).open("/dev/fuse") else {
            skip("it needs /dev/fuse");
            return None;
        };
        Some((self.launch_after(HUNG, fuse.try_clone().unwrap().into())?, HungMount(fuse)))
    }

    /// Runs a shell command in a new mount namespace, and then the daemon.
    pub fn launch_after(&self, script: &str, input: Stdio) -> Option<Daemon> {
        if !Command::new("unshare")
            .args(["--mount", "true"])
            .output()
            .is_ok_and(|it| it.status.success())
        {
            skip("it needs to run `unshare --mount`, as root");
            return None;
        }
        let mut command = self.program("unshare");
        let script = format!("{script} && exec \"$0\" run --listen=127.0.0.1:0 < /dev/null");
        command.args(["--mount", "sh", "-c", &script, env!("CARGO_BIN_EXE_gaugebox")]);
        Some(Daemon(Server::start(command.stdin(input))))
    }
}

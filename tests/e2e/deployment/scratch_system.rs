//! This machine under an overlay in a mount namespace, so that root can change it without a trace.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use super::output_of;
use support::*;

/// `/run` is new, so that nothing reaches a real systemd. `/srv/test` is the test's directory,
/// whose fixture stands in for the cgroups. The namespace lasts until standard input is closed.
const SET_UP: &str = r#"
    mkdir layers
    mount -t tmpfs layers layers
    mkdir layers/upper layers/work layers/root
    new=layers/root
    mount -t overlay -o lowerdir=/,upperdir=layers/upper,workdir=layers/work system $new
    mount -t tmpfs -o mode=755 run $new/run
    for tree in dev proc sys; do mount --rbind /$tree $new/$tree; done
    mount --bind -o ro root/sys/fs/cgroup $new/sys/fs/cgroup
    mkdir -p $new/srv/test $new/old
    mount --bind . $new/srv/test
    cd $new
    pivot_root . old
    umount --lazy /old
    echo ready
    exec cat
"#;

pub struct ScratchSystem(Child);

impl ScratchSystem {
    pub fn start(machine: &Machine) -> Option<Self> {
        let probe = Command::new("unshare").args(["--mount", "true"]).output();
        if !probe.is_ok_and(|output| output.status.success()) {
            skip("it needs to run `unshare --mount`, as root");
            return None;
        }
        let mut command = machine.program("unshare");
        command.args(["--mount", "--propagation=private", "sh", "-ec", SET_UP]);
        let mut system =
            Self(command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let said = BufReader::new(system.0.stdout.take().unwrap()).lines().next();
        if said.is_none_or(|line| line.unwrap() != "ready") {
            skip("it needs to mount an overlay on the root file system");
            return None;
        }
        Some(system)
    }

    /// A shell script that stops at its first error.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("nsenter");
        command
            .args(["--mount", "--target", &self.0.id().to_string(), "sh", "-ec", script])
            .env_clear()
            .env("PATH", "/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin")
            .stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        output_of(&mut self.command(script))
    }
}

impl Drop for ScratchSystem {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        let _ = self.0.wait();
    }
}

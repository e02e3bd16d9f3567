//! The guest that `tests/machine.sh` has booted, reached through SSH.

use std::io::{Seek, Write};
use std::process::Command;
use std::time::Duration;

use support::{Ran, repository, wait_up_to};

/// Under emulation on a busy host, compiling the built-ins can take half of this.
pub const PATIENCE: Duration = Duration::from_mins(15);

/// Undoes what any test does. It keeps what was compiled, for later tests and runs.
const CLEAN_UP: &str = r#"
    shopt -s nullglob
    systemctl stop gaugebox kubelet prometheus-node-exporter 2> /dev/null || true
    docker ps -aq | xargs -r docker rm -f
    for task in $(ctr -n k8s.io tasks list -q); do ctr -n k8s.io tasks delete -f "$task" || true; done
    findmnt -rno TARGET | sed -En '\%^/(run|var/lib)/(container|crio|kubelet)%p' | xargs -r umount -l
    data=(/var/lib/gaugebox /var/lib/gaugebox-pod /var/lib/docker/volumes/gaugebox/_data)
    for directory in "${data[@]}"; do
        for plugin in "$directory"/cache/*.cwasm; do cp -pu "$plugin" compiled; done
    done
    docker volume rm -f gaugebox
    dpkg --purge gaugebox
    rm -rf "${data[@]}" /etc/gaugebox /etc/systemd/system/gaugebox.service.d /var/log/containers
    systemctl reset-failed
"#;

/// A test's use of the guest. When it ends the guest is cleaned, and a failure prints the journal.
pub struct Guest {
    /// Where the test begins in the journal, in seconds since 1970.
    started: String,
}

impl Guest {
    pub fn enter() -> Self {
        let mut guest = Self { started: String::new() };
        guest.started = guest.run("date +%s");
        guest
    }

    pub fn ssh(&self) -> Command {
        let mut command = Command::new("ssh");
        command.arg("-F").arg(repository().join("target/machine/ssh.conf")).arg("guest");
        command
    }

    /// Runs a Bash script as root, and gives what it printed, trimmed.
    pub fn try_run(&self, script: &str) -> Result<String, String> {
        // The manual's commands say `sudo`, which root does not need.
        let prelude = "set -euo pipefail; sudo() { \"$@\"; }";
        let ran = Ran::of(self.ssh().arg("-n").arg(format!("{prelude}\n{script}")));
        match ran.code {
            Some(0) => Ok(ran.stdout.trim().into()),
            code => Err(format!("{script}\nended with {code:?}:\n{}{}", ran.stdout, ran.stderr)),
        }
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> String {
        self.try_run(script).unwrap_or_else(|error| panic!("{error}"))
    }

    /// Runs a script again and again until it succeeds.
    #[track_caller]
    pub fn wait_for(&self, script: &str) -> String {
        wait_up_to(PATIENCE, || self.try_run(script))
    }

    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(contents.as_ref()).unwrap();
        input.rewind().unwrap();
        Ran::of(self.ssh().arg(format!("install -Dm 644 /dev/stdin {path}")).stdin(input))
            .success();
    }

    /// Puts the plugins that earlier runs have compiled into a data directory of that user's.
    pub fn add_compiled_plugins(&self, data_directory: &str, user: &str) {
        self.run(&format!(
            "mkdir -p {data_directory}/cache; cd {data_directory}/cache
             cp -rp ~/compiled/. .; chown -R {user} .; chmod 700 ."
        ));
    }

    pub fn reboot(&self) {
        let before = self.run("cat /proc/sys/kernel/random/boot_id");
        // The connection may end before the command does.
        let _ = self.try_run("systemctl --no-block reboot");
        self.wait_for(&format!("[[ $(< /proc/sys/kernel/random/boot_id) != {before} ]]"));
        self.run("systemctl is-system-running --wait");
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let journal = format!("journalctl --no-hostname --since @{}", self.started);
            let report = self.try_run(&format!(
                "{journal} -n 100; echo '--- of gaugebox ---'; {journal} -n 60 -u gaugebox
                 docker logs --tail 60 gaugebox 2> /dev/stdout || true
                 tail -n 60 /var/log/containers/gaugebox-* 2> /dev/null || true"
            ));
            eprintln!("--- the guest's journal ---\n{}", report.unwrap_or_else(|error| error));
        }
        if let Err(error) = self.try_run(CLEAN_UP) {
            // A second panic would end the whole run.
            assert!(std::thread::panicking(), "{error}");
        }
    }
}

//! A real dbus-daemon and a real systemd, which touch nothing of the machine's own.

use std::fs;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Machine, Ran, Server, skip, tool, wait_for};

/// The system bus's limits and policy, with systemd's own rules for who may ask it what. Nothing
/// can be activated.
const BUS_CONFIG: &str = r#"<busconfig>
    <listen>unix:path=SOCKET</listen>
    <auth>EXTERNAL</auth>
    <limit name="max_replies_per_connection">128</limit>
    <policy context="default">
        <allow user="*"/>
        <allow send_destination="org.freedesktop.DBus"/>
        <allow send_type="signal"/>
        <allow send_requested_reply="true" send_type="method_return"/>
        <allow send_requested_reply="true" send_type="error"/>
        <allow receive_sender="*"/>
    </policy>
    <include ignore_missing="yes">/usr/share/dbus-1/system.d/org.freedesktop.systemd1.conf</include>
</busconfig>"#;

/// Joins the cgroup in `$1`, and runs the systemd in `$2` as a user's manager. It sees only that
/// cgroup, its own processes, and an empty `/run`, where `/run/systemd/system` tells it that it may
/// start. The shell stays as process 1, whose death ends all the others.
const CONFINE: &str = r#"
    echo $$ > "$1/cgroup.procs"
    exec unshare --cgroup --mount --net --pid --mount-proc --kill-child sh -ec '
        mount -t tmpfs run /run
        mkdir -p /run/systemd/system
        mount -t tmpfs cgroups /sys/fs/cgroup
        mount -t cgroup2 cgroups /sys/fs/cgroup
        "$0" --user --log-target=console --unit=default.target
        exit' "$2"
"#;

/// systemd joins a bus only while units named `dbus` run, so two stand in for the bus's own.
const UNITS: [(&str, &str); 5] = [
    ("default.target", "[Unit]\nWants=dbus.service backup.service"),
    ("basic.target", "[Unit]"),
    ("dbus.socket", "[Socket]\nListenStream=%t/unused"),
    ("dbus.service", "[Unit]\nRequires=dbus.socket\n[Service]\nExecStart=sleep infinity"),
    ("backup.service", "[Service]\nType=oneshot\nExecStart=false"),
];

/// A dbus-daemon with nobody on it.
pub struct Bus {
    pub daemon: Server,
    socket: PathBuf,
}

impl Bus {
    /// Listens at this path, which is not in `/run`, and leaves its config beside it.
    pub fn start(socket: &Path) -> Option<Self> {
        let mut command = Command::new(tool("dbus-daemon")?);
        command.current_dir(socket.parent().unwrap());
        Some(Self::start_by(command, socket))
    }

    /// The command must run dbus-daemon in the socket's folder, and pass on further arguments.
    pub fn start_by(mut command: Command, socket: &Path) -> Self {
        let config = BUS_CONFIG.replace("SOCKET", socket.file_name().unwrap().to_str().unwrap());
        fs::create_dir_all(socket.parent().unwrap()).unwrap();
        fs::write(socket.with_file_name("bus.conf"), config).unwrap();
        command.args(["--nofork", "--nosyslog", "--config-file=./bus.conf"]);
        let daemon = Server::spawn(&mut command, "");
        wait_for(|| {
            UnixStream::connect(socket).map_err(|error| format!("{error}{}", daemon.log()))
        });
        Self { daemon, socket: socket.into() }
    }

    /// As `DBUS_SYSTEM_BUS_ADDRESS` takes it.
    pub fn address(&self) -> String {
        format!("unix:path={}", self.socket.display())
    }
}

/// A systemd on a bus of its own. Its unit `backup.service`, of the type `oneshot`, has failed.
pub struct Systemd {
    // These are dropped in this order.
    manager: Server,
    cgroup: Cgroup,
    home: Machine,
    pub bus: Bus,
}

impl Systemd {
    /// Starts both, with the bus at this path. It needs root.
    pub fn start(socket: &Path) -> Option<Self> {
        Self::start_on(Bus::start(socket)?)
    }

    pub fn start_on(bus: Bus) -> Option<Self> {
        let program = tool("systemd")?;
        let home = Machine::bare();
        let cgroup = Cgroup::create(&home)?;
        UNITS.iter().for_each(|(name, text)| home.write(format!("units/{name}"), text));
        fs::create_dir(home.path("run")).unwrap();

        let mut command = in_home(&home, "sh");
        command.args(["-ec", CONFINE, "sh"]).arg(&cgroup.0).arg(program);
        command.env("DBUS_SESSION_BUS_ADDRESS", bus.address());
        let systemd = Self { manager: Server::spawn(&mut command, ""), cgroup, home, bus };
        // A `systemctl` that came before systemd could become the namespace's process 1.
        systemd.wait_until_on_the_bus();
        systemd.wait_for_state("backup.service", "failed");
        Some(systemd)
    }

    /// Runs `systemctl`, which must succeed. The words are split at spaces.
    #[track_caller]
    pub fn control(&self, words: &str) -> String {
        self.try_control(words).success()
    }

    /// Writes a unit's file, in which `%t` is the folder of [`runtime_path`](Self::runtime_path).
    pub fn write_unit(&self, name: &str, text: &str) {
        self.home.write(format!("units/{name}"), text);
    }

    pub fn runtime_path(&self, name: &str) -> PathBuf {
        self.home.path("run").join(name)
    }

    #[track_caller]
    pub fn wait_for_state(&self, unit: &str, state: &str) {
        wait_for(|| {
            let Ran { stdout, stderr, .. } = self.try_control(&format!("is-active {unit}"));
            let seen = || format!("{stdout}{stderr}{}", self.manager.log());
            (stdout.trim() == state).then_some(()).ok_or_else(seen)
        });
    }

    fn wait_until_on_the_bus(&self) {
        let mut command = in_home(&self.home, "busctl");
        command.args(["--address", &self.bus.address(), "call", "org.freedesktop.systemd1", "/"]);
        command.args(["org.freedesktop.DBus.Peer", "Ping"]);
        wait_for(|| {
            let ran = Ran::of(&mut command);
            (ran.code == Some(0)).then_some(()).ok_or_else(|| ran.stderr + &self.manager.log())
        });
    }

    /// Stops it from running at all, or lets it go on.
    pub fn freeze(&self, is_frozen: bool) {
        fs::write(self.cgroup.0.join("cgroup.freeze"), if is_frozen { "1" } else { "0" }).unwrap();
    }

    /// It uses systemd's private socket, which works without the bus, but only for a process that
    /// systemd can see.
    fn try_control(&self, words: &str) -> Ran {
        let mut command = in_home(&self.home, "nsenter");
        command.arg(format!("--pid={}", self.manager.proc("ns/pid_for_children")));
        Ran::of(command.args(["systemctl", "--user"]).args(words.split(' ')))
    }
}

/// A command that knows only the units and sockets in this folder, and runs no generators.
fn in_home(home: &Machine, program: &str) -> Command {
    let mut command = home.program(program);
    command.env_clear().env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    command.env("HOME", home.path("")).env("XDG_RUNTIME_DIR", home.path("run"));
    command.env("SYSTEMD_UNIT_PATH", home.path("units"));
    command.env("SYSTEMD_GENERATOR_PATH", home.path("none"));
    command.env("SYSTEMD_ENVIRONMENT_GENERATOR_PATH", home.path("none"));
    command
}

/// A group of version 2 below the test's own. It is removed again, with those that systemd made.
struct Cgroup(PathBuf);

impl Cgroup {
    fn create(home: &Machine) -> Option<Self> {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap();
        let own = groups.lines().find_map(|line| line.strip_prefix("0::/"));
        let mounts = ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"].map(Path::new);
        let mount = mounts.into_iter().find(|mount| mount.join("cgroup.controllers").exists());
        let name = format!("gaugebox-test-systemd{}", home.path("").file_name()?.display());
        let path = mount.zip(own).map(|(mount, own)| mount.join(own).join(name));
        let path = path
            .filter(|path| rustix::process::geteuid().is_root() && fs::create_dir(path).is_ok());
        if path.is_none() {
            skip("it cannot make a cgroup of version 2; run it as root");
        }
        path.map(Self)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        fn remove(group: &Path) -> std::io::Result<()> {
            let entries = fs::read_dir(group)?.flatten().map(|entry| entry.path());
            entries.filter(|path| path.is_dir()).try_for_each(|child| remove(&child))?;
            fs::remove_dir(group)
        }
        wait_for(|| remove(&self.0).map_err(|error| error.to_string()));
    }
}

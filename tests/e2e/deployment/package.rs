//! The Debian package and its unit. No systemd manages the system that it is installed on, so the
//! tests start the service in its place.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use rustix::process::Signal;

use super::scratch_system::ScratchSystem;
use super::{example, example_path, output_of};
use crate::containers::{V2_FILES, write_group};
use support::*;

const UNIT: &str = "/usr/lib/systemd/system/gaugebox.service";
const ENABLED: &str = "/etc/systemd/system/multi-user.target.wants/gaugebox.service";
const ASSIGNED: &str = "yarn_containers_assigned_total";

/// Notes what the package's scripts ask of systemd, and leaves only unit files to the real one.
const FAKE_SYSTEMCTL: &str = r#"
    mkdir -p /usr/local/sbin
    rm -f /usr/sbin/policy-rc.d
    cat > /usr/local/sbin/systemctl <<'END'
#!/bin/sh
case "$*" in
    *is-enabled* | *preset* | *disable*) exec /bin/systemctl --root=/ "$@" ;;
    *is-active*) exit 3 ;;
    *) echo "$*" | sed 's/--[a-z]* //g' >> /run/asked ;;
esac
END
    chmod +x /usr/local/sbin/systemctl
"#;

fn build(machine: &Machine, revision: &str) {
    let mut command = machine.program(example_path("deb/build.sh").to_str().unwrap());
    command.args(["--binary", env!("CARGO_BIN_EXE_gaugebox"), "--output", "."]);
    output_of(command.args(["--revision", revision]).env("DPKG_DEB_COMPRESSOR_TYPE", "none"));
}

/// What a script asks of the fake systemd.
#[track_caller]
fn asked_by(system: &ScratchSystem, script: &str) -> String {
    system.run(&format!(": > /run/asked; {script}"));
    system.run("cat /run/asked")
}

fn settings<'a>(unit: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    unit.lines().filter_map(move |line| line.strip_prefix(key)?.strip_prefix('='))
}

/// Runs the installed unit's command as its user, with only its state writable. The wrapper must
/// leave the daemon as the process that was started.
fn start_service(system: &ScratchSystem, wrapper: &str) -> Daemon {
    let unit = system.run(&format!("cat {UNIT}"));
    let [start, user, group, state] = ["ExecStart", "User", "Group", "StateDirectory"]
        .map(|key| settings(&unit, key).next().unwrap());
    let daemon = Daemon(Server::start(&mut system.command(&format!(
        "exec {wrapper} unshare --mount sh -ec '
            mount --bind /var/lib/{state} /var/lib/{state}
            mount -o remount,bind,ro /
            exec setpriv --reuid={user} --regid={group} --init-groups --no-new-privs \
                --bounding-set=-all {start}'"
    ))));
    daemon.wait_until_ready();
    daemon
}

/// The system calls that these names and `@sets` stand for.
fn system_calls(names: &str) -> BTreeSet<String> {
    let expand = |name: &str| {
        if !name.starts_with('@') {
            return BTreeSet::from([name.into()]);
        }
        let listing = output_of(Command::new("systemd-analyze").args(["syscall-filter", name]));
        let members = listing.lines().skip(1).filter(|line| !line.contains('#'));
        members.flat_map(system_calls).collect()
    };
    names.split_whitespace().flat_map(expand).collect()
}

fn assert_the_unit_allows(trace: &str) {
    let unit = example("systemd/gaugebox.service");
    let mut allowed = BTreeSet::new();
    for filter in settings(&unit, "SystemCallFilter") {
        allowed = match filter.strip_prefix('~') {
            Some(denied) => &allowed - &system_calls(denied),
            None => &allowed | &system_calls(filter),
        };
    }
    let families = settings(&unit, "RestrictAddressFamilies").next().unwrap();
    let (_, trace) = trace.split_once("execve(\"/usr/bin/gaugebox\"").unwrap();
    // The trace must reach into the compiler.
    assert_contains(trace, "setpriority(");
    let calls =
        trace.lines().skip(1).filter_map(|line| line.split_whitespace().nth(1)?.split_once('('));
    // strace cannot name the call of a thread that the exit cut short.
    for (call, argument) in calls.filter(|(call, _)| *call != "???") {
        assert!(allowed.contains(call), "the unit forbids {call}");
        let is_allowed = |family| argument.strip_suffix(',') == Some(family);
        assert!(call != "socket" || families.split(' ').any(is_allowed), "it forbids {argument}");
    }
}

#[test]
fn the_package_installs_runs_upgrades_and_purges() {
    let tools = ["dpkg-shlibdeps", "systemd-analyze", "strace", "dbus-daemon"];
    if tools.iter().any(|name| tool(name).is_none()) {
        return;
    }
    let machine = Machine::bare();
    write_group(&machine, format!("docker/{:064}", 1), &V2_FILES);
    output_of(machine.program("chmod").args(["-R", "a+rX", "root"]));
    let Some(system) = ScratchSystem::start(&machine) else { return };
    build(&machine, "1");
    build(&machine, "2");
    // Small images have dpkg leave out all documentation.
    let [install, upgrade] = [1, 2]
        .map(|number| format!("dpkg --path-include='*' -i /srv/test/gaugebox_*-{number}_*.deb"));

    // With no systemd running, as in the build of an image.
    system.run(FAKE_SYSTEMCTL);
    assert_eq!(asked_by(&system, &install), "");
    system.run(&format!("test -e {ENABLED}"));
    assert_eq!(
        system.run("stat -c '%U:%G %a' /var/lib/gaugebox /etc/gaugebox/secrets"),
        "gaugebox:gaugebox 700\nroot:gaugebox 750\n"
    );
    for completions in ["bash-completion/completions", "zsh/vendor-*", "fish/vendor_*"] {
        system.run(&format!("grep -q plugin-dir /usr/share/{completions}/*gaugebox*"));
    }

    let verify = "systemd-analyze verify gaugebox.service";
    assert_eq!(system.run(verify), "");
    system.run(
        "install -Dm644 -t /etc/systemd/system/gaugebox.service.d \
         /usr/share/doc/gaugebox/examples/yarn.conf",
    );
    assert_eq!(system.run(verify), "");

    system.run(
        "printf 'listen = \"127.0.0.1:0\"\ndefaults.timeout = \"60s\"\n\
         sources.systemd.interval = \"1s\"' \
         > /etc/gaugebox/conf.d/test.toml",
    );
    system.run("mkdir /run/dbus /srv/test/dbus; mount --bind /srv/test/dbus /run/dbus");
    let mut daemon = start_service(&system, "strace -DDf -o /run/trace");
    let user = system.run(&format!("stat -c %U {}", daemon.proc("status")));
    assert_eq!(user, "gaugebox\n");
    // On a machine without a bus, only that source fails, until there is one.
    assert_contains(&daemon.source("systemd").to_string(), "there is no system bus");
    // The bus runs inside the system, as it admits only the users that it can look up.
    let dbus = system.command(r#"cd /run/dbus; exec dbus-daemon "$0" "$@""#);
    let bus = Bus::start_by(dbus, &machine.path("dbus/system_bus_socket"));
    let Some(_systemd) = Systemd::start_on(bus) else { return };
    daemon.wait_for_status("systemd", "ok");
    let metrics = daemon.metrics();
    let failed = [("name", "backup.service"), ("state", "failed"), ("type", "oneshot")];
    assert_eq!(metrics.get("node_systemd_unit_state", &failed), Some(1.0));
    assert!(metrics.get("node_memory_MemTotal_bytes", &[]) > Some(0.0));
    assert!(metrics.get("node_filesystem_size_bytes", &[("mountpoint", "/")]) > Some(0.0));
    assert_eq!(metrics.get("node_filesystem_readonly", &[("mountpoint", "/")]), Some(0.0));
    assert_eq!(metrics.get("container_memory_working_set_bytes", &[]), Some(900.0));
    for source in daemon.get("/v1/sources").json()["sources"].as_array().unwrap() {
        assert_eq!(source["status"], "ok", "{source}");
    }

    system.run("sed -i '1i labels.rack = \"r7\"' /etc/gaugebox/gaugebox.toml");
    let unit = example("systemd/gaugebox.service");
    let reload = settings(&unit, "ExecReload").next().unwrap();
    system.run(&format!("MAINPID={} {reload}", daemon.pid().as_raw_nonzero()));
    daemon.wait_for_log("reloaded the config");
    assert_eq!(daemon.post("cluster-rate", r#"{"kind":"assigned"}"#).status, 204);

    // By this the package's scripts know that systemd runs.
    system.run("mkdir -p /run/systemd/system");
    assert_eq!(asked_by(&system, &upgrade), "daemon-reload\nrestart gaugebox.service\n");
    assert!(daemon.stop(Signal::TERM).success());
    assert_the_unit_allows(&system.run("cat /run/trace"));
    let mut daemon = start_service(&system, "");
    assert_eq!(daemon.metrics().get(ASSIGNED, &[("rack", "r7")]), Some(1.0));
    assert!(daemon.stop(Signal::TERM).success());

    // What the operator has turned off stays off.
    system.run(&format!("rm {ENABLED}"));
    assert_eq!(asked_by(&system, &upgrade), "daemon-reload\n");
    system.run(&format!("test ! -L {ENABLED}; ln -s {UNIT} {ENABLED}"));

    assert_eq!(asked_by(&system, "dpkg -r gaugebox"), "stop gaugebox.service\ndaemon-reload\n");
    system.run("grep -q r7 /etc/gaugebox/gaugebox.toml; ls /var/lib/gaugebox/state/cluster-rate.*");
    system.run("rm -r /etc/systemd/system/gaugebox.service.d; dpkg --purge gaugebox");
    let places = "/etc /usr/bin /usr/lib/systemd /usr/share /var/lib/gaugebox* /var/lib/systemd";
    assert_eq!(system.run(&format!("find {places} -name '*gaugebox*' 2>/dev/null || true")), "");
}

#[test]
fn the_build_refuses_what_it_cannot_package() {
    let Some(_) = tool("dpkg-shlibdeps") else { return };
    let machine = Machine::bare();
    for (args, error) in [
        (&["--binary"][..], "usage: "),
        (&["--revision", "a-b"], "is no Debian revision"),
        (&["--binary", "missing"], "missing is not a file"),
        (&["--binary", "/bin/true"], "/bin/true is not gaugebox"),
    ] {
        let mut command = machine.program(example_path("deb/build.sh").to_str().unwrap());
        let output = command.args(["--output", "."]).args(args).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert_contains(str::from_utf8(&output.stderr).unwrap(), error);
    }
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 0);
}

//! Containers that a wrong directory or `hidepid` keeps from view.

use std::process::Command;

use super::{TREE, V2_FILES, write_group};
use support::*;

#[test]
fn a_mistyped_directory_is_a_warning_that_names_the_key_and_the_fix() {
    for (setting, warning, fix) in [
        ("yarn-local-dirs = ['/yran']", "no /yran/nmPrivate", "`yarn.nodemanager.local-dirs`"),
        ("docker-dir = '/dokcer'", "not in /dokcer/containers", "`docker info`"),
    ] {
        let machine = Machine::new(&format!("[sources.container-usage.config]\n{setting}"));
        machine.write("root/.keep", "");
        let warnings = machine.run(&["once", "--root=root", "--format=prometheus"]).stderr;
        let key = format!("config.{}: ", setting.split(' ').next().unwrap());
        for part in [&key, warning, fix] {
            assert_contains(&warnings, part);
        }
    }
}

/// Mounts a real `/proc` with these options, in namespaces of its own, and starts one process there
/// that stands for both a Docker and a YARN container. Then it collects once, in these groups and
/// with no right to look at that process.
fn collect_under(options: &str, groups: &str) -> Option<(Exposition, String)> {
    let unshare = ["--mount", "--pid", "--fork"];
    let trial = Command::new("unshare").args(unshare).args(["setpriv", "--version"]).output();
    if !trial.is_ok_and(|output| output.status.success()) {
        skip("it needs to run `unshare --mount --pid` and `setpriv`, as root");
        return None;
    }
    let machine = Machine::new(
        "root = 'root'\ndefaults.timeout = '60s'\n\
         sources.container-usage.config.yarn-local-dirs = ['/yarn']\n\
         sources.node-utilization.config.collectors = ['netdev']",
    );
    let docker = format!("docker/{:064}", 1);
    let yarn = "container_15_0002_01_000004";
    let pid_file = format!("root/yarn/nmPrivate/application_15_0002/{yarn}/{yarn}.pid");
    write_group(&machine, &docker, &V2_FILES[..3]);
    machine.write(&pid_file, "");
    machine.write("root/proc/.keep", "");
    let script = format!(
        "mount -t proc -o {options} proc root/proc || exit
         setsid sleep 1d &
         echo $! | tee {pid_file} > {TREE}/{docker}/cgroup.procs
         setpriv --regid=65534 --groups={groups} --bounding-set=-all --inh-caps=-all \
             \"$0\" once --format=prometheus
         exit $?"
    );
    let mut command = machine.program("unshare");
    let output =
        command.args(unshare).args(["sh", "-c", &script, &gaugebox_program()]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Some((Exposition::parse(&text(output.stdout)), text(output.stderr)))
}

#[test]
fn hidepid_gives_warnings_whose_advice_works() {
    let yarn = [("runtime", "yarn")];
    let sum = "containers_utilization_pmem_bytes";
    for options in ["hidepid=1,gid=26", "hidepid=2,gid=26"] {
        let Some((metrics, warnings)) = collect_under(options, "65534") else { return };
        for loss in ["cannot be followed", "no network counters", "not as process 1 does"] {
            assert_contains(&warnings, &format!("{loss}; run gaugebox in group 26"));
        }
        assert_eq!(warnings.lines().count(), 3, "{warnings}");
        assert_eq!(metrics.get("container_processes", &yarn), None);
        assert_eq!(metrics.get(sum, &[]), None);

        let (metrics, warnings) = collect_under(options, "26").unwrap();
        assert_eq!(warnings, "");
        assert_eq!(metrics.get("container_processes", &yarn), Some(1.0));
        assert!(metrics.get(sum, &[]).is_some());
    }
}

//! The commands are killed before and after each change that they make to the disk.

use std::path::Path;

use support::*;

use super::{INSTALL_FIRST, INSTALL_SECOND, machine};

const UNINSTALL: [&str; 2] = ["uninstall", "puppet"];

/// Each change has a flush before or after it. Returns whether the command got as far as `flush`.
fn kill_at(flush: usize, strace: &Path, machine: &Machine, args: &[&str]) -> bool {
    let mut command = machine.program(strace.to_str().unwrap());
    let inject = format!("inject=fsync:signal=KILL:when={flush}");
    command.args(["-o", "/dev/null", "-e", "trace=fsync", "-e", &inject, &gaugebox_program()]);
    let ran = Ran::of(command.args(args));
    assert!(matches!(ran.code, None | Some(0)), "{}", ran.stderr);
    ran.code.is_none()
}

fn allow_both_files(machine: &Machine) {
    let [first, second] =
        ["1.wasm", "2.wasm"].map(|file| sha256(std::fs::read(machine.path(file)).unwrap()));
    let pin = machine
        .read("conf.d/puppet.toml")
        .replace(&format!("{first:?}"), &format!("{:?}", [first, second]));
    machine.write("conf.d/puppet.toml", pin);
}

/// The version that a newly started daemon runs, which must be healthy and have its grants.
fn version_after_a_restart(machine: &Machine) -> Option<String> {
    let daemon = machine.start();
    let sources = daemon.get("/v1/sources").json()["sources"].take();
    let mut enabled =
        sources.as_array().unwrap().iter().filter(|source| source["status"] != "disabled");
    let source = enabled.next()?;
    assert!(source["status"] == "ok" && source["to_allow"].is_null(), "{source}");
    assert_eq!(enabled.next(), None);
    source["plugin"]["version"].as_str().map(String::from)
}

#[test]
fn a_crash_at_any_step_leaves_the_old_source_or_the_new_and_a_second_run_finishes() {
    let Some(strace) = tool("strace") else { return };
    let steps: [(&[&str], _); 4] = [
        (&INSTALL_FIRST, Some("1")),
        (&INSTALL_SECOND, Some("2")),
        (&INSTALL_FIRST, Some("1")),
        (&UNINSTALL, None),
    ];
    let mut kills = 0;
    for flush in 1.. {
        let machine = machine();
        let kills_before = kills;
        let mut before = None;
        for (args, after) in steps {
            if after == Some("2") {
                allow_both_files(&machine);
            }
            if kill_at(flush, &strace, &machine, args) {
                kills += 1;
                let found = version_after_a_restart(&machine);
                assert!(
                    [before, after].contains(&found.as_deref()),
                    "{args:?} at {flush}: {found:?}"
                );
                let again = machine.run(args);
                assert!(
                    again.code == Some(0) || again.stderr.contains("not installed"),
                    "{}",
                    again.stderr
                );
            }
            let names: Vec<_> =
                machine.installed().into_keys().filter(|name| !name.starts_with('.')).collect();
            assert_eq!(
                names,
                ["puppet.toml", "puppet.wasm"][..if after.is_some() { 2 } else { 0 }]
            );
            before = after;
        }
        if kills == kills_before {
            break;
        }
    }
    assert!(kills >= 15, "{kills}");
}

//! The limits on compiling, and the cache of compiled plugins.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use rustix::process::{Pid, Signal, kill_process};

use support::*;

const CACHE: &str = "data/gaugebox/cache";

/// Starts a daemon, and gives the source `a`'s error and how many plugins were compiled.
fn start(machine: &Machine) -> (Option<String>, usize) {
    let daemon = machine.start();
    (
        daemon.source("a")["error"].as_str().map(String::from),
        daemon.log().matches("compiling").count(),
    )
}

/// With a cache of its own, which holds just this plugin.
fn cached(wasm: Vec<u8>) -> (Machine, PathBuf) {
    let machine = Machine::bare();
    machine.configure("");
    machine.write("plugins.d/a.wasm", wasm);
    assert_eq!([start(&machine), start(&machine)], [(None, 1), (None, 0)]);
    let entry = fs::read_dir(machine.path(CACHE)).unwrap().next().unwrap().unwrap().path();
    (machine, entry)
}

#[test]
fn a_damaged_or_foreign_entry_is_compiled_again() {
    let (machine, entry) = cached(bare::plugin("", ""));
    let sound = fs::read(&entry).unwrap();
    let mut flipped = sound.clone();
    flipped[sound.len() / 2] ^= 1;
    let another_plugins = fs::read(cached(bare::growing([1, 1])).1).unwrap();
    for damaged in [&flipped, &sound[..sound.len() - 1], &[], &another_plugins] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!([start(&machine), start(&machine)], [(None, 1), (None, 0)]);
    }
    fs::remove_file(&entry).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, &entry, 0o600.into()).unwrap();
    assert_eq!([start(&machine), start(&machine)], [(None, 1), (None, 0)]);
}

#[test]
fn a_build_with_another_wit_uses_no_entry_and_no_refusal_of_this_one() {
    let (machine, _) = cached(bare::plugin("", ""));
    machine.configure("sources.costly.compile-memory = '64MiB'");
    machine.write("plugins.d/costly.wasm", bare::costly(1000));
    assert_eq!([start(&machine), start(&machine)], [(None, 1), (None, 0)]);

    // One word of a comment in the WIT differs, and wasmtime is the same.
    let mut program = fs::read(gaugebox_program()).unwrap();
    let places: Vec<_> =
        memchr::memmem::find_iter(&program, "/// The types and functions").collect();
    assert!(!places.is_empty());
    for place in places {
        program[place..][..7].copy_from_slice(b"/// All");
    }
    machine.write("patched", program);
    // Another thread's child may still hold open what this process wrote, and then it cannot run.
    let install = machine.program("install").args(["patched", "upgraded"]).status();
    assert!(install.unwrap().success());
    let mut upgraded = machine.program(&machine.expand("$HERE/upgraded"));
    let daemon = Daemon(Server::start(upgraded.args(["run", "--listen=127.0.0.1:0"])));
    daemon.wait_until_ready();
    assert_eq!(daemon.log().matches("compiling").count(), 2);
}

#[test]
fn what_others_can_write_to_is_not_trusted() {
    let (machine, entry) = cached(bare::plugin("", ""));
    fs::set_permissions(&entry, Permissions::from_mode(0o660)).unwrap();
    assert_eq!([start(&machine), start(&machine)], [(None, 1), (None, 0)]);

    fs::set_permissions(machine.path(CACHE), Permissions::from_mode(0o777)).unwrap();
    assert_eq!([start(&machine), start(&machine)], [(None, 1), (None, 1)]);
    machine.start().wait_for_log("other users can write to");
}

#[test]
fn a_costly_compile_is_refused_and_remembered_until_the_limit_is_raised() {
    let machine = Machine::bare();
    for (limit, size, why) in [
        ("compile-cpu-time = '1s'", 6000, "more than 1 CPU seconds to compile"),
        ("compile-memory = '64MiB'", 1000, "more than 64.0 MiB to compile"),
    ] {
        machine.configure(&format!("defaults.{limit}"));
        machine.write("plugins.d/a.wasm", bare::costly(10));
        assert_eq!(start(&machine).0, None);
        machine.write("plugins.d/a.wasm", bare::costly(size));
        for compiles in [1, 0] {
            let (error, compiled) = start(&machine);
            assert_contains(&error.unwrap(), why);
            assert_eq!(compiled, compiles);
        }
    }
    machine.configure("");
    assert_eq!(start(&machine), (None, 1));
}

#[test]
fn a_compile_that_is_killed_twice_is_not_tried_again() {
    let machine = Machine::bare();
    machine.configure("defaults.interval = '10ms'");
    machine.write("plugins.d/a.wasm", bare::costly(6000));
    let daemon = machine.launch();
    let source = daemon.wait_for_source("a", |source| {
        // As the kernel does, under a cap on memory.
        let threads = fs::read_dir(daemon.proc("task")).unwrap().flatten();
        let children: String =
            threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
        for child in children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?))
        {
            let _ = kill_process(child, Signal::KILL);
        }
        source["cost"]["failures"] == 2
    });
    assert_contains(source["error"].as_str().unwrap(), "was killed while it compiled");
    assert!(source["next_retry_at"].is_null());
}

//! A daemon that sleeps until its files change. The unit tests of `PathWatch` have each kind of
//! change, and these have each thing that is watched.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use support::*;

/// Half the time after which a daemon would look of its own accord.
const BEFORE_THE_SLOW_POLL: Duration = Duration::from_secs(30);

/// Waits until it has a watch on `path`, and so has stopped polling.
fn wait_until_watched(daemon: &Daemon, machine: &Machine, path: &str) {
    let inode = format!(" ino:{:x} ", fs::metadata(machine.path(path)).unwrap().ino());
    let is_watching = |text: String| text.contains("inotify wd:") && text.contains(&inode);
    wait_for(|| {
        let descriptors = fs::read_dir(daemon.proc("fdinfo")).unwrap().flatten();
        let mut described = descriptors.flat_map(|entry| fs::read_to_string(entry.path()));
        described.any(is_watching).then_some(()).ok_or(format!("no watch on {path}"))
    });
}

#[track_caller]
fn soon(holds: impl Fn() -> bool) {
    wait_up_to(BEFORE_THE_SLOW_POLL, || holds().then_some(()).ok_or("no change".into()));
}

fn has_source(daemon: &Daemon, name: &str) -> bool {
    !daemon.source(name).is_null()
}

fn disabled(source: &str) -> String {
    format!("sources.{source}.enabled = false\n")
}

#[test]
fn the_config_is_followed_through_an_edit_a_config_map_and_a_new_conf_d() {
    let machine = Machine::new("");
    let config = machine.read("gaugebox.toml");
    machine.write("..1/gaugebox.toml", &config);
    machine.link("..1", "..data");
    machine.link("..data/gaugebox.toml", "gaugebox.toml");
    let daemon = machine.start();

    wait_until_watched(&daemon, &machine, "gaugebox.toml");
    machine.append("gaugebox.toml", "[sources.edited]\nenabled = false");
    soon(|| has_source(&daemon, "edited"));

    wait_until_watched(&daemon, &machine, "gaugebox.toml");
    machine.write("..2/gaugebox.toml", config + "[sources.swapped]\nenabled = false");
    machine.link("..2", "..data");
    soon(|| has_source(&daemon, "swapped"));

    wait_until_watched(&daemon, &machine, "gaugebox.toml");
    machine.write("conf.d/a.toml", disabled("dropped-in"));
    soon(|| has_source(&daemon, "dropped-in"));
}

#[test]
fn a_plugin_directory_is_followed_as_it_appears_is_replaced_and_is_moved_by_the_config() {
    let machine = Machine::new("plugin-dir = 'a/b/plugins'");
    let daemon = machine.start();
    wait_until_watched(&daemon, &machine, "gaugebox.toml");
    machine.write("a/b/plugins/first.wasm", "");
    soon(|| has_source(&daemon, "first"));

    wait_until_watched(&daemon, &machine, "a/b/plugins/first.wasm");
    machine.write("new/b/plugins/second.wasm", "");
    fs::rename(machine.path("a"), machine.path("old")).unwrap();
    fs::rename(machine.path("new"), machine.path("a")).unwrap();
    soon(|| has_source(&daemon, "second") && !has_source(&daemon, "first"));

    machine.configure("plugin-dir = 'old/b/plugins'");
    wait_until_watched(&daemon, &machine, "old/b/plugins/first.wasm");
    machine.remove("old/b/plugins/first.wasm");
    soon(|| !has_source(&daemon, "first"));
}

#[test]
fn a_removed_lock_is_taken_again() {
    let machine = Machine::new("");
    let daemon = machine.start();
    wait_until_watched(&daemon, &machine, "data/gaugebox/lock");
    machine.remove("data");
    soon(|| daemon.log().contains("has been taken again"));
}

#[test]
fn a_rotated_secret_is_protected_under_its_other_names_too() {
    let machine = Machine::with_puppet(
        "[sources.puppet]\ninterval = '20ms'\nallow.read = ['open/*']
         config.probes = [['read', '$HERE/open/next']]
         [sources.owner]\nplugin = 'puppet'\nsecret-files.blab = 'password'",
    );
    machine.write("password", "the old one");
    machine.write("open/next", "the new one");
    let daemon = machine.start();
    let reads =
        |text| daemon.metrics().probe("read", &machine.expand("$HERE/open/next")) == Some(text);
    assert!(reads("the new one"));

    wait_until_watched(&daemon, &machine, "password");
    fs::hard_link(machine.path("open/next"), machine.path("new")).unwrap();
    fs::rename(machine.path("new"), machine.path("password")).unwrap();
    soon(|| reads("denied"));
}

#[test]
fn a_mount_over_the_plugin_directory_is_noticed() {
    let machine = Machine::new("");
    machine.write("plugins.d/covered.wasm", "");
    let Some(namespace) = machine.namespace() else { return };
    let daemon = namespace.launch();
    wait_until_watched(&daemon, &machine, "plugins.d");
    namespace.run("mount -n -t tmpfs none plugins.d && touch plugins.d/mounted.wasm");
    soon(|| has_source(&daemon, "mounted") && !has_source(&daemon, "covered"));
}

/// Runs the daemon through a command that ends with `exec`, and drops two plugins in.
fn assert_polls(machine: &Machine, unshare: &str, script: &str, why: &str) {
    let mut command = machine.program("unshare");
    command.args([unshare, "sh", "-c"]);
    let works = machine.program("unshare").args([unshare, "sh", "-c", script]).status();
    if !works.is_ok_and(|status| status.success()) {
        return skip(&format!("it needs to run `unshare {unshare}`"));
    }
    command.arg(format!("{script} && exec \"$0\" run --listen=127.0.0.1:0 --log-level=debug"));
    let daemon = Daemon(Server::start(command.arg(gaugebox_program())));
    daemon.wait_for_log(&format!("polls for changes, as it cannot watch for them: {why}"));
    for name in ["first", "second"] {
        machine.write(format!("plugins.d/{name}.wasm"), "");
        soon(|| has_source(&daemon, name));
    }
}

#[test]
fn without_inotify_or_enough_watches_it_polls() {
    // The limits are those of a user namespace of the daemon's own.
    for (script, why) in [
        ("echo 0 > /proc/sys/user/max_inotify_instances", "Too many open files"),
        ("echo 2 > /proc/sys/user/max_inotify_watches", "No space left"),
    ] {
        assert_polls(&Machine::new(""), "--map-root-user", script, why);
    }
}

#[test]
fn with_a_secret_on_a_fuse_mount_it_polls() {
    let machine = Machine::new("[sources.owner]\nenabled = false\nsecret-files.key = 'remote/key'");
    let Some(namespace) = machine.namespace() else { return };
    let Some(_server) = namespace.mount_server("remote") else { return };
    let daemon = namespace.launch();
    for name in ["first", "second"] {
        machine.write(format!("plugins.d/{name}.wasm"), "");
        soon(|| has_source(&daemon, name));
        assert!(!daemon.open_files().iter().any(|file| file.contains("inotify")));
    }
}

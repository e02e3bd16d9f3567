//! The kernel queues an event before the call that causes it returns, so nothing here waits.

use std::process::Command;

use tempfile::TempDir;

use super::*;

fn run(directory: &TempDir, script: &str) {
    let status = Command::new("sh").args(["-ec", script]).current_dir(directory).status();
    assert!(status.unwrap().success(), "{script}");
}

/// Watches `etc/app/main.toml`, and the `.wasm` files of `etc/app/plugins`.
fn watch_after(script: &str) -> (TempDir, io::Result<PathWatch>) {
    let directory = TempDir::new().unwrap();
    run(&directory, script);
    let app = directory.path().join("etc/app");
    let watch = PathWatch::new(&[app.join("main.toml")], &[(app.join("plugins"), "wasm")]);
    (directory, watch)
}

#[track_caller]
fn assert_told(layout: &str, changes: &[&str]) {
    for change in changes {
        let (directory, watch) = watch_after(layout);
        let watch = watch.unwrap();
        assert!(!watch.take_events());
        run(&directory, change);
        assert!(watch.take_events(), "{change}");
    }
}

const PLAIN: &str = "mkdir -p etc/app/plugins; touch etc/app/main.toml etc/app/plugins/a.wasm";

#[test]
fn a_file_is_written_replaced_moved_or_removed() {
    for file in ["etc/app/main.toml", "etc/app/plugins/a.wasm"] {
        let changes =
            ["echo >> _", "touch new; mv new _", "mv _ old", "rm _", "chmod 0 _", "touch _"];
        let changes = changes.map(|change| change.replace('_', file));
        assert_told(PLAIN, &changes.each_ref().map(String::as_str));
    }
}

#[test]
fn a_file_changes_under_another_name_or_outlives_this_one() {
    let layout = format!("{PLAIN}; ln etc/app/main.toml other");
    assert_told(&layout, &["echo >> other", "rm etc/app/main.toml"]);
}

#[test]
fn a_file_joins_a_listing() {
    assert_told(PLAIN, &["touch etc/app/plugins/b.wasm", "touch b; mv b etc/app/plugins/b.wasm"]);
}

#[test]
fn any_directory_on_the_way_is_replaced() {
    assert_told(PLAIN, &["mv etc old", "mv etc/app old", "mv etc/app/plugins old", "rm -r etc"]);
}

#[test]
fn an_empty_directory_is_replaced_while_someone_has_it_open() {
    for (empty, change) in [
        ("etc/app/plugins", "rmdir etc/app/plugins; mkdir etc/app/plugins"),
        ("etc", "mkdir -p new/app; mv -T new etc"),
    ] {
        let (directory, watch) = watch_after(&format!("mkdir -p {empty}"));
        let _open = File::open(directory.path().join(empty)).unwrap();
        run(&directory, change);
        assert!(watch.unwrap().take_events(), "{change}");
    }
}

#[test]
fn what_is_missing_appears() {
    assert_told("true", &["mkdir etc", "ln -s elsewhere etc"]);
    assert_told("mkdir -p etc/app", &["touch etc/app/main.toml", "mkdir etc/app/plugins"]);
    assert_told(&format!("{PLAIN}; ln -s ../../../b etc/app/plugins/b.wasm"), &["touch b"]);
}

#[test]
fn a_link_or_what_it_leads_to_changes() {
    let layout = "mkdir -p etc 1/app 2/app store; touch store/file; ln -s 1 current
        ln -s ../current/app etc/app; ln -s $PWD/store/file 1/app/main.toml";
    let changes = ["ln -sfn 2 current", "rm etc/app", "echo >> store/file", "mv store old"];
    assert_told(layout, &changes);
}

#[test]
fn kubernetes_swaps_a_config_map() {
    let layout = "mkdir -p etc/app/plugins; cd etc/app/plugins; mkdir ..1; touch ..1/a.wasm
        ln -s ..1 ..data; ln -s ..data/a.wasm a.wasm";
    let swap =
        "cd etc/app/plugins; mkdir ..2; touch ..2/a.wasm; ln -s ..2 ..new; mv -T ..new ..data";
    assert_told(layout, &[swap]);
}

#[test]
fn other_files_are_no_reason_to_look_and_those_on_the_way_wake_nobody() {
    let (directory, watch) = watch_after(PLAIN);
    let watch = watch.unwrap();
    run(&directory, "touch a etc/b; echo >> etc/app/plugins/../../b; rm a; cat etc/app/main.toml");
    assert_eq!(rustix::io::ioctl_fionread(&watch.inotify), Ok(0));
    run(&directory, "cd etc/app; touch log plugins/notes plugins/.a.wasm");
    assert!(!watch.take_events());
}

#[test]
fn what_cannot_be_watched_is_an_error() {
    for (layout, why) in [
        ("ln -s etc etc", "Too many levels"),
        ("touch etc", "Not a directory"),
        ("ln -s /proc/self etc", "/proc is of type proc"),
    ] {
        let error = watch_after(layout).1.err().unwrap().to_string();
        assert!(error.contains(why), "{error}");
    }
}

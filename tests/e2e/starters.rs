//! `gaugebox new`, as far as it needs no toolchain.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use support::*;

/// The Makefile that 0.1.0 wrote for a Go project named `queue`.
const OLD_MAKEFILE: &str = include_str!("../frozen/starter-0.1.0.mk");

/// The files below a folder, but for hidden ones and what a build or a test leaves.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let is_left = ["node_modules", "__pycache__", "target"].contains(&&*name);
        if name.starts_with('.') || is_left || name.starts_with("logcount") {
            continue;
        }
        if entry.path().is_dir() {
            let below = files_in(&entry.path()).into_iter();
            files.extend(below.map(|(path, bytes)| (Path::new(&name).join(path), bytes)));
        } else {
            files.insert(name.into(), fs::read(entry.path()).unwrap());
        }
    }
    files
}

#[test]
fn new_names_the_project_and_overwrites_nothing() {
    let machine = Machine::bare();
    fs::create_dir(machine.path("my-logcount")).unwrap();
    assert_eq!(machine.run(&["new", "my-logcount", "--lang=js"]).code, Some(0));
    let read = |file| fs::read_to_string(machine.path("my-logcount").join(file)).unwrap();
    assert_contains(&read("plugin.js"), "\"my_logcount_matches_total\"");
    assert_contains(&read("Makefile"), "\nNAME = my-logcount\n");
    assert_eq!(read("wit/metrics.wit"), include_str!("../../wit/metrics.wit"));

    machine.write("my-logcount/plugin.js", "mine");
    machine.write("file", "mine");
    for (name, why) in [
        ("my-logcount", "is there already"),
        ("file", "is there already"),
        ("../Queue", "not a valid name"),
        ("9p", "put a letter first"),
        ("gaugebox-queue", "gaugebox_ is the host's"),
        ("textfile", "is a built-in"),
    ] {
        let ran = machine.run(&["new", name, "--lang=js"]);
        assert_eq!(ran.code, Some(1));
        assert_contains(&ran.stderr, why);
    }
    assert_eq!(read("plugin.js"), "mine");
    assert_eq!(fs::read_dir(machine.path("")).unwrap().count(), 2);
}

#[test]
fn a_project_has_every_file_of_its_example() {
    let machine = Machine::bare();
    for language in ["rust", "go", "python", "js", "c"] {
        machine.succeed(&["new", language, "--lang", language]);
        let written = files_in(&machine.path(language));
        for path in files_in(&repository().join("examples").join(language)).keys() {
            assert!(written.contains_key(path), "add {path:?} to host/src/cli/new/files.rs");
        }
    }
    let sdk = |folder: PathBuf| files_in(&folder).into_keys().collect::<Vec<_>>();
    assert_eq!(sdk(machine.path("rust/sdk")), sdk(repository().join("plugins/sdk")));
}

#[test]
fn an_update_replaces_the_helper_keeps_what_it_replaces_and_leaves_the_author_s_files() {
    for (language, source, helper) in [
        ("rust", "src/lib.rs", "sdk/src/logs.rs"),
        ("go", "plugin.go", "gaugebox/files.go"),
        ("python", "plugin.py", "gaugebox/files.py"),
        ("js", "plugin.js", "gaugebox/files.js"),
        ("c", "plugin.c", "gaugebox/tail.c"),
    ] {
        let machine = Machine::bare();
        machine.succeed(&["new", "queue", "--lang", language]);
        for file in [source, "Makefile", "plugin.toml", "gaugebox.toml", "README.md"] {
            machine.append(&format!("queue/{file}"), "# mine\n");
        }
        machine.remove("queue/sample.log");
        let before = files_in(&machine.path("queue"));
        machine.write(format!("queue/{helper}"), "an older helper");
        machine.remove("queue/wit/system");

        let told = Ran::of(machine.command(["new", "--update"]).current_dir(machine.path("queue")));
        assert_contains(&told.success(), &format!("wrote    {helper}\n"));
        assert!(files_in(&machine.path("queue")) == before, "{language}");
        assert_eq!(machine.read(&format!("queue/.before-update/1/{helper}")), "an older helper");
        assert_eq!(machine.succeed(&["new", "--update", "queue"]), "The helper is up to date.\n");
    }
    Machine::bare().assert_refused(&["new", "--update"], "holds no helper");
}

#[test]
fn the_makefile_of_0_2_0_is_replaced_unless_its_author_has_changed_it() {
    let machine = Machine::bare();
    machine.write("queue/gaugebox/gaugebox.go", "the helper of 0.1.0");
    machine.write("queue/go.mod", "module example.org/queue // Renamed.\r\n");
    machine.write("queue/Makefile", format!("{OLD_MAKEFILE}\nclean:\n"));
    let before = files_in(&machine.path("queue"));
    let update = ["new", "--update", "queue"];
    machine.assert_refused(&update, "the lines `NAME = queue` and `include gaugebox.mk`");
    assert!(files_in(&machine.path("queue")) == before);

    machine.write("queue/Makefile", OLD_MAKEFILE.replace('\n', "\r\n"));
    machine.succeed(&update);
    assert_contains(&machine.read("queue/Makefile"), "NAME = queue\ninclude gaugebox.mk");
    assert_eq!(machine.read("queue/plugin.toml"), "name = \"queue\"\n");
    assert_contains(&machine.read("queue/gaugebox/files.go"), "\"example.org/queue/");
}

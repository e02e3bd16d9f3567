//! Builds each plugin once a run, outside the checkout. Without its toolchain there is none.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use support::*;

/// Where `tests/guide.sh` leaves the project.
const PROJECT: &str = "work [a b]/my-log";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Go,
    Python,
    Js,
    C,
}

pub struct Built {
    /// What the commands of the guide build and check, under the name `my-log`.
    pub example: Vec<u8>,
    /// The same, with the probe in place of the author's file.
    pub probe: Vec<u8>,
}

impl Language {
    pub const ALL: [Self; 5] = [Self::Rust, Self::Go, Self::Python, Self::Js, Self::C];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// The author's file.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Go => "plugin.go",
            Self::Python => "plugin.py",
            Self::Js => "plugin.js",
            Self::C => "plugin.c",
        }
    }

    /// Puts the probe in the place of a project's plugin and its test.
    fn write_probe(self, project: &Path) {
        let is_test = |file: &fs::DirEntry| {
            file.path().is_file() && file.file_name().to_string_lossy().contains("test")
        };
        for test in fs::read_dir(project).unwrap().flatten().filter(is_test) {
            fs::remove_file(test.path()).unwrap();
        }
        fs::write(project.join("plugin.toml"), "name = 'probe'").unwrap();
        let (from, to) = match self {
            Self::Rust => ("tests/guests/probe/src".into(), project.join("src")),
            _ => (format!("tests/languages/probes/{}", self.name()), project.into()),
        };
        for file in fs::read_dir(repository().join(from)).unwrap().flatten() {
            if file.path().is_file() {
                fs::copy(file.path(), to.join(file.file_name())).unwrap();
            }
        }
    }

    pub fn is_installed(self) -> bool {
        let programs: &[&str] = match self {
            Self::Rust => &["make", "cargo"],
            Self::Go => &["make", "go"],
            Self::Python => &["make", "python3"],
            Self::Js => &["make", "npm"],
            Self::C => &["make", "clang", "ld.lld"],
        };
        programs.iter().all(|name| tool(name).is_some())
    }

    pub fn built(self) -> Option<&'static Built> {
        static BUILT: [OnceLock<Built>; 5] = [const { OnceLock::new() }; 5];
        let build = || {
            let machine = Machine::new("");
            let mut guide = machine.program(repository().join("tests/guide.sh").to_str().unwrap());
            run(guide.args([&gaugebox_program(), &self.name(), "my-log"]));
            let project = machine.path(PROJECT);
            let example = fs::read(project.join("my-log.wasm")).unwrap();
            fs::remove_file(project.join("my-log.wasm")).unwrap();
            self.write_probe(&project);
            if self != Self::Rust {
                // The probe has tests of the helper itself.
                run(Command::new("make").arg("test").current_dir(&project));
            }
            Built { example, probe: make(&project, "my-log.wasm") }
        };
        self.is_installed().then(|| BUILT[self as usize].get_or_init(build))
    }

    /// That of `examples/plain-go` or `examples/plain-c`.
    pub fn plain_program(self) -> Option<Vec<u8>> {
        static BUILT: [OnceLock<Vec<u8>>; 5] = [const { OnceLock::new() }; 5];
        let build = || {
            let machine = Machine::bare();
            copy_example(&format!("plain-{}", self.name()), &machine.path(""));
            make(&machine.path(""), "wc.wasm")
        };
        self.is_installed().then(|| BUILT[self as usize].get_or_init(build).clone())
    }
}

/// Tests and builds `examples/NAME`, in a copy that has the starter whose helper it uses.
pub fn build_example(name: &str, language: Language) -> Option<Vec<u8>> {
    language.is_installed().then_some(())?;
    let machine = Machine::bare();
    machine.succeed(&["new", &language.name(), "--lang", &language.name()]);
    copy_example(name, &machine.path(name));
    run(Command::new("make").arg("test").current_dir(machine.path(name)));
    Some(make(&machine.path(name), &format!("{name}.wasm")))
}

fn copy_example(name: &str, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(repository().join("examples").join(name)).unwrap().flatten() {
        if file.path().is_file() && file.path().extension() != Some("wasm".as_ref()) {
            fs::copy(file.path(), to.join(file.file_name())).unwrap();
        }
    }
}

pub fn make(folder: &Path, output: &str) -> Vec<u8> {
    run(Command::new("make").current_dir(folder));
    fs::read(folder.join(output)).unwrap()
}

fn run(build: &mut Command) {
    // The Rust project's dependencies are kept from one run to the next.
    let ran = build
        .env("GAUGEBOX", gaugebox_program())
        .env("CARGO_BUILD_BUILD_DIR", repository().join("target/projects"))
        .output()
        .unwrap();
    assert!(
        ran.status.success(),
        "{}",
        String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat())
    );
}

/// With the plugin `it`, compiled already: a large one could take longer than a test will wait.
pub fn machine_with(plugin: &[u8], config: &str) -> Machine {
    let machine = Machine::new(&format!("[defaults]\ntimeout = '60s'\n{config}"));
    machine.write("plugins.d/it.wasm", plugin);
    // In turn, so that the second test with a plugin finds it in the cache.
    static COMPILING: Mutex<()> = Mutex::new(());
    let _turn = COMPILING.lock();
    machine.run(&["check"]);
    machine
}

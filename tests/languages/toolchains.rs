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

    /// The author's file, and the probe's.
    pub fn sources(self) -> (&'static str, &'static str) {
        match self {
            Self::Rust => ("src/lib.rs", "tests/guests/probe/src/lib.rs"),
            Self::Go => ("plugin.go", "tests/languages/probe.go"),
            Self::Python => ("plugin.py", "tests/languages/probe.py"),
            Self::Js => ("plugin.js", "tests/languages/probe.js"),
            Self::C => ("plugin.c", "tests/languages/probe.c"),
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
            let (source, probe) = self.sources();
            fs::remove_file(project.join("my-log.wasm")).unwrap();
            fs::copy(repository().join(probe), project.join(source)).unwrap();
            fs::write(project.join("plugin.toml"), "name = 'probe'").unwrap();
            Built { example, probe: make(&project, "my-log.wasm") }
        };
        self.is_installed().then(|| BUILT[self as usize].get_or_init(build))
    }

    /// That of `examples/plain-go` or `examples/plain-c`.
    pub fn plain_program(self) -> Option<Vec<u8>> {
        static BUILT: [OnceLock<Vec<u8>>; 5] = [const { OnceLock::new() }; 5];
        let build = || {
            let machine = Machine::bare();
            let example = repository().join(format!("examples/plain-{}", self.name()));
            for file in fs::read_dir(example).unwrap().map(Result::unwrap) {
                if file.file_name() != "wc.wasm" {
                    machine.write(file.file_name(), fs::read(file.path()).unwrap());
                }
            }
            make(&machine.path(""), "wc.wasm")
        };
        self.is_installed().then(|| BUILT[self as usize].get_or_init(build).clone())
    }
}

fn make(folder: &Path, output: &str) -> Vec<u8> {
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

//! Builds each plugin once a run, outside the checkout. Without its toolchain there is none.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock};

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Rust,
    Go,
    Python,
    Js,
    C,
}

pub struct Built {
    /// The project as `gaugebox new` writes it, under the name `my-log`.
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

    fn is_installed(self) -> bool {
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
            let (machine, (source, probe)) = (Machine::bare(), self.sources());
            let ran = machine.run(&["new", "my-log", "--lang", &self.name()]);
            assert_eq!(ran.code, Some(0), "{}", ran.stderr);
            let example = make(&machine.path("my-log"), "my-log.wasm");
            machine.remove("my-log/my-log.wasm");
            machine.write(format!("my-log/{source}"), fs::read(repository().join(probe)).unwrap());
            Built { example, probe: make(&machine.path("my-log"), "my-log.wasm") }
        };
        self.is_installed().then(|| BUILT[self as usize].get_or_init(build))
    }

    /// That of `examples/plain-go` or `examples/plain-c`.
    pub fn plain_program(self) -> Option<Vec<u8>> {
        self.is_installed().then(|| {
            let (machine, example) = (Machine::bare(), format!("examples/plain-{}", self.name()));
            for file in fs::read_dir(repository().join(example)).unwrap().map(Result::unwrap) {
                if file.file_name() != "wc.wasm" {
                    machine.write(file.file_name(), fs::read(file.path()).unwrap());
                }
            }
            make(&machine.path(""), "wc.wasm")
        })
    }
}

fn make(folder: &Path, output: &str) -> Vec<u8> {
    // tests/guide.sh builds the same crates, and finds them there.
    let crates = ("CARGO_BUILD_BUILD_DIR", repository().join("target/projects"));
    let made = Command::new("make").current_dir(folder).envs([crates]).output().unwrap();
    assert!(
        made.status.success(),
        "{}",
        String::from_utf8_lossy(&[made.stdout, made.stderr].concat())
    );
    fs::read(folder.join(output)).unwrap()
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

//! A directory that gaugebox runs in, with its config, plugins, data and any fixtures.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::{Daemon, Exposition, Server, assert_contains, puppet, repository, sha256};

const BUILTINS: [&str; 7] = [
    "textfile",
    "node-utilization",
    "container-usage",
    "fs-perf",
    "localization",
    "cluster-rate",
    "cluster-utilization",
];

pub struct Machine {
    directory: TempDir,
}

/// How a command ended.
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// Its standard output, as it must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }
}

/// The build under test.
pub fn gaugebox_program() -> String {
    let named = std::env::var("GAUGEBOX_PROGRAM").or(std::env::var("CARGO_BIN_EXE_gaugebox"));
    named.expect("run this through cargo, or name a binary in GAUGEBOX_PROGRAM")
}

/// All tests share it, so that each plugin is compiled once.
pub fn compile_cache() -> PathBuf {
    let cache = repository().join("target/tmp/compiled-plugins");
    DirBuilder::new().recursive(true).mode(0o700).create(&cache).unwrap();
    cache
}

impl Machine {
    /// A machine with nothing in it, not even compiled plugins.
    pub fn bare() -> Self {
        Self { directory: TempDir::new().unwrap() }
    }

    /// A machine with this config, and a compile cache that all tests share.
    pub fn new(config: &str) -> Self {
        let machine = Self::bare();
        machine.link(compile_cache(), "data/gaugebox/cache");
        machine.configure(config);
        machine
    }

    /// A machine with this config, and the puppet in its plugin directory.
    pub fn with_puppet(config: &str) -> Self {
        let machine = Self::new(config);
        machine.write("plugins.d/puppet.wasm", puppet("1"));
        machine
    }

    /// Writes the config, with `$HERE` standing for this directory. A built-in that it does not
    /// mention is disabled.
    pub fn configure(&self, config: &str) {
        let unused = BUILTINS.iter().filter(|name| !config.contains(*name));
        let disabled: String =
            unused.map(|name| format!("\n[sources.{name}]\nenabled = false\n")).collect();
        self.write("gaugebox.toml", self.expand(config) + &disabled);
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("$HERE", self.path("").to_str().unwrap().trim_end_matches('/'))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().canonicalize().unwrap().join(name)
    }

    /// Replaces a file in one step, so that nothing reads half of it.
    pub fn write(&self, name: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.with_parent(name);
        let temporary = self.path(".writing");
        fs::write(&temporary, contents).unwrap();
        fs::rename(temporary, path).unwrap();
    }

    /// Adds to a file in place, as a logger does.
    pub fn append(&self, name: &str, contents: impl AsRef<[u8]>) {
        let file = fs::File::options().create(true).append(true).open(self.with_parent(name));
        file.unwrap().write_all(contents.as_ref()).unwrap();
    }

    pub fn link(&self, target: impl AsRef<Path>, name: &str) {
        let temporary = self.path(".linking");
        symlink(target, &temporary).unwrap();
        fs::rename(temporary, self.with_parent(name)).unwrap();
    }

    pub fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).or_else(|_| fs::remove_dir_all(self.path(name))).unwrap();
    }

    fn with_parent(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = self.program(&gaugebox_program());
        command.args(args);
        command
    }

    pub fn program(&self, path: &str) -> Command {
        let mut command = Command::new(path);
        command
            .current_dir(self.path(""))
            .env("XDG_DATA_HOME", self.path("data"))
            .env("DOCKER_CONFIG", self.path("docker"))
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    /// Runs a command that must succeed, and gives what it printed.
    #[track_caller]
    pub fn succeed(&self, args: &[&str]) -> String {
        self.run(args).success()
    }

    /// Runs a command that must fail with one line that holds `cause`, and change no file.
    #[track_caller]
    pub fn assert_refused(&self, args: &[&str], cause: &str) {
        let before = self.installed();
        let ran = self.run(args);
        assert_eq!((ran.code, ran.stderr.lines().count()), (Some(1), 1), "{}", ran.stderr);
        assert_contains(&ran.stderr, cause);
        assert!(!(ran.stdout + &ran.stderr).contains(|c: char| c.is_control() && c != '\n'));
        assert_eq!(self.installed(), before);
    }

    /// The hash of each file in `conf.d` and `plugins.d`, by its name.
    pub fn installed(&self) -> BTreeMap<String, String> {
        let folders = ["conf.d", "plugins.d"].map(|folder| fs::read_dir(self.path(folder)));
        let describe = |file: fs::DirEntry| {
            (file.file_name().into_string().unwrap(), sha256(fs::read(file.path()).unwrap()))
        };
        folders.into_iter().flatten().flatten().map(Result::unwrap).map(describe).collect()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Collects once, which must give no failure and no warning.
    #[track_caller]
    pub fn once(&self, args: &[&str]) -> Exposition {
        let ran = self.run(&[&["once", "--format=prometheus"], args].concat());
        assert_eq!((ran.code, &*ran.stderr), (Some(0), ""));
        Exposition::parse(&ran.stdout)
    }

    /// Starts a daemon whose puppet tries each `(operation, target)`, and compares what it got.
    #[track_caller]
    pub fn assert_probes(&self, top: &str, settings: &str, cases: &[(&str, &str, &str)]) -> Daemon {
        let probes: Vec<_> =
            cases.iter().map(|&(operation, target, _)| [operation, target]).collect();
        let probes = serde_json::json!(probes);
        self.configure(&format!("{top}\n[sources.puppet]\nconfig.probes = {probes}\n{settings}"));
        let daemon = self.start();
        let metrics = daemon.metrics();
        for &(operation, target, expected) in cases {
            let found = metrics.probe(operation, &self.expand(target));
            assert_eq!(found, Some(expected), "{operation} {target}: {}", daemon.source("puppet"));
        }
        daemon
    }

    /// Starts the daemon, without waiting for its sources.
    pub fn launch(&self) -> Daemon {
        Daemon(Server::start(&mut self.command(["run", "--listen=127.0.0.1:0"])))
    }

    pub fn start(&self) -> Daemon {
        let daemon = self.launch();
        daemon.wait_until_ready();
        daemon
    }
}

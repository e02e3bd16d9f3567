//! The projects that `gaugebox new` writes: the examples, under another name.

use super::files::{self, Files};
use crate::model::text::untrusted;
use crate::plugin::WIT;

/// What the examples are called.
pub const EXAMPLE: &str = "logcount";

/// Each file's path in the project, and its text.
pub type Project = Vec<(String, String)>;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Language {
    Rust,
    #[value(alias = "golang")]
    Go,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    C,
}

impl Language {
    /// The file that holds the plugin itself.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Go => "plugin.go",
            Self::Python => "plugin.py",
            Self::Js => "plugin.js",
            Self::C => "plugin.c",
        }
    }

    pub fn needs(self) -> &'static str {
        match self {
            Self::Rust => "Rust 1.95 or later",
            Self::Go => "Go 1.25 or later",
            Self::Python => "Python 3.10 or later, with venv",
            Self::Js => "Node 20 or later, with npm",
            Self::C => "clang, lld and wasi-libc",
        }
    }

    /// The author's files of the project `name`, which will be in the absolute `folder`.
    pub fn authors_files(self, name: &str, folder: &str) -> Project {
        let own = match self {
            Self::Rust => files::RUST,
            Self::Go => files::GO,
            Self::Python => files::PYTHON,
            Self::Js => files::JS,
            Self::C => files::C,
        };
        let fill = |&(path, text): &(&str, _)| {
            let text = rename(text, name);
            let text = match path {
                // A workspace of its own, so that it builds inside any other.
                "Cargo.toml" => text.replace("../../plugins/sdk", "sdk") + "\n[workspace]\n",
                "README.md" => {
                    text.replace("@SOURCE@", self.source()).replace("@NEEDS@", self.needs())
                }
                "gaugebox.toml" => {
                    text.replace("@SAMPLE@", &untrusted::toml(format!("{folder}/sample.log")))
                }
                _ => text,
            };
            (path.into(), text)
        };
        own.iter().chain(files::COMMON).map(fill).collect()
    }

    /// The files that `--update` replaces. They are the same in every project.
    pub fn helpers_files(self) -> Project {
        let (own, wit_folders): (&[Files], &[&str]) = match self {
            Self::Rust => (&[files::RUST_HELPER, files::RUST_SDK], &["wit", "sdk/wit"]),
            Self::Go => (&[files::GO_HELPER], &["wit"]),
            Self::Python => (&[files::PYTHON_HELPER], &["wit"]),
            Self::Js => (&[files::JS_HELPER], &["wit"]),
            Self::C => (&[files::C_HELPER], &["wit"]),
        };
        let fill = |(path, text): (&str, &str)| match program_if_not_on_path() {
            Some(program) if path == "gaugebox.mk" => {
                (path.into(), text.replacen("?= gaugebox", &format!("?= {program}"), 1))
            }
            _ => (path.into(), text.into()),
        };
        let wit_in = |folder| WIT.map(|(path, text)| (format!("{folder}/{path}"), text.into()));
        own.concat().into_iter().map(fill).chain(wit_folders.iter().flat_map(wit_in)).collect()
    }
}

/// This program as a Makefile would name it, if `make` could not find it by its name.
fn program_if_not_on_path() -> Option<String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_on_path = std::env::split_paths(&path).any(|folder| folder.join("gaugebox").is_file());
    let program = std::env::current_exe().ok().filter(|_| !is_on_path)?;
    Some(shlex::try_quote(program.to_str()?).ok()?.replace('$', "$$").replace('#', "\\#"))
}

/// Before an underscore it starts a metric's name, which can hold no hyphen.
fn rename(text: &str, name: &str) -> String {
    let pieces = text
        .split(&format!("{EXAMPLE}_"))
        .map(|piece| piece.replace(EXAMPLE, name))
        .collect::<Vec<_>>();
    pieces.join(&format!("{}_", name.replace('-', "_")))
}

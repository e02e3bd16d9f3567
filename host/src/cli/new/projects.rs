//! The projects that `gaugebox new` writes: the examples, under another name.
//!
//! `templates/` links to them, as a package can hold only what is under its own folder. Cargo
//! leaves out any folder with a `Cargo.toml`, so the Rust files have a link each.

use crate::model::text::untrusted;
use crate::plugin::WIT;

/// What the examples are called.
const EXAMPLE: &str = "logcount";

/// Each file's path in the project, and its text.
type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal as $prefix:literal: $($path:literal $(from $link:literal)?),* $(,)?) => {
        &[$((concat!($prefix, $path), files!(@text $folder, $($link,)? $path))),*]
    };
    (@text $folder:literal, $file:literal $(, $path:literal)?) => {
        include_str!(concat!("../../../templates/", $folder, "/", $file))
    };
}

const COMMON: Files =
    files!("common" as "": "README.md", "gaugebox.toml", "plugin.toml", "sample.log");
const RUST: Files = files!("rust" as "":
    ".gitignore" from "gitignore", "Cargo.toml" from "Cargo.toml.in", "Makefile", "src/lib.rs",
);
/// It is on no registry, so each project gets a copy.
const RUST_SDK: Files = files!("sdk" as "sdk/":
    "Cargo.toml" from "Cargo.toml.in", "src/config.rs", "src/events.rs", "src/host.rs",
    "src/http.rs", "src/instance.rs", "src/lib.rs", "src/report.rs", "src/state.rs", "src/stats.rs",
    "src/testing.rs", "src/testing/collected.rs", "src/testing/imports.rs",
);
const GO: Files = files!("examples/go" as "":
    ".gitignore", "Makefile", "bindings/bindings.go", "bindings/empty.s", "gaugebox/gaugebox.go",
    "go.mod", "go.sum", "plugin.go",
);
const PYTHON: Files = files!("examples/python" as "":
    ".gitignore", "Makefile", "plugin.py", "requirements.txt",
);
const JS: Files = files!("examples/js" as "":
    ".gitignore", "Makefile", "gaugebox.js", "jsconfig.json", "package.json",
    "plugin.js", 
);
const C: Files = files!("examples/c" as "":
    ".gitignore", "Makefile", "bindings/wit.c", "bindings/wit.h",  "gaugebox.h",
    "plugin.c",
);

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
    /// The one file that an author changes.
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
            Self::Python => "Python 3.9 or later, with venv",
            Self::Js => "Node 20 or later, with npm",
            Self::C => "clang, lld and wasi-libc",
        }
    }

    /// Each file of the project `name`, which will be in the absolute `folder`.
    pub fn project(self, name: &str, folder: &str) -> Vec<(&'static str, String)> {
        let own: &[Files] = match self {
            Self::Rust => &[RUST, RUST_SDK, &[("sdk/wit/metrics.wit", WIT[0].1)]],
            Self::Go => &[GO],
            Self::Python => &[PYTHON],
            Self::Js => &[JS],
            Self::C => &[C],
        };
        let files = [own, &[COMMON, &[("wit/metrics.wit", WIT[0].1)]]].concat().concat();
        let fill = |(path, text)| {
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
                "Makefile" => match program_if_not_on_path() {
                    Some(program) => text.replacen("?= gaugebox", &format!("?= {program}"), 1),
                    None => text,
                },
                _ => text,
            };
            (path, text)
        };
        files.into_iter().map(fill).collect()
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

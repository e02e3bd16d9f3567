//! `gaugebox new`

mod files;
mod projects;
mod update;

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};

use self::projects::{Language, Project};
use crate::config::check_name;
use crate::model::builtins::Builtin;

#[derive(clap::Args)]
pub struct Args {
    /// The name of the plugin, of its folder, and the start of its metrics' names
    #[arg(required_unless_present = "update")]
    name: Option<String>,

    /// The language to write it in
    #[arg(long, value_enum, required_unless_present = "update")]
    lang: Option<Language>,

    /// Bring the helper of the project in this folder, or in NAME, up to date; your own files stay
    #[arg(long)]
    update: bool,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let told = match args {
        Args { name: Some(name), lang: Some(lang), update: false } => create(name, *lang)?,
        Args { name, .. } => update::update(Path::new(name.as_deref().unwrap_or(".")))?,
    };
    super::print(told.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

/// Returns what to tell the author.
fn create(name: &str, lang: Language) -> anyhow::Result<String> {
    check_plugin_name(name)?;
    let here = std::env::current_dir().context("cannot find the current folder")?;
    let folder = here.join(name);
    let Some(folder_text) = folder.to_str() else {
        bail!(
            "a config cannot name {}, as that is not UTF-8; go to another folder",
            here.display()
        );
    };
    let files = [lang.authors_files(name, folder_text), lang.helpers_files()].concat();
    write_whole(&here, &folder, &files).map_err(|error| match error.kind() {
        io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::NotADirectory => {
            anyhow!("{folder_text} is there already; choose another name, or remove it")
        }
        kind => {
            anyhow!("cannot write {folder_text}: {kind}; go to a folder that you may write in")
        }
    })?;

    let source = lang.source();
    let needs = lang.needs();
    Ok(format!(
        "Wrote {name}/, where {source} is yours to change. With make and {needs}:\n\n  \
         cd {name}\n  make\n  gaugebox once {name}.wasm\n"
    ))
}

fn check_plugin_name(name: &str) -> anyhow::Result<()> {
    check_name(name).map_err(|why| anyhow!(why))?;
    ensure!(
        name.starts_with(|c: char| c.is_ascii_lowercase()),
        "`{name}` would start its metrics' names, where no digit can be; put a letter first"
    );
    ensure!(
        name.split(['-', '_']).next() != Some("gaugebox"),
        "`{name}` would start its metrics' names, and gaugebox_ is the host's; choose another name"
    );
    ensure!(Builtin::named(name).is_none(), "`{name}` is a built-in plugin; choose another name");
    Ok(())
}

/// Either all of it is written or none. An empty folder in its place gives way.
fn write_whole(parent: &Path, folder: &Path, files: &Project) -> io::Result<()> {
    let draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempdir_in(parent)?;
    files.iter().try_for_each(|(path, text)| write_below(draft.path(), path, text))?;
    fs::rename(draft.path(), folder)
}

fn write_below(folder: &Path, path: &str, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    fs::write(path, contents)
}

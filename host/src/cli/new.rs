//! `gaugebox new`

mod projects;

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow, bail, ensure};

use self::projects::Language;
use crate::config::check_name;
use crate::model::builtins::Builtin;

#[derive(clap::Args)]
pub struct Args {
    /// The name of the plugin, of its folder, and the start of its metrics' names
    name: String,

    /// The language to write it in
    #[arg(long, value_enum)]
    lang: Language,
}

pub fn run(Args { name, lang }: &Args) -> anyhow::Result<ExitCode> {
    check_plugin_name(name)?;
    let here = std::env::current_dir().context("cannot find the current folder")?;
    let folder = here.join(name);
    let Some(folder_text) = folder.to_str() else {
        bail!(
            "a config cannot name {}, as that is not UTF-8; go to another folder",
            here.display()
        );
    };
    write_whole(&here, &folder, &lang.project(name, folder_text)).map_err(|error| {
        match error.kind() {
            io::ErrorKind::DirectoryNotEmpty | io::ErrorKind::NotADirectory => {
                anyhow!("{folder_text} is there already; choose another name, or remove it")
            }
            kind => {
                anyhow!("cannot write {folder_text}: {kind}; go to a folder that you may write in")
            }
        }
    })?;

    let source = lang.source();
    let needs = lang.needs();
    let next = format!(
        "Wrote {name}/, where {source} is yours to change. With make and {needs}:\n\n  \
         cd {name}\n  make\n  gaugebox once {name}.wasm\n"
    );
    super::print(next.as_bytes())?;
    Ok(ExitCode::SUCCESS)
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
fn write_whole(parent: &Path, folder: &Path, files: &[(&str, String)]) -> io::Result<()> {
    let draft =
        tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempdir_in(parent)?;
    for (path, text) in files {
        let path = draft.path().join(path);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        fs::write(path, text)?;
    }
    fs::rename(draft.path(), folder)
}

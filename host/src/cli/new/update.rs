//! `gaugebox new --update`

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};

use super::projects::{EXAMPLE, Language, Project};
use crate::model::text::encoding;
use crate::plugin::sha256;
use crate::sys::disk;

const MAX_FILE_BYTES: u64 = 16 << 20;
/// What is replaced goes below here, in case the author had changed it.
const KEPT: &str = ".before-update";
const GO_MODULE: &str = "example.com/plugin";

/// A file that each release's helper has, in one place or the other.
const MARKS: [(Language, &str); 6] = [
    (Language::Rust, "sdk/wit/metrics.wit"),
    (Language::Go, "gaugebox/gaugebox.go"),
    (Language::Python, "gaugebox/__init__.py"),
    (Language::Python, "gaugebox.py"),
    (Language::Js, "gaugebox.js"),
    (Language::C, "gaugebox.h"),
];

/// The hashes of the Makefiles of 0.1.0, which held the rules that are now in `gaugebox.mk`.
const MAKEFILES_WITH_RULES: [&str; 5] = [
    "90aa01a34319b3a746e15308ad0c5db1cfc1f998287343a6d84f440e0b861726",
    "b394b07500c23390fe5e1bc5c934c3dcbdea0119ec6a8a4fd8e2e93cb85360e9",
    "c4ff4dd91a598dfc98eb61d81671b9c15c95ebd15aa22a6e8812cb7b0dfd3261",
    "da9c9e7ba0f4950e9761640226879b662efb5a2d31fcff8d61f3b9aa032e0885",
    "6ddb57f47d01d46bc499105554d4245529b7428621cf8b6d25105604be65bc5e",
];

/// Files of an earlier release's helper that today's has no use for.
fn obsolete_files(language: Language) -> &'static [&'static str] {
    match language {
        Language::Rust | Language::Go => &[],
        Language::Python => &["gaugebox.py"],
        Language::Js => &["gaugebox.wit", "runtime.d.ts"],
        Language::C => &["gaugebox.c"],
    }
}

/// Returns what to tell the author.
pub fn update(folder: &Path) -> anyhow::Result<String> {
    let Some(&(language, _)) = MARKS.iter().find(|(_, mark)| folder.join(mark).is_file()) else {
        bail!(
            "{} holds no helper; run this in a folder that `gaugebox new` wrote, or name one",
            folder.display()
        );
    };
    let mut files = language.helpers_files();
    if let Some(module) = go_module(folder) {
        files.iter_mut().for_each(|(_, text)| *text = text.replace(GO_MODULE, &module));
    }
    files.extend(files_for_gaugebox_mk(folder, language)?);
    files.retain(|(path, text)| {
        fs::read(folder.join(path)).ok().as_deref() != Some(text.as_bytes())
    });
    let obsolete = obsolete_files(language).iter().copied();
    let obsolete: Vec<_> = obsolete.filter(|path| folder.join(path).exists()).collect();
    if files.is_empty() && obsolete.is_empty() {
        return Ok("The helper is up to date.\n".into());
    }

    let kept = replace(folder, &files, &obsolete).with_context(|| {
        format!("cannot update {}; run this again once that is mended", folder.display())
    })?;
    let written = files.iter().map(|(path, _)| format!("  wrote    {path}\n"));
    let removed = obsolete.iter().map(|path| format!("  removed  {path}\n"));
    let changes: String = written.chain(removed).collect();
    Ok(format!("{changes}What was there before is in {}. Now run `make`.\n", kept.display()))
}

/// The helper's packages import each other by the module's name, which the author may have changed.
fn go_module(folder: &Path) -> Option<String> {
    let text = read_text(&folder.join("go.mod")).ok()?;
    let name = text.lines().find_map(|line| line.trim().strip_prefix("module "))?;
    Some(name.split_whitespace().next()?.trim_matches('"').into())
}

/// A project of 0.1.0 needs a Makefile that includes it, and a manifest for it to pack.
fn files_for_gaugebox_mk(folder: &Path, language: Language) -> anyhow::Result<Project> {
    let path = folder.join("Makefile");
    let makefile = match read_text(&path) {
        // The author builds in some way of their own.
        Err(_) if !path.exists() => return Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", path.display()))?,
    };
    let name = makefile.lines().find_map(|line| {
        line.strip_prefix("NAME = ").or(line.split_once(".wasm:").map(|(name, _)| name))
    });
    let name = name.unwrap_or("NAME").trim();

    let mut files = Vec::new();
    if !makefile.contains("gaugebox.mk") {
        let original = makefile.replace("\r\n", "\n");
        let original = original.replace(&format!("{name}.wasm"), &format!("{EXAMPLE}.wasm"));
        ensure!(
            MAKEFILES_WITH_RULES.contains(&&*sha256(original.as_bytes())),
            "the helper's rules are now in gaugebox.mk, and {} has changes of yours; replace the \
             rules that build the plugin with the lines `NAME = {name}` and `include gaugebox.mk`, \
             and run this again",
            path.display()
        );
        let starter = language.authors_files(name, "");
        files.extend(starter.into_iter().filter(|(path, _)| path == "Makefile"));
    }
    if !folder.join("plugin.toml").exists() {
        files.push(("plugin.toml".into(), format!("name = \"{name}\"\n")));
    }
    Ok(files)
}

fn read_text(path: &Path) -> anyhow::Result<String> {
    Ok(encoding::decode(&disk::read_regular(path, MAX_FILE_BYTES)?)?)
}

/// Returns the folder that it has kept the earlier files in.
fn replace(folder: &Path, files: &Project, obsolete: &[&str]) -> anyhow::Result<PathBuf> {
    let all_kept = folder.join(KEPT);
    super::write_below(&all_kept, ".gitignore", "*\n")?;
    let mut numbered = (1..u32::MAX).map(|number| all_kept.join(number.to_string()));
    let kept = numbered.find(|path| !path.exists()).unwrap_or_default();
    fs::create_dir(&kept)?;

    // Nothing is changed until all is kept, so that an update that is cut short can be run again.
    for path in files.iter().map(|(path, _)| path.as_str()).chain(obsolete.iter().copied()) {
        match fs::read(folder.join(path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            before => super::write_below(
                &kept,
                path,
                before.with_context(|| format!("cannot read {path}"))?,
            )?,
        }
    }
    for (path, text) in files {
        super::write_below(folder, path, text).with_context(|| format!("cannot write {path}"))?;
    }
    obsolete.iter().try_for_each(|path| fs::remove_file(folder.join(path)))?;
    Ok(kept)
}

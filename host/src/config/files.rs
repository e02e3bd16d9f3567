//! Finds the config files, and reads them.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use super::table::Document;
use super::{Error, absolute};

const SEARCHED: [&str; 2] = ["gaugebox.toml", "/etc/gaugebox/gaugebox.toml"];
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Where the config is, if there is one.
#[derive(Debug)]
pub struct Location {
    file: Option<PathBuf>,
    base: PathBuf,
}

impl Default for Location {
    fn default() -> Self {
        Self { file: None, base: absolute(Path::new(".")) }
    }
}

impl Location {
    pub fn find(flag: Option<&Path>) -> Self {
        // One that cannot be looked at counts as there, so that reading it says what is wrong.
        let is_there = |path: &&Path| path.try_exists().unwrap_or(true);
        let Some(file) = flag.or_else(|| SEARCHED.iter().map(Path::new).find(is_there)) else {
            return Self::default();
        };
        let file = absolute(file);
        let parent = file.parent().unwrap_or(&file);
        Self { base: parent.canonicalize().unwrap_or_else(|_| parent.into()), file: Some(file) }
    }

    /// The paths that decide what [`Self::find`] gives.
    pub fn candidates(flag: Option<&Path>) -> Vec<PathBuf> {
        flag.map_or_else(|| SEARCHED.map(PathBuf::from).into(), |file| vec![file.into()])
    }

    /// The main file.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// Where relative paths start.
    pub fn base(&self) -> &Path {
        &self.base
    }

    /// `conf.d`, which counts only beside a main file.
    pub fn drop_in_dir(&self) -> Option<PathBuf> {
        self.file.is_some().then(|| self.base.join("conf.d"))
    }

    /// The config file and `conf.d`.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.file.iter().cloned().chain(self.drop_in_dir()).collect()
    }

    /// The files to read, in order.
    pub fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let Some((file, directory)) = self.file.as_ref().zip(self.drop_in_dir()) else {
            return Ok(Vec::new());
        };
        let mut files = crate::sys::disk::list(&directory, "toml").map_err(|error| {
            Error(format!(
                "cannot list {}: {error}; make it a readable directory",
                directory.display()
            ))
        })?;
        files.insert(0, file.clone());
        Ok(files)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => file.display().fmt(f),
            None => f.write_str("no config file"),
        }
    }
}

pub fn read(path: &Path) -> Result<Document, Error> {
    Ok(Document::new(path.display().to_string(), read_text(path)?))
}

pub fn read_text(path: &Path) -> Result<String, Error> {
    let name = path.display().to_string();
    let bytes = crate::sys::disk::read_regular(path, MAX_FILE_BYTES).map_err(|error| {
        let fix = match error.kind() {
            io::ErrorKind::PermissionDenied => "let this user read it",
            io::ErrorKind::NotFound if fs::symlink_metadata(path).is_ok() => {
                "mend or remove the link"
            }
            _ => "name a TOML file with --config",
        };
        Error(format!("cannot read the config file {name}: {error}; {fix}"))
    })?;
    crate::model::text::encoding::decode(&bytes)
        .map_err(|why| Error(format!("{name}: {why}; save it as UTF-8")))
}

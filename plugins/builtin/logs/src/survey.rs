//! Looks at every file that the globs name, once in each call.

use std::collections::{BTreeMap, BTreeSet};

use gaugebox_sdk::host::{self, ErrorKind, FileInfo};

use crate::file::{File, FileId};
use crate::glob::Glob;
use crate::names;

#[derive(Default)]
pub struct Survey {
    /// By path. Compressed files are left out.
    pub files: BTreeMap<String, File>,
    /// One path for each file, and no link if there is another.
    pub paths: BTreeMap<FileId, String>,
    /// Why each file or directory could not be looked at. A directory has its last slash.
    pub failed: BTreeMap<String, String>,
    /// The paths that hold something other than text, and what.
    others: BTreeMap<String, &'static str>,
    listed: BTreeSet<String>,
    /// The last survey's `paths`.
    last_paths: BTreeMap<FileId, String>,
}

impl Survey {
    /// Also looks at the `followed` paths, so that they are read though a listing fails.
    pub fn take(
        globs: &[Glob],
        followed: impl Iterator<Item = String>,
        mut last: Self,
        deadline: f64,
    ) -> Self {
        let mut survey = Self { last_paths: last.paths, ..Self::default() };
        let mut paths: BTreeSet<_> = followed.collect();
        for listing in globs.iter().map(Glob::list) {
            paths.extend(listing.paths);
            survey.listed.extend(listing.listed);
            survey.failed.extend(listing.failed);
        }
        let paths = Vec::from_iter(paths);
        for (path, info) in paths.iter().zip(host::stat_many(&paths)) {
            let known = last.files.remove(path);
            match info.and_then(|info| survey.look(path, &info, known, deadline)) {
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    survey.failed.insert(path.clone(), error.to_string());
                }
                _ => {}
            }
        }
        survey.choose_paths();
        survey
    }

    fn look(
        &mut self,
        path: &str,
        info: &FileInfo,
        known: Option<File>,
        deadline: f64,
    ) -> Result<(), host::Error> {
        if info.is_dir {
            self.others.insert(path.into(), "a directory; name the files in it");
            return Ok(());
        }
        // The clock of files ticks slowly, so one that was just written may change unnoticed.
        let is_settled = host::unix_seconds() - info.modified > 60.0;
        let is_unchanged =
            |file: &File| (file.size as f64, file.modified) == (info.size_bytes, info.modified);
        let is_late = host::monotonic_seconds() > deadline;
        let file = match known.filter(|file| is_unchanged(file) && (is_settled || is_late)) {
            Some(file) => file,
            None if is_late => {
                let why = "no time was left to look at some files; if that lasts, raise `timeout`";
                self.failed.insert(path.into(), why.into());
                return Ok(());
            }
            None => File::look(path, info)?,
        };
        if names::is_compressed(path) || file.is_compressed() {
            self.others.insert(path.into(), "compressed, and only text is read");
        } else {
            self.files.insert(path.into(), file);
        }
        Ok(())
    }

    /// A link such as `current` moves from file to file, so their own names are the safer to follow.
    fn choose_paths(&mut self) {
        for (path, file) in &self.files {
            let chosen = self.paths.entry(file.id).or_insert_with(|| path.clone());
            if chosen != path && host::read_link(chosen).is_ok() {
                chosen.clone_from(path);
            }
        }
    }

    pub fn find(&self, id: FileId) -> Option<(&str, &File)> {
        let path = self.paths.get(&id)?;
        Some((path, self.files.get(path)?))
    }

    /// Whether it is a link to a file so new that the listing may have missed its own name.
    pub fn is_fresh_link(&self, path: &str, file: &File) -> bool {
        !self.last_paths.is_empty()
            && !self.last_paths.contains_key(&file.id)
            && host::read_link(path).is_ok()
    }

    pub fn has_other_than_text(&self, path: &str) -> bool {
        self.others.contains_key(path)
    }

    /// Whether a file that was beside `path`, and was not found, is certainly gone. It is not when
    /// its whole directory is missing, as before a disk is mounted.
    pub fn is_complete_around(&self, path: &str) -> bool {
        let directory = names::directory(path);
        let next_failure = self.failed.range(directory.to_owned()..).next();
        (self.listed.contains(directory) || self.files.contains_key(path))
            && next_failure.is_none_or(|(failed, _)| !failed.starts_with(directory))
    }

    pub fn warnings(&self, globs: &[Glob]) -> BTreeSet<String> {
        let mut warnings: BTreeSet<_> = self.failed.values().cloned().collect();
        for glob in globs {
            let may_hide_one = |failed: &String| match failed.ends_with('/') {
                true => glob.text.starts_with(failed),
                false => glob.matches(failed),
            };
            if self.files.keys().any(|path| glob.matches(path))
                || self.failed.keys().any(may_hide_one)
            {
                continue;
            }
            warnings.insert(match self.others.iter().find(|(path, _)| glob.matches(path)) {
                Some((path, what)) => format!("config.paths: {path} is {what}"),
                None => format!("config.paths: no log matches {}", glob.text),
            });
        }
        warnings
    }
}

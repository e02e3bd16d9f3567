//! Gives each file to one reader, so that no line is counted twice, whatever names it goes by.
//!
//! The host follows a path through rotations. What it cannot know is that a glob names the rotated
//! file too, or a link to the log, or that a rotation has moved one log's file to another's path.

use std::collections::BTreeSet;

use crate::config::Begin;
use crate::file::{File, FileId, Fingerprint};
use crate::names;
use crate::reader::Reader;
use crate::survey::Survey;

/// What is at a reader's path.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// Or nothing yet, where its file has been rotated and the next is still to be made.
    ItsFile,
    /// The host may yet have lines of a file that was renamed or deleted.
    Nothing,
    AnothersFile,
    Unreadable,
}

/// Why a file that nobody has seen is no log of its own. The number is a reader's.
enum Claim {
    Copy(usize),
    Numbered(usize),
    /// So far it is the same as a log that may be about to be truncated.
    MaybeCopy,
}

struct Owners<'a> {
    readers: &'a mut Vec<Reader>,
    survey: &'a Survey,
    owned: BTreeSet<FileId>,
    now: f64,
}

/// Brings the readers up to date, adds one for each new log, and gives each one's place.
pub fn assign(
    readers: &mut Vec<Reader>,
    survey: &Survey,
    now: f64,
    begin_in: impl Fn(&str) -> Begin,
) -> Vec<Place> {
    let mut owned = BTreeSet::new();
    let followed = readers.iter().map(|reader| reader.path.clone()).collect();
    for reader in readers.iter_mut() {
        recognise(reader, survey, &followed, now, &mut owned);
    }
    let mut owners = Owners { readers, survey, owned, now };
    let mut places: Vec<_> = (0..owners.readers.len()).map(|index| owners.place(index)).collect();
    for (path, file) in &survey.files {
        if survey.paths[&file.id] == *path && !owners.is_taken(path, file) {
            let begin = begin_in(path);
            if begin == Begin::End || !survey.is_fresh_link(path, file) {
                owners.add_reader(path, file, begin);
            }
        }
    }
    places.resize(readers.len(), Place::ItsFile);
    places
}

/// Finds the reader's files again, and forgets those that are gone. `followed` has every reader's
/// path.
fn recognise(
    reader: &mut Reader,
    survey: &Survey,
    followed: &BTreeSet<String>,
    now: f64,
    owned: &mut BTreeSet<FileId>,
) {
    let Reader { path, label, current, former, .. } = reader;
    let live = survey.files.get(path);
    let is_sure = survey.is_complete_around(path);
    let mut is_kept = |known: &mut Fingerprint, is_current: bool| {
        // A device's number can change with a reboot.
        let in_place = live.filter(|file| is_current && file.id.1 == known.id.1);
        // A rotation deletes the oldest file, and gives its inode to a new log, which may start with
        // the same lines. And an empty file is like any other that has been given its inode.
        let is_plausible = |name: &str| {
            let is_a_new_log = !is_current && followed.contains(name);
            let is_known = !known.is_empty() || (is_current && live.is_none());
            names::is_related(label, name) || (is_known && !is_a_new_log)
        };
        let moved = || survey.find(known.id).filter(|(name, _)| is_plausible(name));
        let found = in_place.or_else(|| Some(moved()?.1)).filter(|file| known.is_start_of(file));
        let Some(file) = found else {
            return known.miss(now, is_sure);
        };
        if known.is_presumed && live.is_some_and(|live| file.outlives(live)) {
            return false;
        }
        known.update(file);
        owned.insert(file.id)
    };
    current.take_if(|known| !is_kept(known, true));
    former.retain_mut(|known| is_kept(known, false));
}

impl Owners<'_> {
    fn place(&mut self, index: usize) -> Place {
        let survey = self.survey;
        let path = self.readers[index].path.clone();
        if survey.failed.contains_key(&path) {
            return Place::Unreadable;
        }
        let current = self.readers[index].current.as_ref();
        let current = current.filter(|known| !known.is_missing()).map(|known| known.id);
        let live = survey.files.get(&path);
        if live.is_some_and(|file| current == Some(file.id)) {
            return Place::ItsFile;
        }
        // The host is sure to find a rotated file only under a numbered name.
        let moved_to = current.and_then(|id| Some(survey.find(id)?.0));
        let stays = moved_to.is_none_or(|name| names::is_numbered(&path, name));
        if stays && live.is_none() && !survey.has_other_than_text(&path) {
            return if moved_to.is_some() { Place::ItsFile } else { Place::Nothing };
        }
        if let Some(file) = live
            && stays
            && !self.is_taken(&path, file)
        {
            let reader = &mut self.readers[index];
            reader.former.extend(reader.current.replace(Fingerprint::of(file)));
            self.owned.insert(file.id);
            return Place::ItsFile;
        }
        // Otherwise the reader goes with its file, and leaves the path to another.
        let Some(name) = moved_to else { return Place::AnothersFile };
        let reader = &mut self.readers[index];
        if live.is_none() && reader.label == path && !names::is_related(&path, name) {
            reader.label = name.into();
        }
        reader.path = name.into();
        Place::ItsFile
    }

    /// Whether a reader has the file already, or gets it now as a rotation of its log.
    fn is_taken(&mut self, path: &str, file: &File) -> bool {
        if self.owned.contains(&file.id) {
            return true;
        }
        let (index, is_presumed) = match self.claim(path, file) {
            None => return false,
            Some(Claim::MaybeCopy) => return true,
            Some(Claim::Copy(index)) => (index, false),
            Some(Claim::Numbered(index)) => (index, true),
        };
        let mut known = Fingerprint::of(file);
        known.is_presumed = is_presumed;
        self.readers[index].former.push(known);
        self.owned.insert(file.id);
        true
    }

    fn claim(&self, path: &str, file: &File) -> Option<Claim> {
        let is_original =
            |known: &Fingerprint| known.is_missing() && known.is_begun && known.is_start_of(file);
        let readers = self.readers.iter().enumerate();
        let mut related =
            readers.filter(|(_, log)| log.has_begun() && names::is_related(&log.path, path));
        related.find_map(|(index, reader)| {
            let live = self.survey.files.get(&reader.path);
            if reader.current.iter().chain(&reader.former).any(is_original) {
                Some(Claim::Copy(index))
            } else if live.is_some_and(|live| file.may_be_copy_of(live, &reader.path)) {
                Some(Claim::MaybeCopy)
            } else {
                let is_older = live.map_or(reader.lingers(self.now), |log| !file.outlives(log));
                (is_older && names::is_numbered(&reader.path, path))
                    .then_some(Claim::Numbered(index))
            }
        })
    }

    fn add_reader(&mut self, path: &str, file: &File, begin: Begin) {
        let log = self.readers.iter().find(|reader| names::is_archive(&reader.label, path));
        let label = log.map_or(path, |log| &log.label);
        self.readers.push(Reader::new(path, label, file, begin));
        self.owned.insert(file.id);
    }
}

//! Which buffer is whose.
//!
//! A push's directory goes by its name, which by default is its URL. But a new URL is the usual
//! cure for an outage, and should not strand the samples that waited through it.

use std::fs;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::{buffer, last_round};
use crate::model::text::untrusted;
use crate::sys::disk;
use crate::sys::disk::data_dir;

/// This file holds the name of the push, so that a person can tell whose buffer it is.
const NAME_FILE: &str = "name";
const MAX_NAME_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub struct Directories(pub PathBuf);

impl Directories {
    pub fn of(&self, name: &str) -> PathBuf {
        self.0.join(hex::encode(&Sha256::digest(name)[..8]))
    }

    /// No push may be running but those that `stay`.
    pub fn hand_out(&self, stay: &[String], start: &[String]) {
        let owned: Vec<_> = stay.iter().chain(start).map(|name| self.of(name)).collect();
        let found = fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path());
        let mut orphans: Vec<_> =
            found.filter(|path| path.is_dir() && !owned.contains(path)).collect();
        let new: Vec<_> = start.iter().filter(|name| !self.of(name).exists()).collect();

        if let ([orphan], [heir]) = (&orphans[..], &new[..]) {
            let former = owner(orphan);
            if fs::rename(orphan, self.of(heir)).is_ok() {
                tracing::info!(push = %heir, "takes over the buffer of {former}");
                orphans.clear();
            }
        }
        orphans.iter().for_each(|orphan| dismiss(orphan));
        for name in start {
            // A disk that takes no writes is reported with the first samples.
            let directory = self.of(name);
            let _ = data_dir::create_private(&directory)
                .and_then(|()| fs::write(directory.join(NAME_FILE), name));
        }
    }
}

fn dismiss(orphan: &Path) {
    if buffer::has_requests(orphan) {
        tracing::warn!(
            "{} holds samples for {}, which is no longer in the config; to send them, give a push \
             that `name`, or else remove the directory",
            orphan.display(),
            owner(orphan)
        );
        return;
    }
    // By name, so that whatever else is there stays.
    for file in [NAME_FILE, last_round::FILE] {
        let _ = fs::remove_file(orphan.join(file));
    }
    let _ = fs::remove_dir(orphan);
}

fn owner(directory: &Path) -> String {
    match disk::read_regular(&directory.join(NAME_FILE), MAX_NAME_BYTES) {
        Ok(name) => format!("the push `{}`", untrusted::line(&String::from_utf8_lossy(&name))),
        Err(_) => "a push".into(),
    }
}

//! The files in which a NodeManager keeps the first process of each container.

use gaugebox_sdk::{Result, host};
use kernel_files::{Problems, is_missing};

use super::processes::{Process, TICKS_PER_SECOND};
use crate::identity::{self, Identity};

/// The boot time moves when the clock is set, and a file's time does not.
const SLACK_SECONDS: f64 = 60.0;

/// The NodeManager's `yarn.nodemanager.local-dirs`.
pub struct LocalDirs(Vec<String>);

pub struct PidFile {
    pub container_id: String,
    pub pid: u32,
    /// When the file was written, in seconds since the boot.
    written: Option<f64>,
}

impl PidFile {
    /// A file can outlive its container, and a process that started after it was written has only
    /// been given the same pid. One that is much older is no container's unless it leads a session.
    pub fn is_of(&self, process: &Process, problems: &mut Problems) -> bool {
        let Some(written) = self.written else { return true };
        let later = process.started as f64 / TICKS_PER_SECOND - written;
        if later > SLACK_SECONDS && process.leads_session() {
            problems.add(format!(
                "{} is not followed, as process {} seems to have started after its pid file was \
                 written; either the clock was set forward, or the file is stale and can be \
                 removed",
                self.container_id, self.pid
            ));
        }
        later <= SLACK_SECONDS && (process.leads_session() || later >= -SLACK_SECONDS)
    }
}

impl LocalDirs {
    pub fn new(dirs: Vec<String>) -> Result<Self> {
        if dirs.iter().any(|dir| !dir.starts_with('/') || dir.contains([',', '*', '$'])) {
            return Err("config.yarn-local-dirs: give each directory apart and in full, \
                        such as [\"/data/1/yarn/local\", \"/data/2/yarn/local\"]"
                .into());
        }
        Ok(Self(dirs.iter().map(|dir| dir.trim_end_matches('/').into()).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A NodeManager removes the file when it cleans up after the container.
    pub fn has_pid_file(&self, id: &str) -> bool {
        let Some(Identity { application, .. }) = identity::yarn_container(id) else { return false };
        let path = |dir| format!("{dir}/nmPrivate/{application}/{id}/{id}.pid");
        let paths: Vec<String> = self.0.iter().map(path).collect();
        !host::stat_many(&paths).iter().all(is_missing)
    }

    /// Finds the pid files of the containers whose ids are `wanted`.
    pub fn pid_files(
        &self,
        wanted: impl Fn(&str) -> bool,
        problems: &mut Problems,
    ) -> Vec<PidFile> {
        let mut ids = Vec::new();
        let mut paths = Vec::new();
        for dir in &self.0 {
            let private = format!("{dir}/nmPrivate");
            let listing = host::list_dir(&private);
            // A NodeManager makes it at its start, in each of its directories.
            if is_missing(&listing) {
                problems.add(format!(
                    "config.yarn-local-dirs: there is no {private}, so no container is found \
                     there; give the directories of `yarn.nodemanager.local-dirs`, and check that \
                     the NodeManager has started"
                ));
            }
            for application in subdirectories(problems.note(listing)) {
                let listing = host::list_dir(&format!("{private}/{application}"));
                for id in subdirectories(problems.note(listing)) {
                    if wanted(&id) && identity::yarn_container(&id).is_some() {
                        paths.push(format!("{private}/{application}/{id}/{id}.pid"));
                        ids.push(id);
                    }
                }
            }
        }
        if paths.is_empty() {
            return Vec::new();
        }

        let boot_time = crate::starts::boot_time();
        let files = host::read_many(&paths).into_iter().zip(host::stat_many(&paths));
        let parse = |(container_id, (text, info))| {
            let text: String = problems.note(text)?;
            let info: host::FileInfo = problems.note(info)?;
            // Process 1 would make the whole machine a container.
            let pid = text.trim().parse().ok().filter(|&pid| pid > 1)?;
            Some(PidFile { container_id, pid, written: boot_time.map(|at| info.modified - at) })
        };
        ids.into_iter().zip(files).filter_map(parse).collect()
    }
}

fn subdirectories(listing: Option<Vec<host::DirEntry>>) -> impl Iterator<Item = String> {
    listing.into_iter().flatten().filter(|entry| entry.is_dir).map(|entry| entry.name)
}

//! Files and mounts, as far as `allow.read` and `allow.disk-usage` grant them. They are reached in
//! batches, off the async workers.

mod access;
mod changes;
mod imports;
mod in_directories;
mod kept;
mod links;
mod logs;
mod off_limits;
mod open;
mod part;
mod read;
mod recorded;
mod root;
mod siblings;
mod socket;
mod survey;
mod watches;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use access::Access;
pub use access::Purpose;
pub use changes::{Changes, link_changes};
pub use imports::{link, link_system};
pub use in_directories::link_in_directories;
use kept::KeptFiles;
use logs::Logs;
pub use off_limits::OffLimits;
pub use open::{OpenFile, Opened};
pub use root::{Root, own_link};
use rustix::fs::{FileType, Stat};
pub use socket::Socket;
pub use watches::{AllWatches, SourceWatch, Watches, link_watches};

use crate::sandbox::bindings::files::{FilePart, Lines, Position};
use crate::sandbox::bindings::host::{DirEntry, DiskUsage, FileInfo};
use crate::sandbox::blocking;
use crate::sandbox::error::AccessError;
use crate::sandbox::scope::{Scope, SizeLimit};

#[derive(Clone)]
pub struct Files {
    access: Arc<Access>,
    kept: Arc<KeptFiles>,
    pub logs: Arc<Logs>,
}

impl Files {
    pub fn new(root: Arc<Root>, scope: Arc<Scope>) -> Self {
        Self {
            access: Arc::new(Access::new(root, scope)),
            kept: Arc::default(),
            logs: Arc::default(),
        }
    }

    /// Closes the kept files that were not read since this was last called.
    pub fn close_unused(&self) {
        self.kept.close_unused();
    }

    async fn read(&self, paths: Vec<String>) -> Vec<Result<Vec<u8>, AccessError>> {
        let access = self.access.for_one_batch();
        let kept = self.kept.clone();
        let budget = AtomicUsize::new(SizeLimit::of_batch(&access.scope.limits).bytes());
        self.each(paths, move |path| read::read(&access, &kept, path, &budget)).await
    }

    async fn describe(&self, paths: Vec<String>) -> Vec<Result<FileInfo, AccessError>> {
        let access = self.access.clone();
        self.each(paths, move |path| survey::describe(&access, path)).await
    }

    /// The entries that are granted or lead to granted files, in name order. Beside each is its own
    /// type, which for a link is not that of what it leads to.
    pub async fn list(&self, path: String) -> Result<Vec<(DirEntry, FileType)>, AccessError> {
        let mut listing = self.one(path, survey::list).await?;
        let mut entries = std::mem::take(&mut listing.entries);
        let path_of = |entry: &DirEntry| format!("{}{}", listing.directory, entry.name);
        let links = entries.iter().filter(|(_, kind)| listing.is_unjudged(*kind));
        let links: Vec<String> = links.map(|(entry, _)| path_of(entry)).collect();
        let mut verdicts = Vec::new();
        for links in links.chunks(blocking::MAX_PATHS) {
            let access = self.access.clone();
            let judge = move |link: &str| Ok(survey::judge_entry(&access, link, FileType::Symlink));
            verdicts.extend(self.each(links.into(), judge).await);
        }
        let mut verdicts = verdicts.into_iter();
        entries.retain_mut(|(entry, kind)| {
            if !listing.is_unjudged(*kind) {
                return true;
            }
            // A link that hangs is listed as one that leads nowhere is.
            let as_file = || self.access.allows(&path_of(entry), Purpose::Stat, false);
            let is_dir =
                verdicts.next().and_then(Result::ok).unwrap_or_else(|| as_file().then_some(false));
            entry.is_dir = is_dir == Some(true);
            is_dir.is_some()
        });
        Ok(entries)
    }

    async fn disk_usages(&self, paths: Vec<String>) -> Vec<Result<DiskUsage, AccessError>> {
        let access = self.access.clone();
        self.each(paths, move |path| survey::disk_usage(&access, path)).await
    }

    pub async fn stat(&self, path: String, follow: bool) -> Result<Stat, AccessError> {
        self.one(path, move |access, path| match (!follow).then(|| links::find(access, path)) {
            Some(Some(link)) => Ok(link.stat),
            _ => Ok(access.check(path, Purpose::Stat)?.stat),
        })
        .await
    }

    /// Follows links, and what is refused is not recorded.
    pub async fn stat_quietly(&self, path: String) -> Option<Stat> {
        self.one(path, |access, path| Ok(access.check_quietly(path).map(|found| found.stat)))
            .await
            .ok()?
    }

    pub async fn read_link(&self, path: String) -> Result<Option<String>, AccessError> {
        self.one(path, links::read).await
    }

    async fn read_links(&self, paths: Vec<String>) -> Vec<Result<String, AccessError>> {
        let access = self.access.clone();
        let no_link = || AccessError::Other("not a link".into());
        self.each(paths, move |path| links::read(&access, path)?.ok_or_else(no_link)).await
    }

    async fn read_part(
        &self,
        path: String,
        offset: u64,
        most: u32,
    ) -> Result<FilePart, AccessError> {
        let asked = format!("{path}, {most} bytes from byte {offset}");
        let read =
            move |access: &Access, path: &str| part::read_part(access, path, offset, most as usize);
        self.access.scope.answer(asked, |_| self.one(path, read)).await
    }

    async fn read_lines(&self, path: String, start: Position) -> Result<Lines, AccessError> {
        let asked = format!("{path}, from byte {}", start.offset);
        let logs = self.logs.clone();
        let read = move |access: &Access, path: &str| logs.read_lines(access, path, &start);
        let lines = self.access.scope.answer(asked, |_| self.one(path.clone(), read)).await?;
        self.logs.note_progress(&path, &lines);
        Ok(lines)
    }

    /// The caller must have checked that `path` is granted.
    pub async fn find_socket(&self, path: String) -> Result<Socket, AccessError> {
        self.one(path, socket::find).await
    }

    pub async fn open(&self, path: String, purpose: Purpose) -> Result<Opened, AccessError> {
        self.one(path, move |access, path| open::open(access, path, purpose)).await
    }

    pub async fn stat_open(&self, file: Arc<OpenFile>) -> Result<Stat, AccessError> {
        self.one(file.path().into(), move |access, _| file.stat(access)).await
    }

    pub async fn read_open(
        &self,
        file: Arc<OpenFile>,
        offset: u64,
        most: usize,
    ) -> Result<Vec<u8>, AccessError> {
        self.one(file.path().into(), move |access, _| file.read(access, offset, most)).await
    }

    async fn one<T: Send + 'static>(
        &self,
        path: String,
        call: impl Fn(&Access, &str) -> Result<T, AccessError> + Send + Sync + 'static,
    ) -> Result<T, AccessError> {
        let access = self.access.clone();
        self.each(vec![path], move |path| call(&access, path)).await.remove(0)
    }

    async fn each<T: Send + 'static>(
        &self,
        paths: Vec<String>,
        call: impl blocking::Call<T>,
    ) -> Vec<Result<T, AccessError>> {
        blocking::run(&self.access.scope, Some(&self.access.root.mounts), paths, call).await
    }
}

//! Changes to directories in memory. Those of real cgroups, and mounts, are tested end to end.

use std::fs;

use tempfile::TempDir;

use super::super::Root;
use super::*;
use crate::config::SourceSpec;
use crate::sandbox::scope::{CurrentGrants, SourceContext, Ticker};

struct Source {
    root: TempDir,
    changes: Changes,
}

impl Source {
    fn new() -> Self {
        let root = TempDir::new_in("/dev/shm").unwrap();
        for directory in ["jobs/a", "other"] {
            fs::create_dir_all(root.path().join(directory)).unwrap();
        }
        let spec = SourceSpec::from_lines("it", "timeout = '1h'\nallow.read = ['/jobs/**']");
        let grants = CurrentGrants { file: spec.grants.clone(), ..CurrentGrants::default() };
        let context = SourceContext::new("it", grants, None);
        let scope = Arc::new(Scope::new(context, &spec, false, Ticker::start(|| false).unwrap()));
        scope.start_call();
        let files = Files::new(Arc::new(Root::open(root.path()).unwrap()), scope);
        Self { root, changes: Changes::new(files) }
    }

    async fn ask_twice(&mut self, paths: &[&str]) -> [bool; 2] {
        let paths: Vec<String> = paths.iter().map(|&path| path.into()).collect();
        [self.changes.has_any(paths.clone()).await, self.changes.has_any(paths).await]
    }
}

#[tokio::test]
async fn each_change_is_told_once_and_a_directory_that_is_made_again_is_followed_again() {
    let mut source = Source::new();
    let (jobs, both) = (source.root.path().join("jobs"), ["/jobs", "/jobs/a"]);
    assert_eq!(source.ask_twice(&both).await, [true, false]);

    fs::remove_dir(jobs.join("a")).unwrap();
    fs::create_dir(jobs.join("a")).unwrap();
    assert_eq!(source.ask_twice(&both).await, [true, false]);
    fs::write(jobs.join("a/file"), "").unwrap();
    assert_eq!(source.ask_twice(&both).await, [true, false]);
    fs::rename(jobs.join("a/file"), jobs.join("a/renamed")).unwrap();
    assert_eq!(source.ask_twice(&both).await, [true, false]);
    fs::write(jobs.join("a/renamed"), "text").unwrap();
    assert_eq!(source.ask_twice(&both).await, [false, false]);

    assert_eq!(source.ask_twice(&["/jobs"]).await, [true, false]);
    fs::remove_file(jobs.join("a/renamed")).unwrap();
    assert_eq!(source.ask_twice(&["/jobs"]).await, [false, false]);
}

#[tokio::test]
async fn no_inotify_is_spent_on_what_is_refused_or_on_too_much() {
    let mut source = Source::new();
    assert_eq!(source.ask_twice(&["/other"]).await, [true, true]);
    assert!(source.changes.notifier.is_none());

    assert_eq!(source.ask_twice(&["/jobs"]).await, [true, false]);
    assert_eq!(source.ask_twice(&vec!["/jobs"; DIRECTORIES.limit() + 1]).await, [true, true]);
    assert!(source.changes.numbers.is_empty() && source.changes.places.is_none());
}

#[tokio::test]
async fn what_is_missing_refused_linked_or_revoked_may_always_have_changed() {
    let mut source = Source::new();
    std::os::unix::fs::symlink("a", source.root.path().join("jobs/link")).unwrap();
    for path in ["/jobs/missing", "/other", "/jobs/link"] {
        assert_eq!(source.ask_twice(&["/jobs", path]).await, [true, true], "{path}");
    }
    assert_eq!(source.ask_twice(&["/jobs"]).await, [true, false]);
    source.changes.files.access.scope.source.set_grants(CurrentGrants::default());
    assert_eq!(source.ask_twice(&["/jobs"]).await, [true, true]);
}

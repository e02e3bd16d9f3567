//! A watch on ordinary directories. Signals need real cgroups, and are tested end to end.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;

use super::super::Root;
use super::*;
use crate::config::SourceSpec;
use crate::sandbox::bindings::files::WatchedDirectory;
use crate::sandbox::scope::{CurrentGrants, Scope, SourceContext, Ticker};

/// A source that watches `/jobs`, and reads the file `peak` of each directory.
struct Source {
    root: TempDir,
    spec: SourceSpec,
    context: Arc<SourceContext>,
    watch: Arc<SourceWatch>,
}

fn spec(settings: &str) -> SourceSpec {
    SourceSpec::from_lines("it", &format!("timeout = '1h'\n{settings}"))
}

fn grants_of(spec: &SourceSpec) -> CurrentGrants {
    CurrentGrants { file: spec.grants.clone(), ..CurrentGrants::default() }
}

fn jobs(named: &[&str]) -> Watch {
    let directory = |&path: &&str| WatchedDirectory { path: path.into(), more_files: Vec::new() };
    Watch {
        root: "/jobs".into(),
        parents: vec![String::new()],
        directories: named.iter().map(directory).collect(),
        signals: Vec::new(),
        files: vec!["/jobs{}/peak".into()],
        calls_early: true,
    }
}

impl Source {
    fn new(settings: &str) -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("jobs")).unwrap();
        let spec = spec(settings);
        let context = SourceContext::new("it", grants_of(&spec), None);
        Self { root, spec, context, watch: AllWatches::default().of("it") }
    }

    fn instance(&self) -> Watches {
        let clock = Ticker::start(|| false).unwrap();
        let scope = Arc::new(Scope::new(self.context.clone(), &self.spec, false, clock));
        let root = Arc::new(Root::open(self.root.path()).unwrap());
        Watches::new(Files::new(root, scope), self.watch.clone())
    }

    /// The directory comes with its file, and with one inside it.
    fn make(&self, name: &str, peak: &str) {
        let staged = self.root.path().join("staged");
        fs::create_dir_all(staged.join("inner")).unwrap();
        fs::write(staged.join("peak"), peak).unwrap();
        fs::rename(staged, self.root.path().join("jobs").join(name)).unwrap();
    }

    /// The directory is kept elsewhere, so that no later one gets its inode.
    fn remove(&self, name: &str) {
        let elsewhere = TempDir::new_in(self.root.path()).unwrap().keep();
        fs::rename(self.root.path().join("jobs").join(name), elsewhere).unwrap();
    }
}

/// Sets the watch within the call under way. Gives each removed directory as its path and readings.
async fn set(instance: &mut Watches, named: &[&str]) -> Vec<String> {
    let describe = |removed: RemovedDirectory| {
        let texts = removed.readings.iter().map(|last| String::from_utf8_lossy(&last.bytes));
        format!("{}={}", removed.path, texts.collect::<String>())
    };
    instance.set(jobs(named)).await.unwrap().into_iter().map(describe).collect()
}

async fn call(instance: &mut Watches, named: &[&str]) -> Vec<String> {
    instance.files.access.scope.start_call();
    set(instance, named).await
}

const GRANT: &str = "allow.read = ['/jobs/**']";

#[tokio::test]
async fn what_came_and_went_is_given_until_a_report_though_the_instance_is_lost() {
    let source = Source::new(GRANT);
    let mut instance = source.instance();
    call(&mut instance, &[]).await;
    for peak in ["1", "2"] {
        source.make("a", peak);
        set(&mut instance, &[]).await;
        source.remove("a");
    }
    let expected = ["/a/inner=", "/a=1", "/a/inner=", "/a=2"];
    assert_eq!(call(&mut instance, &[]).await, expected);

    drop(instance);
    let mut instance = source.instance();
    assert_eq!(call(&mut instance, &[]).await, expected);
    assert_eq!(instance.end_report(), None);
    assert_eq!(call(&mut instance, &[]).await, [""; 0]);
}

#[tokio::test]
async fn a_new_directory_brings_an_early_call_and_is_followed_only_if_that_names_it() {
    let source = Source::new(GRANT);
    let mut instance = source.instance();
    call(&mut instance, &[]).await;
    source.make("wanted", "1");
    source.make("unwanted", "2");
    let early_call = source.context.early_call.notified();
    tokio::time::timeout(Duration::from_mins(1), early_call).await.unwrap();
    set(&mut instance, &[]).await;

    call(&mut instance, &["/wanted"]).await;
    source.remove("wanted");
    source.remove("unwanted");
    assert_eq!(call(&mut instance, &[]).await, ["/wanted=1"]);
}

#[tokio::test]
async fn only_what_is_granted_is_told_and_a_revocation_takes_back_what_was_read() {
    let source = Source::new("allow.read = ['/jobs/{a,b}/peak']");
    let mut instance = source.instance();
    call(&mut instance, &[]).await;
    ["a", "b", "c"].into_iter().for_each(|name| source.make(name, "1"));
    set(&mut instance, &[]).await;
    ["a", "b", "c"].into_iter().for_each(|name| source.remove(name));
    assert_eq!(set(&mut instance, &[]).await, ["/a=1", "/b=1"]);

    source.context.set_grants(grants_of(&spec("allow.read = ['/jobs/b/other']")));
    assert_eq!(call(&mut instance, &[]).await, ["/b="]);
    source.context.set_grants(CurrentGrants::default());
    assert!(matches!(instance.set(jobs(&[])).await, Err(AccessError::Denied(_))));
}

#[tokio::test]
async fn what_was_removed_below_one_root_is_not_told_of_another() {
    let source = Source::new("allow.read = ['/**']");
    let mut instance = source.instance();
    call(&mut instance, &[]).await;
    source.make("a", "1");
    set(&mut instance, &[]).await;
    source.remove("a");
    assert!(instance.set(Watch { root: "/".into(), ..jobs(&[]) }).await.unwrap().is_empty());
}

#[tokio::test]
async fn readings_past_the_limit_are_dropped_with_a_warning() {
    let source = Source::new(&format!("max-read-size = '2KiB'\n{GRANT}"));
    let mut instance = source.instance();
    call(&mut instance, &[]).await;
    (0..5).for_each(|number| source.make(&number.to_string(), &"x".repeat(2000)));
    set(&mut instance, &[]).await;
    let warning = instance.end_report().unwrap();
    assert!(warning.contains("in /jobs") && warning.contains("`max-read-size`"), "{warning}");
}

#[tokio::test]
async fn the_same_watch_is_renewed_only_until_a_directory_changes_or_another_instance_sets_one() {
    let source = Source::new(GRANT);
    let mut instance = source.instance();
    source.make("a", "1");
    call(&mut instance, &["/a"]).await;
    let watcher = source.watch.start().unwrap();
    assert!(watcher.renew(&instance.files, true));

    source.remove("a");
    assert!(!watcher.renew(&instance.files, true));
    assert_eq!(call(&mut instance, &["/a"]).await, ["/a="]);
    instance.end_report();
    call(&mut instance, &["/a"]).await;
    assert!(!watcher.renew(&instance.files, true), "what it names is missing");

    call(&mut instance, &[]).await;
    call(&mut source.instance(), &[]).await;
    assert!(!watcher.renew(&instance.files, true));
}

#[tokio::test]
async fn a_report_without_the_watch_ends_it() {
    let source = Source::new(GRANT);
    let mut instance = source.instance();
    call(&mut instance, &[]).await;
    let watcher = Arc::downgrade(&source.watch.start().unwrap());
    instance.end_report();
    instance.end_report();
    let has_ended = async {
        while watcher.strong_count() > 0 {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), has_ended).await.unwrap();
}

#[test]
fn a_watch_that_is_ill_written_or_too_large_is_refused() {
    assert_eq!(check(&jobs(&["/a", ""])), Ok(()));
    for watch in [
        jobs(&["a"]),
        jobs(&["/a/"]),
        jobs(&["/"]),
        jobs(&["/../secrets"]),
        Watch { root: String::new(), ..jobs(&[]) },
        Watch { files: vec!["/{}{}".into()], ..jobs(&[]) },
        Watch { signals: vec!["/a".into(); MAX_FILES + 1], ..jobs(&[]) },
    ] {
        assert!(check(&watch).is_err(), "{watch:?}");
    }
}

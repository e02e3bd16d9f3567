//! A reader and a logger take turns on real files.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::time::SystemTime;

use tempfile::TempDir;

use super::*;
use crate::config::SourceSpec;
use crate::model::journal::Remedy;
use crate::sandbox::capabilities::files::Root;
use crate::sandbox::scope::{CurrentGrants, Scope, SourceContext, Ticker};

const JUST_THE_LOG: &str = "allow.read = ['/app.log']";
const ITS_ROTATIONS: &str = "allow.read = ['/app.log*']";

struct Reader {
    root: TempDir,
    access: Access,
    spec: SourceSpec,
    logs: Logs,
    position: Position,
}

impl Reader {
    fn new(settings: &str) -> Self {
        let root = TempDir::new().unwrap();
        let spec = SourceSpec::from_lines("it", &format!("timeout = '1h'\n{settings}"));
        let grants = CurrentGrants { file: spec.grants.clone(), ..CurrentGrants::default() };
        let context = SourceContext::new("it", grants, None);
        let scope = Arc::new(Scope::new(context, &spec, false, Ticker::start(|| false).unwrap()));
        scope.start_call();
        let access = Access::new(Arc::new(Root::open(root.path()).unwrap()), scope);
        let position = Position { offset: 0, mark: String::new() };
        Self { root, access, spec, logs: Logs::default(), position }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn append(&self, name: &str, text: &str) {
        let file = File::options().create(true).append(true).open(self.path(name));
        file.unwrap().write_all(text.as_bytes()).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        self.let_time_pass();
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    fn copy_and_truncate(&self, to: &str) {
        self.let_time_pass();
        fs::copy(self.path("app.log"), self.path(to)).unwrap();
        fs::write(self.path("app.log"), "").unwrap();
    }

    /// As `gzip` does, which keeps the file's time.
    fn compress(&self, name: &str) {
        self.let_time_pass();
        let plain = self.path(name);
        let zipped = File::create(self.path(&format!("{name}.gz"))).unwrap();
        let mut zipper = flate2::write::GzEncoder::new(zipped, flate2::Compression::fast());
        std::io::copy(&mut File::open(&plain).unwrap(), &mut zipper).unwrap();
        let modified = fs::metadata(&plain).unwrap().modified().unwrap();
        zipper.finish().unwrap().set_modified(modified).unwrap();
        fs::remove_file(plain).unwrap();
    }

    /// Files' times move only every few milliseconds, and real rotations are further apart.
    fn let_time_pass(&self) {
        let start = SystemTime::now();
        let born = || {
            tempfile::tempfile_in(self.root.path()).unwrap().metadata().unwrap().created().unwrap()
        };
        while born() <= start {}
    }

    /// As after a crash, which only the position survives.
    fn restart(&mut self) {
        self.logs = Logs::default();
    }

    /// One call of a plugin. A log that is missing gives what was read until then.
    fn read(&mut self) -> String {
        let mut read = Vec::new();
        while let Ok(lines) = self.logs.read_lines(&self.access, "/app.log", &self.position) {
            read.extend(lines.bytes);
            self.position = lines.next;
            if !lines.has_more {
                break;
            }
        }
        self.logs.end_report(true);
        String::from_utf8(read).unwrap()
    }

    fn remedies(&self) -> Vec<Remedy> {
        let refusals = self.access.scope.source.journal.refusals(&[self.spec.terms()]);
        refusals.into_iter().map(|refusal| refusal.remedy).collect()
    }
}

#[test]
fn a_line_is_given_once_it_is_whole() {
    let mut reader = Reader::new(JUST_THE_LOG);
    reader.append("app.log", "\u{feff}one\ntw");
    assert_eq!([reader.read(), reader.read()], ["one\n", ""]);
    reader.append("app.log", "o\n");
    assert_eq!(reader.read(), "two\n");
}

#[test]
fn a_renamed_log_is_finished_with_no_further_grant_though_the_new_one_has_the_same_lines() {
    let mut reader = Reader::new(JUST_THE_LOG);
    reader.append("app.log", "a\n");
    reader.read();
    reader.append("app.log", "b\nunfinished");
    reader.rename("app.log", "app.log.1");
    reader.append("app.log", "a\nb\nc\n");
    assert_eq!(reader.read(), "b\nunfinished\na\nb\nc\n");
    assert_eq!(reader.remedies(), []);
}

#[test]
fn a_writer_is_followed_in_the_renamed_file_until_it_opens_the_new_one() {
    let mut reader = Reader::new(JUST_THE_LOG);
    reader.append("app.log", "a\n");
    reader.read();
    reader.rename("app.log", "app.log.1");
    reader.append("app.log.1", "b\n");
    assert_eq!(reader.read(), "b\n");
    reader.append("app.log", "");
    assert_eq!(reader.read(), "");
    reader.append("app.log.1", "c\n");
    reader.append("app.log", "d\n");
    assert_eq!(reader.read(), "c\nd\n");
}

#[test]
fn a_late_writer_is_followed_in_the_renamed_file_beside_the_new_one_until_that_is_deleted() {
    for (grant, restarts) in [(JUST_THE_LOG, false), (ITS_ROTATIONS, true)] {
        let mut reader = Reader::new(grant);
        reader.append("app.log", "a\n");
        reader.read();
        reader.rename("app.log", "app.log.1");
        reader.append("app.log", "b\n");
        assert_eq!([reader.read(), reader.read(), reader.read()], ["b\n", "", ""]);
        if restarts {
            reader.restart();
        }
        reader.append("app.log.1", "late\n");
        reader.append("app.log", "c\n");
        assert_eq!([reader.read(), reader.read()], ["late\nc\n", ""]);

        fs::remove_file(reader.path("app.log.1")).unwrap();
        assert_eq!(reader.read(), "");
        assert_eq!(reader.logs.held.lock().len(), 1);
    }
}

#[test]
fn after_a_restart_a_renamed_log_is_finished_only_if_it_is_granted() {
    let wanted = Remedy::Grant { key: "allow.read", pattern: "/app.log.1".into() };
    for (grant, read, remedies) in
        [(ITS_ROTATIONS, "b\na\nc\n", vec![]), (JUST_THE_LOG, "a\nc\n", vec![wanted])]
    {
        let mut reader = Reader::new(grant);
        reader.append("app.log", "a\n");
        reader.read();
        reader.restart();
        reader.append("app.log", "b\n");
        reader.rename("app.log", "app.log.1");
        reader.append("app.log", "a\nc\n");
        assert_eq!(reader.read(), read);
        assert_eq!(reader.remedies(), remedies);
    }
}

#[test]
fn a_forged_mark_opens_no_file_that_is_not_granted() {
    let mut reader = Reader::new(JUST_THE_LOG);
    reader.append("app.log", "mine\n");
    reader.append("app.log.secret", "hidden\n");
    let inode = rustix::fs::stat(reader.path("app.log.secret")).unwrap().st_ino;
    reader.position.mark =
        Mark { inode, checksum: 0, modified: 0, is_within_line: false }.to_string();
    assert_eq!(reader.read(), "mine\n");
}

#[test]
fn a_truncation_is_seen_though_the_log_has_grown_past_its_old_size() {
    for (grant, read) in [(ITS_ROTATIONS, "b\nlonger\n"), (JUST_THE_LOG, "longer\n")] {
        let mut reader = Reader::new(grant);
        reader.append("app.log", "a\n");
        reader.read();
        reader.append("app.log", "b\n");
        reader.copy_and_truncate("app.log.1");
        reader.append("app.log", "longer\n");
        assert_eq!(reader.read(), read);
    }
}

#[test]
fn the_hole_that_a_writer_leaves_after_a_truncation_is_no_part_of_a_line() {
    let mut reader = Reader::new(JUST_THE_LOG);
    let mut writer = File::create(reader.path("app.log")).unwrap();
    writer.write_all("a\n".repeat(300_001).as_bytes()).unwrap();
    reader.read();
    writer.set_len(0).and_then(|()| writer.write_all(b"b\n")).unwrap();
    assert_eq!(reader.read(), "b\n");
}

#[test]
fn a_log_that_is_saved_anew_with_more_lines_goes_on_where_it_was() {
    for restarts in [false, true] {
        let mut reader = Reader::new(JUST_THE_LOG);
        reader.append("app.log", "a\n");
        reader.read();
        if restarts {
            reader.restart();
        }
        reader.append("draft", "a\nb\n");
        reader.rename("draft", "app.log");
        assert_eq!(reader.read(), "b\n");
    }
}

#[test]
fn a_line_over_the_limit_is_cut_and_counts_once() {
    let mut reader = Reader::new(&format!("{JUST_THE_LOG}\nmax-read-size = '1MiB'"));
    let [long, too_long] = [1_000_000, 3_500_000].map(|bytes| "x".repeat(bytes));
    reader.append("app.log", &format!("{long}\n{too_long}"));
    let lengths: Vec<_> = reader.read().lines().map(str::len).collect();
    assert_eq!(lengths, [1_000_000, 1 << 20]);
    reader.append("app.log", "the rest\nnext\n");
    assert_eq!(reader.read(), "next\n");
    assert!(matches!(&reader.remedies()[..], [Remedy::Size(why)] if why.contains("max-read-size")));
}

#[test]
fn a_deleted_log_is_finished_and_then_let_go() {
    let mut reader = Reader::new(JUST_THE_LOG);
    reader.append("app.log", "a\n");
    reader.read();
    reader.append("app.log", "b\n");
    fs::remove_file(reader.path("app.log")).unwrap();
    assert_eq!([reader.read(), reader.read(), reader.read()], ["b\n", "", ""]);
    assert!(reader.logs.held.lock().is_empty());
    reader.append("app.log", "c\n");
    assert_eq!(reader.read(), "c\n");
}

#[test]
fn a_guest_that_is_out_of_time_gets_one_batch_and_a_warning() {
    let mut reader = Reader::new(JUST_THE_LOG);
    let Scope { source, clock, .. } = &*reader.access.scope;
    // No call has started in this scope, so it has no time left.
    reader.access.scope = Arc::new(Scope::new(source.clone(), &reader.spec, false, clock.clone()));
    reader.append("app.log", &"a\n".repeat(1 << 19));
    let lines = reader.logs.read_lines(&reader.access, "/app.log", &reader.position).unwrap();
    assert_eq!((lines.bytes.len(), lines.has_more), (256 << 10, false));
    reader.logs.note_progress("/app.log", &lines);
    assert!(reader.logs.end_report(true)[0].starts_with("/app.log: 768.0 KiB are left"));
}

#[test]
fn a_quiet_log_loses_none_of_the_lines_that_came_just_before_a_rotation() {
    let mut reader = Reader::new(JUST_THE_LOG);
    reader.append("app.log", "a\n");
    reader.read();
    for (old, line) in [("app.log.1", ""), ("app.log.2", "b\n")] {
        reader.append("app.log", line);
        reader.rename("app.log", old);
        reader.append("app.log", "");
        assert_eq!([reader.read(), reader.read()], [line, ""]);
    }
}

#[test]
fn a_log_that_was_compressed_at_once_is_finished_however_much_is_left() {
    let cases =
        [(true, 1, 2), (false, 500, 0), (true, 300, 1_000_000), (true, 0, 2), (false, 0, 2)];
    for (is_copied, read, unread) in cases {
        let mut reader = Reader::new("allow.read = ['/app.log', '/app.log[.-]*']");
        let lines =
            |range: std::ops::Range<u32>| String::from_iter(range.map(|n| format!("line {n}\n")));
        reader.append("app.log", &lines(0..read));
        reader.read();
        reader.let_time_pass();
        reader.append("app.log", &lines(read..read + unread));
        match is_copied {
            true => reader.copy_and_truncate("app.log.1"),
            false => reader.rename("app.log", "app.log.1"),
        }
        reader.compress("app.log.1");
        reader.restart();

        reader.append("app.log", "new\n");
        assert!(reader.read() == lines(read..read + unread) + "new\n", "{read} and {unread}");
        assert_eq!(reader.read(), "");
    }
}

#[test]
fn logs_that_were_compressed_one_after_another_are_each_read_once() {
    for (is_copied, first) in [(false, "a\n"), (true, "a\n"), (false, ""), (true, "")] {
        let mut reader = Reader::new(ITS_ROTATIONS);
        reader.append("app.log", first);
        reader.read();
        reader.restart();
        for (day, lines) in ["b\n", "c\n", "", "d\n", "e\n"].into_iter().enumerate() {
            reader.let_time_pass();
            reader.append("app.log", lines);
            let rotated = format!("app.log-{day}");
            match is_copied {
                true => reader.copy_and_truncate(&rotated),
                false => reader.rename("app.log", &rotated),
            }
            // The newest is left as it is, as with `delaycompress`.
            if day < 4 {
                reader.compress(&rotated);
            }
        }
        reader.append("app.log", "f\n");
        assert_eq!([reader.read(), reader.read()], ["b\nc\nd\ne\nf\n", ""], "{is_copied} {first}");
    }
}

#[test]
fn a_compressed_backup_is_not_taken_for_the_next_log() {
    let mut reader = Reader::new(ITS_ROTATIONS);
    reader.append("app.log", "a\n");
    reader.read();
    reader.let_time_pass();
    fs::copy(reader.path("app.log"), reader.path("app.log.20260101")).unwrap();
    reader.compress("app.log.20260101");
    reader.rename("app.log", "app.log.1");
    reader.append("app.log", "b\n");
    assert_eq!([reader.read(), reader.read()], ["b\n", ""]);
}

#[test]
fn a_compressed_log_is_not_read_again_for_the_empty_one_after_it() {
    for is_rotated_again in [false, true] {
        let mut reader = Reader::new(ITS_ROTATIONS);
        reader.append("app.log", "a\n");
        reader.read();
        reader.rename("app.log", "app.log.1");
        reader.append("app.log", "");
        reader.let_time_pass();
        reader.append("app.log.1", "late\n");
        reader.compress("app.log.1");
        assert_eq!([reader.read(), reader.read(), reader.read()], ["late\n", "", ""]);

        reader.append("app.log", "b\n");
        if is_rotated_again {
            reader.rename("app.log.1.gz", "app.log.2.gz");
            reader.rename("app.log", "app.log.1");
            reader.append("app.log", "");
            reader.compress("app.log.1");
        }
        reader.restart();
        assert_eq!([reader.read(), reader.read()], ["b\n", ""]);
        reader.append("app.log", "c\n");
        assert_eq!(reader.read(), "c\n");
    }
}

#[test]
fn another_log_with_the_same_first_lines_is_not_taken_for_a_copy() {
    let mut reader = Reader::new("allow.read = ['/*']");
    reader.append("app.log", "started\n");
    reader.read();
    reader.append("app2.log", "started\nanother's\n");
    std::fs::write(reader.path("app.log"), "new\n").unwrap();
    assert_eq!(reader.read(), "new\n");
}

#[test]
fn no_backup_archive_or_other_log_is_taken_for_a_rotation() {
    let mut reader = Reader::new("allow.read = ['/*']");
    reader.append("app.log", "a\n");
    reader.read();
    reader.let_time_pass();
    for (other, text) in
        [("app.log.7", "a\n"), ("app.log.8", "b\n"), ("app.log.2.gz", "x\n"), ("app-2.log", "y\n")]
    {
        reader.append(other, text);
    }
    reader.rename("app.log", "app.log.1");
    reader.append("app.log", "b\nc\n");
    assert_eq!([reader.read(), reader.read()], ["b\nc\n", ""]);
}

#[test]
fn every_line_is_given_once_in_any_order_of_writes_rotations_and_restarts() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut reader = Reader::new(ITS_ROTATIONS);
        let mut written = String::new();
        reader.append("app.log", "");
        let mut read = reader.read();
        for step in 0..40 {
            let old = format!("app.log.{step}");
            match random.u8(..8) {
                0 => reader.restart(),
                1 if seed % 2 == 0 => reader.copy_and_truncate(&old),
                1 => {
                    reader.rename("app.log", &old);
                    reader.append("app.log", "");
                }
                2 | 3 => read += &reader.read(),
                _ => {
                    let line = format!("{}:{}\n", written.len(), "-".repeat(random.usize(..2000)));
                    reader.append("app.log", &line);
                    written += &line;
                }
            }
        }
        read += &reader.read();
        assert!(read == written, "seed {seed}");
    }
}

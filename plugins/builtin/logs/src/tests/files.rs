use std::time::Duration;

use gaugebox_sdk::host::ErrorKind;

use super::*;

const ALL: &str = r#""/log/*""#;

#[test]
fn old_files_are_begun_at_their_end_and_new_ones_at_their_start() {
    let fake = FakeHost::new();
    fake.write(LOG, "ERROR\nhalf an ");
    fake.write("/log/whole.log", "ERROR\n");
    fake.write("/other/a.log", "ERROR\n");
    let mut logs = start(&fake, ALL, ERRORS);
    fake.append(LOG, "ERROR\nERROR\n");
    fake.append("/log/whole.log", "ERROR\n");
    assert_lines(&mut logs, &[(LOG, 1), ("/log/whole.log", 1)]);

    fake.write("/log/new.log", "ERROR\n");
    let mut logs = start(&fake, r#""/log/*", "/*/*.log""#, ERRORS);
    let expected = [(LOG, 1), ("/log/whole.log", 1), ("/log/new.log", 1), ("/other/a.log", 0)];
    assert_lines(&mut logs, &expected);
}

#[test]
fn an_old_file_is_still_old_once_it_can_be_read() {
    for failing in ["/log/", LOG] {
        let fake = FakeHost::new();
        fake.write(LOG, "old\n");
        fake.fail(failing, ErrorKind::Denied);
        let mut logs = start(&fake, ALL, ERRORS);
        assert_warns(&logs.collect().unwrap(), "permission denied");
        fake.fail(failing, None);
        assert_lines(&mut logs, &[(LOG, 0)]);
    }
}

#[test]
fn globs_have_the_syntax_of_grants() {
    let fake = FakeHost::new();
    let named = ["/a/1.log", "/a/b/c/2.txt", "/d/e/f"];
    for path in named.iter().chain(&["/a/x.log", "/a/b/3.csv", "/d/.hidden"]) {
        fake.write(path, "");
    }
    let mut logs = start(&fake, r#""/a/**/[0-9].{log,txt}", "//d/./**", "/a/?.lo""#, ERRORS);
    assert_lines(&mut logs, &named.map(|path| (path, 0)));
    assert_warns(&logs.collect().unwrap(), "config.paths: no log matches /a/?.lo");
}

#[test]
fn a_rotated_file_that_the_glob_names_is_not_read_again() {
    for old in ["app.log.1", "app.log-20260101", "app.1.log", "app.log.old"] {
        for is_copied in [false, true] {
            let fake = FakeHost::new();
            let mut logs = start(&fake, ALL, ERRORS);
            fake.write(LOG, "one\n");
            assert_lines(&mut logs, &[(LOG, 1)]);
            let old = format!("/log/{old}");
            if is_copied {
                for so_far in ["", "on", "one\n"] {
                    fake.write(&old, so_far);
                    assert_lines(&mut logs, &[(LOG, 1)]);
                }
            } else {
                fake.rename(LOG, &old);
            }
            fake.write(LOG, "2\n");
            for _ in 0..4 {
                assert_lines(&mut logs, &[(LOG, 2)]);
            }
        }
    }
}

#[test]
fn a_new_log_is_read_though_it_has_a_deleted_one_s_inode_and_first_lines() {
    for new_log in [LOG, "/log/other.log"] {
        let fake = FakeHost::new();
        let mut logs = start(&fake, r#""/log/*""#, ERRORS);
        fake.write("/log/other.log", "");
        fake.write(LOG, "started\n");
        logs.collect().unwrap();
        fake.rename(LOG, "/log/app.log.1");
        fake.write(LOG, "second\n");
        assert_lines(&mut logs, &[(LOG, 2), ("/log/other.log", 0)]);

        // The fake host gives no inode twice, but a move and a write come to the same.
        fake.rename("/log/app.log.1", "/spare");
        fake.rename(new_log, &format!("{new_log}.1"));
        fake.rename("/spare", new_log);
        fake.write(new_log, "started\nmore\n");
        let other = if new_log == LOG { 0 } else { 2 };
        assert_lines(&mut logs, &[(LOG, 4 - other), ("/log/other.log", other)]);
    }
}

#[test]
fn a_copy_is_known_though_the_truncation_was_seen_first() {
    let fake = FakeHost::new();
    let mut logs = start(&fake, ALL, ERRORS);
    for text in ["one\n", ""] {
        fake.write(LOG, text);
        logs.collect().unwrap();
    }
    fake.write("/log/app.1.log", "one\n");
    assert_lines(&mut logs, &[(LOG, 1)]);
}

#[test]
fn a_log_of_its_own_is_read_though_its_name_looks_rotated() {
    for other in ["/log/app-2.log", "/log/app.log-2"] {
        let fake = FakeHost::new();
        let mut logs = start(&fake, ALL, ERRORS);
        fake.write(LOG, "banner\none\n");
        logs.collect().unwrap();
        fake.write(other, "banner\ntwo\n");
        logs.collect().unwrap();
        fake.advance(Duration::from_secs(1));
        fake.append(other, "three\n");
        assert_lines(&mut logs, &[(LOG, 2), (other, 3)]);
    }
}

#[test]
fn from_the_start_takes_in_the_archives_but_not_for_a_gauge() {
    let fake = FakeHost::new();
    fake.write(LOG, "2\n");
    fake.write("/log/app.log.1", "1\n");
    let config = r#"{"paths": "/log/*", "from": "start",
        "metrics": [{"name": "last", "type": "gauge", "match": "(?P<n>.)", "value": "n"}]}"#;
    let mut logs = fake.start::<Logs>(config).unwrap();
    assert_eq!(logs.collect().unwrap().value("last", &[]), Some(2.0));
    fake.rename("/log/app.log.1", "/log/app.log.2");
    fake.rename(LOG, "/log/app.log.1");
    fake.write(LOG, "3\n");
    assert_lines(&mut logs, &[(LOG, 3)]);
}

#[test]
fn a_busy_log_takes_turns_with_a_quiet_one() {
    let fake = FakeHost::new();
    let metric = r#"{"name": "n", "match": "=(?P<n>.+)"}"#;
    let mut logs = start(&fake, ALL, metric);
    // The room for series goes to the first to come, which shows the order of reading.
    let busy = |n| format!("={n}\n");
    for log in 0..61 {
        fake.write(
            &format!("/log/busy-{log}x"),
            "\n".repeat(1000) + &(0..1000).map(busy).collect::<String>(),
        );
    }
    fake.write("/log/quiet", "=early\n");
    let collected = logs.collect().unwrap();
    assert_eq!(collected.value("n", &[("n", "early")]), Some(1.0));
    assert_warns(&collected, "too many label sets");
}

#[test]
fn a_compressed_file_is_known_by_its_name_or_its_start() {
    let fake = FakeHost::new();
    let mut logs = start(&fake, r#""/log/*", "/log/b.gz""#, ERRORS);
    fake.write("/log/a", b"\x1f\x8bERROR\n");
    fake.write("/log/b.gz", "");
    assert_lines(&mut logs, &[]);
    assert!(logs.collect().unwrap().warnings()[0].contains("/log/a is compressed"));
}

#[test]
fn a_failure_costs_no_position_and_only_its_own_series() {
    let fake = FakeHost::new();
    let mut logs = start(&fake, ALL, ERRORS);
    fake.write(LOG, "one\n");
    fake.write("/log/b", "one\n");
    logs.collect().unwrap();
    fake.fail("/log/", ErrorKind::TimedOut);
    fake.fail(LOG, ErrorKind::TimedOut);
    for _ in 0..4 {
        fake.advance(Duration::from_hours(48));
        assert_lines(&mut logs, &[("/log/b", 1)]);
    }
    fake.fail(LOG, None);
    fake.append(LOG, "two\n");
    assert_lines(&mut logs, &[(LOG, 2), ("/log/b", 1)]);
}

#[test]
fn files_that_go_end_their_series_and_leave_nothing_in_the_state() {
    let fake = FakeHost::new();
    let mut logs = start(&fake, ALL, ERRORS);
    let mut sizes = Vec::new();
    for day in 30..60 {
        let [yesterday, today] = [day - 1, day].map(|day| format!("/log/{day}.log"));
        fake.advance(Duration::from_hours(24));
        fake.write(&today, "ERROR\n");
        fake.remove(&yesterday);
        let last = logs.collect().unwrap().finished_value("errors_total", &[("path", &yesterday)]);
        assert_eq!(last, (day > 30).then_some(1.0));
        for _ in 0..2 {
            assert_lines(&mut logs, &[(&today, 1)]);
        }
        sizes.push(fake.state().unwrap().len());
    }
    assert!(sizes[29] < sizes[3] + 50, "{sizes:?}");
}

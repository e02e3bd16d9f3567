use super::*;
use crate::config::Begin;
use crate::file::File;
use crate::reader::Reader;

const BY_USER: &str = r#"{"name": "hits_total", "match": "user=(?P<user>\\S+)"}"#;

fn with_value(kind: &str) -> String {
    format!(r#"{{"name": "{kind}", "type": "{kind}", "match": "n=(?P<n>\\S+)", "value": "n"}}"#)
}

#[test]
fn named_groups_become_labels_in_any_script_and_any_case() {
    let metric = r#"{"name": "n", "match": "(?i)\\bété\\s(?P<who>\\w+)(?: (?P<code>\\d+))?$"}"#;
    let collected = collect(metric, "ÉTÉ José 7\r\nété José 7\nété Al\nsociété Al\n");
    let value = |who, code| collected.value("n", &[("path", LOG), ("who", who), ("code", code)]);
    assert_eq!([value("José", "7"), value("Al", "")], [Some(2.0), Some(1.0)]);
    assert_eq!(collected.value(LINES_READ, &[]), Some(4.0));
}

#[test]
fn the_leftmost_match_counts_though_its_first_letters_come_earlier_too() {
    let metric = r#"{"name": "sum", "match": "\\bn=(?P<n>\\d+)", "value": "n"}"#;
    let collected = collect(metric, "n=1 n=100\nn=- n=2 n=100\nmin=100 n=4\nnone\n");
    assert_eq!(collected.value("sum", &[]), Some(7.0));
}

#[test]
fn a_value_that_is_no_usable_number_costs_only_its_line() {
    let metrics = ["counter", "gauge", "histogram"].map(with_value).join(",");
    let collected = collect(&metrics, "n=2\nn=-\nn=0.5\nn=-1\nn=NaN\nn=inf\nn=1e999\n");
    let values = ["counter", "gauge", "histogram_count", "histogram_sum"];
    assert_eq!(values.map(|name| collected.value(name, &[]).unwrap()), [2.5, -1.0, 3.0, 1.5]);
    let warnings = collected.warnings().iter();
    assert_eq!(warnings.filter(|warning| warning.contains("some lines were left out")).count(), 3);
    assert!(collect(&metrics, "n=2\nn=-\n").warnings().is_empty());

    let collected = collect(&with_value("counter"), "n=1e308\nn=1e308\n");
    assert_eq!(collected.value("counter", &[]), Some(1e308));
}

#[test]
fn what_has_never_been_counted_is_a_warning_and_no_zero() {
    for (lines, warning) in [("a\n", "matched none of the lines"), ("n=-\n", "number in none")] {
        let collected = collect(&with_value("counter"), lines);
        assert_eq!(collected.value("counter", &[]), None);
        assert_warns(&collected, warning);
    }
    let quiet = collect(ERRORS, "");
    assert_eq!((quiet.value("errors_total", &[]), quiet.warnings()), (None, &[][..]));
}

#[test]
fn a_huge_or_broken_line_costs_only_itself() {
    let spaces = " ".repeat((64 << 10) - 4);
    let huge = format!("n=2 {spaces} a\n{spaces}n=123456\nn=4\n");
    let lines = [b"\xff n=1 \xfe\n", huge.as_bytes()];
    let collected = collect(&with_value("counter"), lines.concat());
    assert_eq!(collected.value("counter", &[]), Some(7.0));
    assert_warns(&collected, "only the first 64 KiB");
}

#[test]
fn label_sets_over_the_cap_stay_in_the_total() {
    let lines: String = (0..1500).chain([7]).map(|n| format!("user={n}\n")).collect();
    let collected = collect(BY_USER, lines);
    let hits = |user| collected.value("hits_total", &[("user", user)]);
    assert_eq!([hits("7"), hits("1000"), hits("(other)")], [Some(2.0), None, Some(500.0)]);
    assert_warns(&collected, "raise config.max-label-sets");
}

#[test]
fn many_logs_together_stay_within_the_default_limit_on_series() {
    let fake = FakeHost::new();
    let metric =
        r#"{"name": "t", "match": "(?P<a>.+) (?P<n>1)", "value": "n", "type": "histogram"}"#;
    let mut logs = start(&fake, r#""/log/*""#, metric);
    for log in 'a'..='h' {
        let lines: String = (0..1000).map(|n| format!("{log}{n} 1\n")).collect();
        fake.write(&format!("/log/{log}"), lines);
    }
    let collected = logs.collect().unwrap();
    assert!((50_000..61_000).contains(&(14 * collected.count("t_count", &[]))));
    assert_warns(&collected, "use several sources");
}

#[test]
fn a_long_label_is_cut_between_characters() {
    let collected = collect(BY_USER, format!("user=a{}\n", "é".repeat(500)));
    let cut = format!("a{}…", "é".repeat(99));
    assert_eq!(collected.value("hits_total", &[("user", &cut)]), Some(1.0));
    assert_warns(&collected, "a label was cut");
}

#[test]
fn a_batch_that_outlasts_the_call_goes_on_at_its_next_line() {
    let lines: Vec<_> = (0..1000).map(|n| format!("{n:99}")).collect();
    FakeHost::new().write(LOG, lines.join("\n") + "\n");
    let file = File::look(LOG, gaugebox_sdk::host::stat_many(&[LOG])[0].as_ref().unwrap()).unwrap();
    let mut reader = Reader::new(LOG, LOG, &file, Begin::Start);
    let mut read = Vec::new();
    let mut calls = 1;
    let long_past = -1.0;
    let mut keep = |line: &[u8]| read.push(String::from_utf8(line.into()).unwrap());
    while reader.take_turn(Some(&file), long_past, &mut keep).unwrap().is_cut_short {
        calls += 1;
    }
    assert_eq!((calls, read), (13, lines));
}

use serde_json::{Value, json};

use super::*;
use crate::model::Rank::Configured;
use crate::model::report::RawReport;
use crate::model::report::testing::raw;
use crate::model::text::globs::Globs;
use crate::snapshot::SourceState;
use crate::snapshot::testing::{merged, source};

fn jobs(name: &str, labels: &str, help: &str) -> SourceState {
    let report = raw(&[(labels, "gauge jobs 1; gauge other 2")]);
    source(name, Configured, RawReport { help: vec![("jobs".into(), help.into())], ..report })
}

fn text(snapshot: &Snapshot, filter: &Filter) -> String {
    String::from_utf8(Format::Text.render(snapshot, filter)).unwrap()
}

fn records(snapshot: &Snapshot, filter: &Filter, source: usize) -> Value {
    let mut reply: Value = serde_json::from_slice(&Format::Json.render(snapshot, filter)).unwrap();
    reply["sources"][source]["records"].take()
}

#[test]
fn sources_share_a_name_under_one_help_and_one_type() {
    let snapshot = merged([jobs("a", "queue=a", "First.\\\n"), jobs("b", "queue=b", "Second.")]);
    assert!(text(&snapshot, &Filter::default()).starts_with(
        "# HELP jobs First.\\\\\n# TYPE jobs gauge\njobs{queue=\"a\"} 1\njobs{queue=\"b\"} 1\n"
    ));
}

#[test]
fn a_filtered_reply_and_a_whole_one_do_not_affect_each_other() {
    let snapshot = merged([jobs("a", "queue=a", "Jobs.")]);
    let only_other =
        Filter { metrics: Globs::new(vec!["other".into()]).unwrap(), ..Filter::default() };
    let other = json!({"type": "gauge", "value": 2});
    let record =
        |metrics| json!([{"labels": {"queue": "a"}, "finished": false, "metrics": metrics}]);
    for _ in 0..2 {
        assert_eq!(text(&snapshot, &only_other), "# TYPE other gauge\nother{queue=\"a\"} 2\n");
        assert_eq!(records(&snapshot, &only_other, 0), record(json!({"other": other})));
        let all = json!({"jobs": {"type": "gauge", "value": 1}, "other": other});
        assert_eq!(records(&snapshot, &Filter::default(), 0), record(all));
    }
}

#[test]
fn a_report_that_was_rendered_whole_loses_its_series_in_a_later_clash() {
    let loser = jobs("b", "", "Jobs.");
    let all = Filter::default();
    let alone = merged([loser.clone()]);
    assert!(text(&alone, &all).contains("\njobs 1\n") && records(&alone, &all, 0) != json!([]));

    let clashing = merged([jobs("a", "", "Jobs."), loser]);
    assert_eq!(text(&clashing, &all).matches("\njobs 1\n").count(), 1);
    assert_eq!(records(&clashing, &all, 1), json!([]));
}

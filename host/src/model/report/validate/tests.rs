use super::*;
use crate::model::report::Value;
use crate::model::report::testing::{names, raw, records, rules};
use crate::model::text::globs::Globs;

fn validate(raw: RawReport, rules: &Rules) -> Validated {
    Validator::with_rules(rules.clone()).validate(raw)
}

fn finished(finished: &[(&str, &str)]) -> RawReport {
    RawReport { finished: records(finished), ..RawReport::default() }
}

#[test]
fn a_bad_metric_is_dropped_with_a_warning_and_the_rest_is_kept() {
    let cases = [
        ("", "gauge 9lives 1", "dropped `9lives`: the name is illegal"),
        ("", "gauge gaugebox_source_up 7", "the prefix gaugebox_ is the host's"),
        ("a-b=1", "gauge bad_label 1", "dropped `bad_label`: the label name `a-b` is illegal"),
        ("__name__=x", "gauge bad_forged 1", "Prometheus reserves"),
        ("a=1 a=2", "gauge bad_twice 1", "`a` is given twice"),
        ("", "counter bad_total -1", "a counter cannot be negative"),
        ("", "histogram bad_order 2 1 5 1 1 2", "its buckets are out of order"),
        ("", "histogram bad_bound 2 1 inf 2", "the host adds the infinite bucket"),
        ("", "histogram bad_counts 2 1 1 3", "bucket counts must be cumulative"),
        ("", "histogram bad_count NaN 1", "its count must be a finite number"),
        ("le=1", "histogram bad_le 1 1", "use the label `le`"),
        ("", "summary bad_rank 1 1 95 1", "ranks must be from 0 to 1"),
        ("", "gauge wait_count 9; summary wait 2 3 0.5 1", "the summary `wait` derives that name"),
        ("b=2 a=1 c=", "gauge good 2", "dropped `good{a=\"1\",b=\"2\"}`: the series is repeated"),
        ("a=3", "counter good 3", "the name has another type"),
    ];
    let mut records = vec![("a=1 b=2", "gauge good 1")];
    records.extend(cases.map(|(labels, metrics, _)| (labels, metrics)));
    let Validated { live, warnings, .. } = validate(raw(&records), &rules());

    let live = live.unwrap();
    assert_eq!(names(&live), [r#"good{a="1",b="2"}"#, "wait{}"]);
    assert!(matches!(live.values[0], Value::Gauge(1.0)));
    assert_eq!(warnings.len(), cases.len());
    for (_, _, expected) in cases {
        assert!(
            warnings.iter().any(|warning| warning.contains(expected)),
            "{expected}: {warnings:?}"
        );
    }
}

#[test]
fn the_cap_counts_every_series_of_what_the_filters_leave() {
    let report = || raw(&[("", "histogram wait 1 1 5 1; gauge debug_depth 1")]);
    let exclude = Globs::new(vec!["debug_*".into()]).unwrap();
    let within = Rules { max_series: 4, exclude, ..rules() };
    assert_eq!(validate(report(), &within).live.unwrap().layout.size.series, 4);

    let failure = validate(report(), &Rules { max_series: 4, ..rules() }).live.unwrap_err();
    assert_eq!(failure.reason, Reason::Series);
    assert!(failure.message.starts_with("the report has 5 series, and max-series is 4"));
}

#[test]
fn a_long_label_on_many_series_is_refused_before_it_is_rendered() {
    let metrics: Vec<_> = (0..20_000).map(|index| format!("histogram m{index} 1 1")).collect();
    let wide = raw(&[(&format!("note={}", "x".repeat(1 << 20)), &metrics.join("; "))]);
    let failure = validate(wide, &rules()).live.unwrap_err();
    assert!(failure.message.ends_with("shorten them, or raise max-series"));
}

#[test]
fn finished_records_that_fit_are_kept_though_the_rest_do_not() {
    let report =
        finished(&[("job=a", "gauge x 1"), ("job=b", "gauge x 1"), ("job=c", "gauge x 1")]);
    let validated = validate(report, &Rules { max_finished_series: 2, ..rules() });
    assert_eq!(names(&validated.finished), [r#"x{job="a"}"#, r#"x{job="b"}"#]);
    assert_eq!(validated.warnings, ["dropped 1 finished records; raise max-finished-series"]);
}

#[test]
fn labels_that_serve_nothing_are_not_kept() {
    let report = finished(&[("note=unserved", "gauge 9lives 1"), ("note=served", "gauge legal 1")]);
    let kept = validate(report, &rules()).finished;
    assert_eq!(kept.layout.records.len(), 1);
    assert_eq!(names(&kept), [r#"legal{note="served"}"#]);
}

#[test]
fn help_that_was_sent_once_stays() {
    let mut validator = Validator::with_rules(rules());
    let help = vec![("depth".into(), "How deep.".into())];
    validator.validate(RawReport { help, ..RawReport::default() });
    let later = validator.validate(raw(&[("", "gauge depth 1")])).live.unwrap();
    assert_eq!(later.layout.families[0].help.as_deref(), Some("How deep."));
}

#[test]
fn a_layout_is_shared_until_more_than_numbers_change() {
    let mut validator = Validator::with_rules(rules());
    let mut layout_of =
        |labels, metrics| validator.validate(raw(&[(labels, metrics)])).live.unwrap().layout;
    let first = "counter jobs 1; histogram wait 2 1 5 1";
    let same =
        [layout_of("a=1", first), layout_of("a=1", "counter jobs 7; histogram wait 9 4 5 3")];
    assert!(Arc::ptr_eq(&same[0], &same[1]));

    for (labels, metrics) in [
        ("a=2", first),
        ("a=1", "gauge jobs 1; histogram wait 2 1 5 1"),
        ("a=1", "counter jobs -1; histogram wait 2 1 5 1"),
        ("a=1", "counter jobs 1; histogram wait 2 1 6 1"),
    ] {
        assert!(!Arc::ptr_eq(&layout_of("a=1", first), &layout_of(labels, metrics)), "{metrics}");
    }
}

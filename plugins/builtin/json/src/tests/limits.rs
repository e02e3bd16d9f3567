use super::*;

fn nested(levels: usize, inner: &str) -> String {
    ["[".repeat(levels), inner.into(), "]".repeat(levels)].concat()
}

#[test]
fn nesting_is_read_up_to_its_limit() {
    let read = |levels| {
        try_collect(json!([{"name": "m", "value": "$..[?@ == 1]"}]), 200, nested(levels, "1"))
    };
    assert_eq!(read(127).unwrap().value("m", &[]), Some(1.0));
    assert_contains(&read(128).unwrap_err().to_string(), "nested more than 127 levels");
}

#[test]
fn a_path_that_multiplies_its_work_runs_only_on_a_small_page() {
    let large = nested(100, &["1"; 30_000].join(","));
    let unions = format!("${}", "[0,*]".repeat(10));
    for each in ["$..*..*", "$..[?count($..*) > 1]", "$..[?$[*]]", &unions] {
        let metric = json!({"each": each, "value": "$[0]", "labels": {"i": "~"}});
        assert_warns(&collect(metric, &large), &["is too costly for 30100 values"]);
    }
    let small = collect(json!({"value": "$..a..b"}), r#"[{"a": [{"b": 2}]}]"#);
    assert_eq!(small.value("m", &[]), Some(2.0));
}

#[test]
fn keys_that_only_look_costly_are_not() {
    let each = "$['a..b..c', '$[*]'][?@ == $.limit[0] || @ == $['..']]";
    let page = json!({"a..b..c": (0..5000).collect::<Vec<_>>(), "limit": [7]});
    let collected = collect(json!({"each": each, "value": "$"}), page.to_string());
    assert_eq!(collected.value("m", &[]), Some(7.0));
}

#[test]
fn a_metric_that_does_not_fit_costs_only_itself() {
    let page = json!({"text": "x".repeat(3 << 20), "list": vec![1; 100]});
    let metrics = json!([
        {"name": "wide", "each": "$.list[*]", "value": "$", "labels": {"i": "~", "t": "^^.text"}},
        {"name": "slow", "each": "$[?search(@, 'y')]", "value": "$"},
        {"name": "fine", "value": "$.list[0]"},
    ]);
    let collected = try_collect(metrics, 200, page.to_string()).unwrap();
    assert_warns(&collected, &["wide: its series do not fit", "searches over 2 MiB"]);
    assert_eq!((collected.count("wide", &[]), collected.value("fine", &[])), (0, Some(1.0)));
}

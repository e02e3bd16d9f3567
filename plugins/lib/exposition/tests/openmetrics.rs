//! Each OpenMetrics text reads as its counterpart in Prometheus's format does.

mod support;

use exposition::parse;

#[track_caller]
fn assert_same(openmetrics: &str, prometheus: &str) {
    let families = parse(prometheus).unwrap();
    support::assert_reads_as(openmetrics, &families);
    support::assert_reads_as(&support::write(&families, || ""), &families);
}

/// Each family's name and the type of its first series, such as `jobs Counter`.
fn types(text: &str) -> Vec<String> {
    let describe = |family: exposition::Family| {
        let value = format!("{:?}", family.series[0].1);
        format!("{} {}", family.name, value.split('(').next().unwrap())
    };
    parse(text).unwrap().into_iter().map(describe).collect()
}

#[test]
fn a_counter_is_named_as_its_samples_are_and_has_its_family_s_help() {
    let samples = "jobs_total{queue=\"a\"} 1\njobs_total{queue=\"b\"} 2\n";
    let expected = format!("# HELP jobs_total Jobs.\n# TYPE jobs_total counter\n{samples}");
    for header in [
        "# HELP jobs Jobs.\n# TYPE jobs counter\n",
        "# TYPE jobs counter\n# HELP jobs Jobs.\n# TYPE other counter\n",
        "# TYPE jobs counter\n# HELP jobs Other.\n# HELP jobs_total Jobs.\n",
    ] {
        assert_same(&format!("{header}{samples}"), &expected);
    }
}

#[test]
fn a_counter_in_prometheus_s_format_lends_its_type_to_no_other() {
    assert_eq!(
        types("# TYPE jobs counter\njobs 1\njobs_total 2\njobs_created 3\n"),
        ["jobs Counter", "jobs_total Untyped", "jobs_created Untyped"]
    );
    assert_eq!(
        types("# TYPE jobs counter\n# TYPE jobs_total gauge\njobs_total 2\n"),
        ["jobs_total Gauge"]
    );
}

#[test]
fn a_counter_may_be_declared_under_the_name_of_a_gauge() {
    let gauge = "# HELP heap In use.\n# TYPE heap gauge\nheap 1\n";
    assert_same(
        &format!("{gauge}# HELP heap Ever.\n# TYPE heap counter\nheap_total 2\nheap_created 3\n"),
        &format!("{gauge}# HELP heap_total Ever.\n# TYPE heap_total counter\nheap_total 2\n"),
    );
    assert_same(
        &format!("{gauge}{gauge}# TYPE heap counter\nheap_total 2\n"),
        &format!("{gauge}{gauge}# TYPE heap_total counter\nheap_total 2\n"),
    );
    for next in ["", "heap 2\n", "other_total 2\n", "# TYPE heap summary\n"] {
        let error = parse(&format!("{gauge}# TYPE heap counter\n{next}")).unwrap_err().to_string();
        assert!(error.starts_with("line 4: `heap` has another type by now"), "{next}: {error}");
    }
}

#[test]
fn times_of_creation_are_dropped() {
    for (kind, samples) in [
        ("counter", "x_total{a=\"b\"} 1\n"),
        ("histogram", "x_bucket{a=\"b\",le=\"+Inf\"} 1\nx_sum{a=\"b\"} 2\n"),
        ("summary", "x{a=\"b\",quantile=\"0.5\"} 1\nx_count{a=\"b\"} 2\n"),
    ] {
        let created = "x_created{a=\"b\"} 1520430000.123\n";
        let expected = format!("# TYPE x {kind}\n{samples}");
        assert_same(&format!("{expected}{created}"), &expected);
        assert_same(&format!("# TYPE x {kind}\n{created}{samples}"), &expected);
    }
}

#[test]
fn a_created_that_is_declared_or_extends_another_type_stays() {
    for (text, expected) in [
        ("# TYPE x_total counter\nx_total 1\n# TYPE x_created gauge\n", "x_created Gauge"),
        ("# TYPE x summary\nx_count 1\n# TYPE x_created gauge\n", "x_created Gauge"),
        ("# TYPE x summary\nx_count 1\n# HELP x_created Made.\n", "x_created Untyped"),
        ("# TYPE x gauge\nx 1\n", "x_created Untyped"),
        ("x 1\n", "x_created Untyped"),
    ] {
        assert_eq!(types(&format!("{text}x_created 2\n"))[1], expected, "{text}");
    }
}

#[test]
fn info_and_statesets_are_gauges_and_unknown_is_untyped() {
    let info = "build_info{version=\"1\"} 1\n";
    let gauge = format!("# TYPE build_info gauge\n# HELP build_info Built.\n{info}");
    assert_same(&format!("# TYPE build info\n# HELP build Built.\n{info}"), &gauge);
    assert_same(&gauge.replace("gauge", "info"), &gauge);

    let states = "door{door=\"open\"} 0\ndoor{door=\"shut\"} 1\n";
    assert_same(
        &format!("# TYPE door stateset\n{states}"),
        &format!("# TYPE door gauge\n{states}"),
    );
    assert_same("# TYPE x unknown\nx 1\n", "x 1\n");
}

#[test]
fn a_gauge_histogram_is_served_as_gauges() {
    let parts = [
        ("x_bucket", "x_bucket{le=\"1.0\"} 2\nx_bucket{le=\"+Inf\"} 3\n"),
        ("x_gcount", "x_gcount 3\n"),
        ("x_gsum", "x_gsum -4.5\n"),
    ];
    let samples = parts.map(|(_, samples)| samples).concat();
    let gauges = parts
        .map(|(name, samples)| format!("# TYPE {name} gauge\n# HELP {name} Queued.\n{samples}"));
    assert_same(&format!("# TYPE x gaugehistogram\n# HELP x Queued.\n{samples}"), &gauges.concat());
}

#[test]
fn units_and_the_end_mark_are_comments() {
    assert_same(
        "# TYPE x_seconds gauge\n# UNIT x_seconds seconds\nx_seconds 1\n# EOF\njoined 2\n# EOF",
        "# TYPE x_seconds gauge\nx_seconds 1\njoined 2\n",
    );
}

#[test]
fn exemplars_are_passed_over() {
    let text = "# TYPE x histogram\nx_bucket{a=\" # {\",le=\"1\"} 2";
    for exemplar in [" # {} 1", " # {id=\"a # \\\"}\"} 0.5 1520879607.789", "\t#{\"a.b\"=\"c\"} 1"]
    {
        assert_same(&format!("{text}{exemplar}\n"), text);
    }
}

#[test]
fn quoted_names_are_made_legal() {
    for (quoted, legal) in [
        (r#"{"my.metric", "my.label"="v.é"} 1"#, r#"my_metric{my_label="v.é"} 1"#),
        (r#"{ a = "b" , "plain" } 1"#, r#"plain{a="b"} 1"#),
        (r#"x{"z"="1","a:b"="2"} 1"#, r#"x{a_b="2",z="1"} 1"#),
        (r#"{"9é:9\"\n} {",} 1"#, "__:9_____ 1"),
        (
            "# HELP \"a b\" Its \"help\".\n# TYPE \"a b\" counter\n{\"a b_total\"} 1",
            "# HELP a_b_total Its \"help\".\n# TYPE a_b_total counter\na_b_total 1",
        ),
        (
            "# TYPE \"é.h\" histogram\n{\"é.h_bucket\",\"le\"=\"1\"} 2\n{\"é.h_sum\"} 3",
            "# TYPE __h histogram\n__h_bucket{le=\"1\"} 2\n__h_sum 3",
        ),
    ] {
        assert_same(quoted, legal);
    }
}

#[test]
fn quoted_names_weigh_more_than_bare_ones() {
    let bare = exposition::weigh(r#"abc{def="g"} 1"#);
    assert!(exposition::weigh(r#"{"a",de="g"} 1"#) > bare);
    assert!(exposition::weigh(r#"abc{"d"="g"} 1"#) > bare);
}

#[test]
fn an_error_gives_the_cause_and_the_fix() {
    for (text, expected) in [
        ("x 1 1520879607.789", "`x` has a timestamp after its value"),
        ("x 1 -1.5e9 # {a=\"b\"} 1", "`x` has a timestamp after its value"),
        ("x 1 NaN", "`NaN` follows the value"),
        ("x 1 # TYPE y gauge", "`# TYPE y gauge` follows the value"),
        (r#"{""} 1"#, "a metric name is missing"),
        (r#"{"a"="b"} 1"#, "a metric name is missing"),
        (r#"x{""="b"} 1"#, "a label name is missing"),
        (r#"x{"y"} 1"#, "the label `y` has no quoted value"),
        (r#"{"x","y"} 1"#, "the label `y` has no quoted value"),
        (r#"{"x""#, "the labels do not end"),
        (r#"{"x} 1"#, "a quoted name has no closing quote"),
        (r#"# TYPE "x gauge"#, "a quoted name has no closing quote"),
        (r#"x{"a.b"="1",a_b="2"} 1"#, "the label `a_b` is given twice"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.starts_with("line 1: ") && error.contains(expected), "{text}: {error}");
    }
}

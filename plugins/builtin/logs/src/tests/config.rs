use super::*;

fn error(paths: &str, metrics: &str) -> String {
    FakeHost::new().start::<Logs>(&config(paths, metrics)).err().unwrap().to_string()
}

#[test]
fn a_wrong_metric_names_its_key_and_the_fix() {
    let nested = format!(r#""match": "{}a{}""#, "(".repeat(4000), ")".repeat(4000));
    for (keys, expected) in [
        (r#""match": "a(b""#, "match: at character 2: unclosed group"),
        (r#""match": "a(?=b)""#, "match: at character 2: look-around"),
        (r#""match": "\\p{Greek}""#, r"match: at character 1: \p{…} is not supported"),
        (r#""match": "((a{99}){99}){99}""#, "match: it is too large"),
        (r#""match": "\\w{400}""#, "match: it is too large"),
        (&nested, "match: at character 51: exceed"),
        (r#""match": "a\n""#, "match: it ends in a line feed"),
        (r#""match": "(?P<path>a)""#, "match: the group's name `path` is the label for the log"),
        (r#""match": "(?P<le>a)""#, "match: the group's name `le`"),
        (r#""match": "(?P<a.b>a)""#, "match: the group's name `a.b` cannot be a label"),
        (r#""match": "(?P<n>1)", "value": "m""#, "value: it must name a group"),
        (r#""match": "a", "type": "gauge""#, "value: it must name a group"),
        (r#""match": "a", "type": "summary""#, "type: unknown variant `summary`"),
        (r#""match": "a", "buckets": [2, 1]"#, "buckets: give 1 to 100 rising numbers"),
        (r#""match": "a", "type": "counter", "buckets": [1]"#, "buckets: only a histogram"),
    ] {
        let found = error(r#""/a""#, &format!(r#"{ERRORS}, {{"name": "x", {keys}}}"#));
        assert!(found.starts_with(&format!("config.metrics[1].{expected}")), "{found}");
    }
}

#[test]
fn a_name_must_be_legal_and_free() {
    let histogram = r#"{"name": "t", "match": "(?P<n>1)", "value": "n", "type": "histogram"}"#;
    for name in ["", "a-b", "1a", "gaugebox_up", LINES_READ, "t", "t_count"] {
        let found =
            error(r#""/a""#, &format!(r#"{histogram}, {{"name": "{name}", "match": "a"}}"#));
        assert!(found.starts_with(&format!("config.metrics[1].name: `{name}`")), "{found}");
    }
}

#[test]
fn there_must_be_absolute_paths_and_metrics() {
    assert_eq!(error(r#""/a", "b.log""#, ERRORS), "config.paths[1]: `b.log` must start with /");
    assert!(error(r#""/a/""#, ERRORS).ends_with("as in /a/*.log"));
    assert!(error("", ERRORS).starts_with("config.paths: name a log"));
    assert!(error(r#""/a""#, "").starts_with("config.metrics: give 1 to 100"));
}

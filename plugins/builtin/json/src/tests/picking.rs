use super::*;

#[test]
fn numbers_numeric_strings_booleans_and_mapped_words_count() {
    let collected = collect(
        json!({"each": "$.*", "value": "@", "labels": {"key": "~"}, "map": {"UP": 1, "-1": 9}}),
        r#"{"number": -2.5, "text": " 1e3 ", "yes": true, "no": false, "word": "UP", "code": -1,
            "null": null, "bare": NaN, "quoted": "NaN", "endless": -Infinity, "new": "STARTING"}"#,
    );
    let values = ["number", "text", "yes", "no", "word", "code"]
        .map(|key| collected.value("m", &[("key", key)]).unwrap());
    assert_eq!(values, [-2.5, 1000.0, 1.0, 0.0, 1.0, 9.0]);
    assert_eq!(collected.count("m", &[]), 6);
    assert_warns(&collected, &["m: \"STARTING\" is no number; give it one in `map`"]);
}

#[test]
fn labels_come_from_the_item_its_key_and_what_is_above_it() {
    let labels = json!({"index": "~", "node": "^^~", "host": "^^.host", "id": "$.id", "x": "'y'"});
    let collected = collect(
        json!({"each": "$.*.pools[*]", "value": "$.size", "labels": labels}),
        r#"{"n1": {"host": "a", "pools": [{"size": 1}, {"size": 2, "id": true}]}}"#,
    );
    let second = [("index", "1"), ("node", "n1"), ("host", "a"), ("id", "true"), ("x", "y")];
    assert_eq!(collected.value("m", &second), Some(2.0));
    assert_eq!(collected.value("m", &[("index", "0"), ("id", "")]), Some(1.0));
    assert_warns(&collected, &[]);
}

#[test]
fn an_integer_of_any_length_keeps_its_digits_as_a_label() {
    for id in ["9007199254740993", "-9223372036854775809", "123456789012345678901234567890"] {
        let metric = json!({"value": "$.id", "labels": {"id": "$.id"}});
        let collected = collect(metric, format!(r#"{{"id":{id}}}"#));
        assert_eq!(collected.value("m", &[("id", id)]), id.parse().ok());
    }
}

#[test]
fn nothing_is_picked_where_there_is_a_choice() {
    let several = collect(json!({"value": "$[*]"}), "[1, 2]");
    assert!(several.is_empty());
    assert_warns(&several, &["value `$[*]` matches several values; narrow it"]);

    let metric = json!({"each": "$[*]", "value": "$[1]", "labels": {"k": "$[0]"}});
    let same = collect(metric, r#"[["a", 1], ["b", 2], ["a", 3], ["a", 4], [[], 5]]"#);
    assert_eq!((same.count("m", &[]), same.value("m", &[("k", "b")])), (1, Some(2.0)));
    assert_warns(&same, &["labels.k `$[0]` is a list", "several items have the labels {k=\"a\"}"]);
}

#[test]
fn an_item_that_is_selected_twice_is_one_item() {
    assert_eq!(collect(json!({"each": "$[0,-1]", "value": "$"}), "[7]").value("m", &[]), Some(7.0));
}

#[test]
fn an_empty_list_or_a_null_is_no_fault() {
    for body in [r#"{"apps":{"app":[]}}"#, r#"{"apps":{}}"#, r#"{"apps":null}"#] {
        let collected = collect(json!({"each": "$.apps.app[*]", "value": "$.a"}), body);
        assert!(collected.is_empty());
        assert_warns(&collected, &[]);
    }
    assert_warns(&collect(json!({"each": "$[*]", "value": "$.a"}), "[]"), &[]);
    assert_warns(&collect(json!({"value": "$.a.b"}), r#"{"a":null}"#), &[]);
}

#[test]
fn a_path_that_matches_nothing_says_how_far_it_got() {
    let page = r#"{"a": {"list": [{"n": 1}]}}"#;
    for (metric, expected) in [
        (json!({"value": "$.a.lost[0].n"}), "matches nothing past `$.a`, which is an object"),
        (json!({"each": "$.b[*]", "value": "$.n"}), "each `$.b[*]` matches nothing past `$`"),
        (json!({"each": "$.a.list", "value": "$.n"}), "end `each` with [*]"),
        (json!({"each": "$.a.list[*]", "value": "$.a.list[*].n"}), "`$` is an item of `each`"),
    ] {
        let collected = collect(metric, page);
        assert!(collected.is_empty());
        assert_warns(&collected, &[expected]);
    }
    assert_warns(&collect(json!({"each": "$.a[*]", "value": "$"}), "{}"), &["matches nothing"]);
    let unlabelled = collect(json!({"value": "$..n", "labels": {"k": "$.k"}}), page);
    assert_warns(&unlabelled, &["labels.k `$.k` matches nothing"]);
}

#[test]
fn filters_match_and_search() {
    let count = |each: &str| {
        let metric = json!({"each": each, "value": "$.n", "labels": {"i": "~"}});
        collect(metric, r#"[{"q":"ab","n":1}, {"q":"cab","n":2}, {"n":3}]"#).count("m", &[])
    };
    let paths = ["$[?match(@.q, 'a.|c')]", "$[?search(@.q, 'a.')]", "$[?@.n > $[0].n]"];
    assert_eq!(paths.map(count), [1, 2, 2]);
}

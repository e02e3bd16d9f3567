use super::*;

fn refusal(metrics: Value) -> String {
    try_collect(metrics, 200, "{}").unwrap_err().to_string()
}

#[test]
fn a_mistake_is_refused_with_its_key_and_the_fix() {
    let nested = format!("$[?{}@{}]", "(".repeat(100), ")".repeat(100));
    for (key, wrong, expected) in [
        ("value", json!("depth"), "value: a path starts with `$`; write \"$.depth\""),
        ("value", json!(".a.b"), "write \"$.a.b\""),
        ("value", json!("."), "write \"$\""),
        ("each", json!(".items[]"), "each: a path starts with `$`; write \"$.items[*]\""),
        ("each", json!(".[].a"), "write \"$[*].a\""),
        ("value", json!("$.heap-used.0"), "write \"$['heap-used'][0]\""),
        ("value", json!("$.a["), "value: `$.a[` is not JSONPath"),
        ("value", json!("{.a}"), "write one such as"),
        ("value", json!("$.a.length()"), "write one such as"),
        ("each", json!("$[?size(@) > 1]"), "size"),
        ("each", json!("$[?match(@.a, '(')]"), "has a wrong pattern"),
        ("each", json!(nested), "each: the path nests over 6"),
        ("name", json!("a-b"), "name: the name is illegal"),
        ("name", json!("gaugebox_up"), "name: the prefix"),
        ("type", json!("histogram"), "type: unknown variant `histogram`, expected one of `gauge`"),
        ("labels", json!({"a:b": "$.a"}), "labels.a:b: the name is illegal"),
        ("labels", json!({"__a": "$.a"}), "labels.__a: Prometheus reserves"),
        ("labels", json!({"env": "prod"}), "write \"$.prod\", or \"'prod'\" for that very text"),
        ("labels", json!({"key": "~"}), "labels.key: `~` and `^` start from an item"),
        ("map", json!({"UP": "yes"}), "map.UP: invalid type"),
        ("path", json!("$.a"), "path: unknown field"),
    ] {
        let mut metric = json!({"name": "m", "value": "$.a"});
        metric[key] = wrong;
        let refusal = refusal(json!([{"name": "fine", "value": "@.a"}, metric]));
        assert_contains(&refusal, &format!("config.metrics[1].{key}"));
        assert_contains(&refusal, expected);
    }
    assert_contains(&refusal(json!([])), "config.metrics: the list is empty");
}

#[test]
fn metrics_share_a_name_only_with_one_type_and_other_labels() {
    let jobs = |state: &str| {
        let labels = json!({"state": format!("'{state}'")});
        json!({"name": "jobs", "value": format!("$.{state}"), "labels": labels})
    };
    assert_contains(&refusal(json!([jobs("a"), jobs("a")])), "[1].name: metrics[0] has this name");
    let counter = json!({"name": "jobs", "value": "$.b", "type": "counter"});
    assert_contains(&refusal(json!([jobs("a"), counter])), "[1].type: metrics[0] has this name");

    let collected = try_collect(json!([jobs("a"), jobs("b")]), 200, r#"{"a":1,"b":2}"#).unwrap();
    assert_eq!(collected.value("jobs", &[("state", "b")]), Some(2.0));
}

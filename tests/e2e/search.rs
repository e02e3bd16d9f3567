//! `/v1/search`

use serde_json::json;

use support::*;

#[test]
fn a_search_gives_the_first_matches_of_all_its_words() {
    let machine = Machine::with_puppet(
        "[sources.mail]\nplugin = 'puppet'\nconfig.help = [['queue_depth', 'Waiting.']]
         config.records = [
             { labels = [['queue', 'Out']], metrics = [['gauge', 'queue_depth', '3']] },
             { labels = [['queue', 'Été']], metrics = [['gauge', 'queue_depth', 'NaN'], ['gauge', 'age', '1']] },
         ]",
    );
    let daemon = machine.start();
    let search = |query: &str| daemon.get(&format!("/v1/search?{query}")).json();
    for (query, total) in [
        ("q=QUEUE_", 2),
        ("q=depth+queue%3D%22out%22", 1),
        ("q=%C3%A9t%C3%A9+mail", 2),
        ("q=source_up+mail", 1),
        ("q=depth+absent", 0),
        ("q=queue%3Dout", 1),
        ("q=queue%3Dou", 0),
    ] {
        assert_eq!(search(query)["total"], total, "{query}");
    }
    let first = json!({"source": "mail", "name": "queue_depth", "help": "Waiting.",
        "labels": {"queue": "Out"}, "finished": false, "metric": {"type": "gauge", "value": 3}});
    let mut found = search("q=depth&limit=1");
    found["matches"][0].as_object_mut().unwrap().remove("collected_at").unwrap();
    assert_eq!(found, json!({"total": 2, "matches": [first]}));
    assert_eq!(search("")["matches"][0]["name"], "age");

    for bad in
        ["limit=10001", "limit=-1", "query=a", "sort=name", &format!("q={}", "a".repeat(1001))]
    {
        assert_eq!(daemon.request("GET", &format!("/v1/search?{bad}"), &[]).status, 400, "{bad}");
    }
}

#[test]
fn a_selector_finds_the_largest_of_all_its_matches() {
    let values = ["3", "NaN", "-inf", "40", "5", "inf", "5", "-1"];
    let record = |(index, value)| {
        format!("{{ labels = [['n', '{index}']], metrics = [['gauge', 'depth', '{value}']] }}")
    };
    let records: Vec<_> = values.into_iter().enumerate().map(record).collect();
    let machine = Machine::with_puppet(&format!(
        "[sources.puppet]\ninterval = '100ms'\nconfig = {{ count = true, records = [{}] }}",
        records.join(",")
    ));
    let daemon = machine.start();
    let order = |selector, more| {
        let found = daemon.search(selector, more);
        let matches = found["matches"].as_array().unwrap().iter();
        let order: String = matches.map(|it| it["labels"]["n"].as_str().unwrap_or("-")).collect();
        (found["total"].as_u64().unwrap(), order)
    };
    assert_eq!(order("depth{}", ""), (8, "01234567".into()));
    assert_eq!(order("depth{}", "sort=value"), (8, "53460721".into()));
    assert_eq!(order("depth{n!~'5|6'}", "sort=value&limit=2"), (6, "34".into()));
    assert_eq!(order("depth{}", "sort=rate&limit=0"), (8, String::new()));
    // What has a rate comes before any value.
    wait_for(|| match order("{__name__=~'depth|calls_total'}", "sort=rate&limit=3") {
        (9, order) if order == "-53" => Ok(()),
        other => Err(format!("{other:?}")),
    });
    let refusal = daemon.search("depth{n=~'('}", "");
    assert_contains(refusal["error"].as_str().unwrap(), "regular expression for `n`");
}

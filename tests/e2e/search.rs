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
    ] {
        assert_eq!(search(query)["total"], total, "{query}");
    }
    let first = json!({"source": "mail", "name": "queue_depth", "help": "Waiting.",
        "labels": {"queue": "Out"}, "finished": false, "metric": {"type": "gauge", "value": 3}});
    let mut found = search("q=depth&limit=1");
    found["matches"][0].as_object_mut().unwrap().remove("collected_at").unwrap();
    assert_eq!(found, json!({"total": 2, "matches": [first]}));
    assert_eq!(search("")["matches"][0]["name"], "age");

    for bad in ["limit=501", "limit=-1", "query=a", &format!("q={}", "a".repeat(201))] {
        assert_eq!(daemon.request("GET", &format!("/v1/search?{bad}"), &[]).status, 400, "{bad}");
    }
}

use super::*;

const PATHS: &str = r#""/log/app.log*""#;
const METRICS: &str = r#"
    {"name": "hits_total", "match": "(?P<user>\\w+) "},
    {"name": "last", "match": " (?P<n>.+)", "value": "n", "type": "gauge"},
    {"name": "all", "match": " (?P<n>.+)", "value": "n", "buckets": [1]}"#;

#[test]
fn only_a_metric_whose_definition_changes_starts_afresh() {
    let fake = FakeHost::new();
    let mut logs = start(&fake, PATHS, &format!(r#"{ERRORS}, {{"name": "b", "match": "E"}}"#));
    fake.write(LOG, "ERROR\n");
    logs.collect().unwrap();
    fake.append(LOG, "ERROR\n");
    let edited = r#"{"name": "new", "match": "E"}, {"name": "b", "match": "R"},
        {"name": "errors_total", "match": "ERROR", "help": "Errors."}"#;
    let collected = start(&fake, r#""/log/*.log""#, edited).collect().unwrap();
    let values = ["errors_total", "b", "new"].map(|name| collected.value(name, &[]).unwrap());
    assert_eq!(values, [2.0, 1.0, 1.0]);
}

#[test]
fn the_first_version_of_the_state_is_still_read() {
    let fake = FakeHost::new();
    // It was saved after this rotation, when both lines had been counted.
    fake.write(LOG, "al 2\n");
    fake.rename(LOG, "/log/app.log.1");
    fake.write(LOG, "al 3\n");
    fake.set_state(include_bytes!("version-1.state"));
    fake.append(LOG, "al 4\n");
    let collected = start(&fake, PATHS, METRICS).collect().unwrap();
    let names = [LINES_READ, "hits_total", "last", "all_sum"];
    assert_eq!(names.map(|name| collected.value(name, &[]).unwrap()), [3.0, 3.0, 4.0, 9.0]);
}

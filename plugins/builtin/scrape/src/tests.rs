use gaugebox_sdk::host::ErrorKind;
use gaugebox_sdk::testing::{Collected, FakeHost};

use super::*;

const A: &str = "http://a/";
const B: &str = "http://b/";

fn collect(fake: &FakeHost, more_config: &str) -> Collected {
    let config = format!(r#"{{"urls": ["{A}", "{B}"]{more_config}}}"#);
    fake.start::<Scrape>(&config).unwrap().collect().unwrap()
}

fn scrape(a: &str, b: &str) -> Collected {
    let fake = FakeHost::new();
    fake.respond(A, 200, a);
    fake.respond(B, 200, b);
    collect(&fake, "")
}

fn of_both(collected: &Collected, name: &str) -> [Option<f64>; 2] {
    [A, B].map(|target| collected.value(name, &[("target", target)]))
}

#[track_caller]
fn assert_warns(collected: &Collected, start: &str) {
    let warnings = collected.warnings();
    assert!(matches!(warnings, [only] if only.starts_with(start)), "{warnings:?}");
}

#[test]
fn a_target_cannot_pose_as_another_or_forge_its_health() {
    let forged = "scrape_target_up{target=\"http://b/\"} 0\n\
                  x{target=\"t\"} 1\ny{target=\"t\",exported_target=\"e\"} 2\n";
    let collected = scrape(forged, "x 3\n");
    assert_eq!((collected.count(UP, &[]), of_both(&collected, UP)), (2, [Some(1.0); 2]));
    assert_eq!(collected.value("x", &[("target", A), ("exported_target", "t")]), Some(1.0));
    let both = [("exported_target", "e"), ("exported_exported_target", "t")];
    assert_eq!(collected.value("y", &both), Some(2.0));
    assert_warns(&collected, "http://a/: left out `scrape_target_up`");
}

#[test]
fn the_first_in_the_list_keeps_a_name_and_the_other_loses_only_that() {
    let collected = scrape("# TYPE x gauge\nx 1\n", "# TYPE x counter\nx 2\ny 3\n");
    assert_eq!(of_both(&collected, "x"), [Some(1.0), None]);
    assert_eq!(of_both(&collected, "y"), [None, Some(3.0)]);
    assert_warns(&collected, "http://b/: left out `x`, as http://a/ gives that name another type");
}

#[test]
fn a_sample_with_no_type_clashes_only_with_a_distribution() {
    let typed = "# TYPE x counter\nx 2\n# TYPE y summary\ny_sum 1\ny_count 4\n";
    let collected = scrape("x 1\ny 1\n", typed);
    assert_eq!(of_both(&collected, "x"), [Some(1.0), Some(2.0)]);
    assert_eq!(of_both(&collected, "y_count"), [None, Some(4.0)]);
    assert_warns(&collected, "http://a/: left out `y`, as http://b/");
}

#[test]
fn the_largest_target_is_left_out_wherever_it_stands() {
    let fake = FakeHost::new();
    fake.respond(A, 200, "x 1\ny 1\nz 1\n");
    fake.respond(B, 200, "x 2\n");
    assert_eq!(of_both(&collect(&fake, r#", "max-series": 4"#), UP), [Some(1.0); 2]);
    let collected = collect(&fake, r#", "max-series": 3"#);
    assert_eq!(of_both(&collected, UP), [Some(0.0), Some(1.0)]);
    assert_eq!(of_both(&collected, "x"), [None, Some(2.0)]);
    assert_warns(&collected, "http://a/: left out, as the largest");
}

#[test]
fn a_reply_that_is_no_whole_page_of_metrics_is_down_and_says_what_came() {
    let open_metrics = [("content-type", "application/openmetrics-text; version=1.0.0")];
    let json = [("content-type", "application/json")];
    for (status, headers, body, why) in [
        (200, &[][..], "<title>Sign in</title>", "expected metrics, and got a web page titled"),
        (200, &json, "{\"key\": \"secret\"}\n", "expected metrics, and got 18 bytes of app"),
        (503, &[], "x 1\n", "status 503"),
        (200, &open_metrics, "x 1\n", "its page is cut short"),
        (200, &[], "x 1\ny 12", "its page seems cut short"),
    ] {
        let fake = FakeHost::new();
        fake.respond_with_headers(A, status, headers, body);
        fake.respond_with_headers(B, 200, &[("content-length", "8")], "\u{feff}x 2\r");
        let collected = collect(&fake, "");
        assert_eq!(of_both(&collected, UP), [Some(0.0), Some(1.0)], "{body}");
        assert_eq!(of_both(&collected, "x"), [None, Some(2.0)]);
        assert_warns(&collected, &format!("http://a/: {why}"));
    }
}

#[test]
fn bad_lines_and_an_empty_page_are_warnings_and_the_target_is_up() {
    for (page, warning) in [
        ("x 1\ny\n", "left out line 2: `y` has no value"),
        ("y\nx 1\nz\n", "left out 2 lines, the first being line 1: `y`"),
        ("# TYPE x gauge\n", "its page has no series"),
    ] {
        let collected = scrape(page, "x 2\n");
        assert_eq!(of_both(&collected, UP), [Some(1.0); 2]);
        assert_warns(&collected, &format!("http://a/: {warning}"));
    }
}

#[test]
fn a_target_that_the_host_would_not_ask_is_neither_up_nor_down() {
    let fake = FakeHost::new();
    fake.fail(A, ErrorKind::Denied);
    let collected = collect(&fake, "");
    assert_eq!(of_both(&collected, UP), [None, Some(0.0)]);
    assert_eq!(collected.warnings().len(), 2);
}

#[test]
fn a_url_that_is_wrong_fails_with_its_key_and_is_not_quoted() {
    for (url, why) in [("tcp://secret:1", "expected a URL"), ("http://me:secret@a/", "no user")] {
        let config = format!(r#"{{"urls": ["{A}", "{url}"]}}"#);
        let error = FakeHost::new().start::<Scrape>(&config).err().unwrap().to_string();
        assert!(error.starts_with("config.urls[1]: ") && error.contains(why), "{error}");
        assert!(!error.contains("secret"), "{error}");
    }
}

#[test]
fn one_redirect_is_followed_if_it_stays_below_the_target() {
    let fake = FakeHost::new();
    let redirect = |url, to| fake.respond_with_headers(url, 307, &[("location", to)], "");
    redirect(A, "/metrics/");
    fake.respond("http://a/metrics/", 200, "depth 7\n");
    fake.respond("http://b.example/", 200, "depth 8\n");
    for elsewhere in ["http://b.example/", B] {
        redirect(B, elsewhere);
        let collected = collect(&fake, "");
        assert_eq!(of_both(&collected, "depth"), [Some(7.0), None]);
        assert_warns(&collected, "http://b/: status 307, a redirect to");
    }
}

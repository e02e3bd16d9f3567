mod support;

use exposition::page::{MAX_LINE_BYTES, Page};
use support::{assert_reads_as, write};

const CLEAN: &str = r#"# TYPE depth gauge
depth{queue="a"} 3
# TYPE wait histogram
wait_bucket{le="0.5"} 1
wait_bucket{le="+Inf"} 2
wait_sum 1.5
wait_count 2
"#;

#[test]
fn timestamps_are_passed_over() {
    let text = CLEAN.replace(" 3", " 3 1441205977284").replace(" 1\n", " 1 17.5 # {id=\"a\"} 1\n");
    let page = Page::parse(text.as_bytes());
    assert_eq!(page.bad_lines, 0);
    assert_reads_as(CLEAN, &page.families);
}

#[test]
fn a_bad_line_costs_only_itself() {
    let huge = format!("huge{{a=\"{}\"}} 1", "x".repeat(MAX_LINE_BYTES));
    for (bad, why) in [
        (&b"depth{queue=\"caf\xe9\"} 1"[..], "not UTF-8"),
        (huge.as_bytes(), "over 64 KiB"),
        (b"depth{queue=\"b", "no closing quote"),
        (b"depth 1 MB", "follows the value"),
        (b"# TYPE depth counter", "another type"),
        (b"wait{a=\"b\"} 1", "does not fit its type"),
        (b"wait_sum 7", "is repeated"),
        (b"wait_count 3", "differ from the +Inf bucket"),
    ] {
        let (before, after) = CLEAN.split_at(CLEAN.find("wait_count").unwrap());
        let bytes = [before.as_bytes(), bad, b"\n", after.as_bytes()].concat();
        let page = Page::parse(&bytes);
        let error = page.first_error.unwrap();
        assert!(error.why.contains(why), "{error}");
        assert_eq!((page.bad_lines, error.line), (1, 7), "{error}");
        assert_reads_as(CLEAN, &page.families);
    }
}

#[test]
fn a_sum_or_a_count_that_is_missing_is_not_made_up() {
    for (kind, samples) in [
        ("summary", "a{quantile=\"0.5\",z=\"1\"} 7\na_count{z=\"1\"} 2\n"),
        ("summary", "a{b=\"1\",quantile=\"0.5\"} 7\n"),
        ("histogram", "a_bucket{le=\"-1\"} 1\na_bucket{le=\"+Inf\"} 2\n"),
        ("histogram", "a_bucket{le=\"1\"} 1\na_sum 2\n"),
    ] {
        let text = format!("# TYPE a {kind}\n{samples}");
        let found = write(&Page::parse(text.as_bytes()).families, || "");
        assert_eq!(found, write(&exposition::parse(samples).unwrap(), || ""));
    }
}

mod support;

use exposition::{Distribution, Family, Labels, Value, parse};
use fastrand::Rng;
use support::{assert_reads_as, write};

const CLEAN: &str = r#"# HELP jobs_total Jobs, in C:\\spool\nand elsewhere.
# TYPE jobs_total counter
jobs_total{queue="a\"b\\c\n",host="é"} 3
# TYPE wait_seconds histogram
wait_seconds_bucket{le="0.5"} 1
wait_seconds_bucket{le="+Inf"} 2
wait_seconds_sum 1.5
wait_seconds_count 2
loose -Inf
"#;

#[test]
fn each_part_of_a_clean_text_is_read() {
    let family = |name: &'static str, help: &'static str, labels, value| Family {
        name: name.into(),
        help: help.into(),
        series: vec![(labels, value)],
    };
    let labels = vec![("host".into(), "é".into()), ("queue".into(), "a\"b\\c\n".into())];
    let wait = Distribution { count: 2.0, sum: 1.5, points: vec![(0.5, 1.0)] };
    let expected = [
        family("jobs_total", "Jobs, in C:\\spool\nand elsewhere.", labels, Value::Counter(3.0)),
        family("wait_seconds", "", Labels::new(), Value::Histogram(wait)),
        family("loose", "", Labels::new(), Value::Untyped(f64::NEG_INFINITY)),
    ];
    assert_reads_as(CLEAN, &expected);
}

#[test]
fn what_scripts_and_editors_do_to_a_text_changes_nothing() {
    let clean = parse(CLEAN).unwrap();
    let half = "wait_seconds_bucket{le=\"0.5\"} 1\n";
    let infinite = "wait_seconds_sum";
    for text in [
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace("loose", "\u{feff}loose"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', " \t\n\n  # a comment\n#\n  "),
        CLEAN.trim_end().into(),
        CLEAN.replace('{', " { ").replace('=', "\t= ").replace("} ", " }").replace("# T", "#T"),
        CLEAN.replace('}', ",}"),
        CLEAN.replace('}', ",empty=\"\"}").replace("loose", "loose{}"),
        CLEAN.replace("counter", "COUNTER").replace("-Inf", "-infinity").replace(" 3", " +3.0e0"),
        CLEAN.replace("loose", "# TYPE jobs_total counter\n# HELP jobs_total Again.\nloose"),
        CLEAN.replace(half, "").replace(infinite, &format!("{half}{infinite}")),
        CLEAN.replace("wait_seconds_count 2\n", ""),
        CLEAN.replace("wait_seconds_bucket{le=\"+Inf\"} 2\n", ""),
        format!("{CLEAN}# TYPE never_given gauge\n# EOF\n"),
    ] {
        assert_reads_as(&text, &clean);
    }
    assert_reads_as("", &[]);
}

#[test]
fn an_error_gives_the_line_the_cause_and_the_fix() {
    for (text, expected) in [
        ("jobs", "`jobs` has no value; write a number after it"),
        ("jobs 1,5", "`1,5` is not a number; write one such as"),
        ("jobs 0x10", "`0x10` is not a number"),
        ("jobs 1 1441205977284", "has a timestamp after its value, and those are not served"),
        ("jobs 1 MB", "`MB` follows the value; remove it"),
        ("my-jobs 1", "`my-jobs` is not a metric name; use letters"),
        ("{a=\"b\"} 1", "a metric name is missing"),
        ("jobs{0a=\"b\"} 1", "`0a` is not a label name"),
        ("jobs{,} 1", "a label name is missing"),
        ("jobs{a=b} 1", "the label `a` has no quoted value"),
        ("jobs{a=\"b} 1", "the label `a` has no closing quote"),
        ("jobs{a=\"b\",", "the labels do not end"),
        ("jobs{a=\"b\"c\"} 1", r#"write a quote in a value as \""#),
        (r#"jobs{a="C:\temp"} 1"#, r"write it as \\"),
        ("jobs{a=\"\",a=\"b\"} 1", "the label `a` is given twice"),
        ("# TYPE jobs guage", "`jobs` has the type `guage`; use counter"),
        ("# TYPE loose gauge", "`loose` has another type by now"),
        ("wait_seconds 1", "write NAME_bucket{le=\"…\"}"),
        ("wait_seconds_bucket 1", "`wait_seconds_bucket` does not fit its type"),
        ("wait_seconds_bucket{le=\"many\"} 1", "`many` is not a number"),
        ("wait_seconds_sum 1", "`wait_seconds_sum` is repeated"),
    ] {
        let error = parse(&format!("{CLEAN}{text}\nfine 1\n")).unwrap_err().to_string();
        assert!(error.starts_with("line 10: ") && error.contains(expected), "{text}: {error}");
    }
    let error = parse(&CLEAN.replace("_count 2", "_count 1")).unwrap_err().to_string();
    assert!(error.starts_with("line 8: `wait_seconds_count` makes the count differ"), "{error}");
    assert!(parse("\u{fffd}\u{fffd}#\0 \0").unwrap_err().why.contains("UTF-16"));
}

#[test]
fn whatever_is_written_is_read_back() {
    const NAMES: [&str; 5] = ["a", "b_count", "_c:d", "HELP", "e9_bucket"];
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let family = |name: &'static str| {
            let kind = rng.u8(..5);
            let series = (0..rng.usize(1..4)).map(|n| (labels(rng, n), value(rng, kind))).collect();
            Family { name: name.into(), help: text(rng).trim().to_owned().into(), series }
        };
        let families = NAMES.map(family);
        let written = write(&families, || ["", "", " ", "\t "][rng.usize(..4)]);
        assert_reads_as(&written, &families);
    }
}

fn text(rng: &mut Rng) -> String {
    let pieces = ["\\", "\"", "\n", "\r", "n", " ", "#", "{", "}", ",", "=", "é", "😀", "\u{feff}"];
    (0..rng.usize(..6)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}

fn labels(rng: &mut Rng, series: usize) -> Labels<'static> {
    let mut labels: Labels = vec![("A".into(), text(rng).into()), ("_b".into(), text(rng).into())];
    labels.push(("series".into(), "x".repeat(series).into()));
    labels.retain(|(_, value)| !value.is_empty());
    labels
}

fn value(rng: &mut Rng, kind: u8) -> Value {
    let number = |rng: &mut Rng| match rng.u8(..3) {
        0 => [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 5e-324][rng.usize(..5)],
        1 => f64::from_bits(rng.u64(..)),
        _ => rng.u32(..).into(),
    };
    let points = (0..rng.u8(..4)).map(|index| (f64::from(index) / 3.0, number(rng))).collect();
    let distribution = Distribution { count: number(rng), sum: number(rng), points };
    match kind {
        0 => Value::Counter(distribution.sum),
        1 => Value::Gauge(distribution.sum),
        2 => Value::Untyped(distribution.sum),
        3 => Value::Histogram(distribution),
        _ => Value::Summary(distribution),
    }
}

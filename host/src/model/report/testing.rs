//! Short ways for tests to write reports.

use super::{Distribution, RawRecords, RawReport, Report, Rules, Validator, Value};

/// Takes labels such as `a=1 b=2`, and metrics such as `gauge name 1; counter other 2`. After its
/// name, a histogram or a summary has its count, its sum, and two numbers for each point.
pub fn records(records: &[(impl AsRef<str>, impl AsRef<str>)]) -> RawRecords {
    let mut raw = RawRecords::default();
    for (labels, metrics) in records {
        let labels = labels.as_ref().split_whitespace().filter_map(|label| label.split_once('='));
        raw.add(labels, metrics.as_ref().split("; ").map(metric));
    }
    raw
}

fn metric(text: &str) -> (String, Value) {
    let words: Vec<_> = text.split(' ').collect();
    let numbers: Vec<f64> = words[2..].iter().map(|word| word.parse().unwrap()).collect();
    let distribution = || {
        let points = numbers[2..].chunks(2).map(|point| (point[0], point[1])).collect();
        Box::new(Distribution { count: numbers[0], sum: numbers[1], points })
    };
    let value = match words[0] {
        "counter" => Value::Counter(numbers[0]),
        "gauge" => Value::Gauge(numbers[0]),
        "histogram" => Value::Histogram(distribution()),
        "summary" => Value::Summary(distribution()),
        other => panic!("there is no kind `{other}`"),
    };
    (words[1].into(), value)
}

pub fn raw(live: &[(&str, &str)]) -> RawReport {
    RawReport { live: records(live), ..RawReport::default() }
}

pub fn rules() -> Rules {
    Rules { max_series: 100_000, max_finished_series: 100_000, ..Rules::default() }
}

/// It must have nothing to warn of.
pub fn valid(raw: RawReport) -> Report {
    let validated = Validator::with_rules(rules()).validate(raw);
    assert_eq!(validated.warnings, [""; 0]);
    validated.live.unwrap()
}

/// Each sample as `name{labels}`.
pub fn names(report: &Report) -> Vec<String> {
    (0..report.values.len()).map(|sample| name(report, sample)).collect()
}

pub fn name(Report { layout, .. }: &Report, sample: usize) -> String {
    format!("{}{{{}}}", layout.family_of(sample).name, layout.labels_of(sample).as_text())
}

//! Short ways for tests to write reports.

use super::{Distribution, RawRecord, RawReport, Report, Rules, Validator, Value};

/// Takes labels such as `a=1 b=2`, and metrics such as `gauge name 1; counter other 2`. After its
/// name, a histogram or a summary has its count, its sum, and two numbers for each point.
pub fn record(labels: &str, metrics: &str) -> RawRecord {
    let label = |text: &str| text.split_once('=').map(|(name, value)| (name.into(), value.into()));
    RawRecord {
        labels: labels.split_whitespace().filter_map(label).collect(),
        metrics: metrics.split("; ").map(metric).collect(),
        finished: false,
    }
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

pub fn raw(records: &[(&str, &str)]) -> RawReport {
    let records = records.iter().map(|(labels, metrics)| record(labels, metrics)).collect();
    RawReport { records, ..RawReport::default() }
}

pub fn rules() -> Rules {
    Rules { max_series: 100_000, max_finished_series: 100_000, ..Rules::default() }
}

/// It must have nothing to warn of.
pub fn valid(raw: RawReport) -> Report {
    let validated = Validator::default().validate(raw, &rules());
    assert_eq!(validated.warnings, [""; 0]);
    validated.live.unwrap()
}

/// Each sample as `name{labels}`.
pub fn names(report: &Report) -> Vec<String> {
    let mut names = Vec::new();
    for family in &report.families {
        for sample in &family.samples {
            names.push(format!("{}{{{}}}", family.name, report.records[sample.record].as_text()));
        }
    }
    names
}

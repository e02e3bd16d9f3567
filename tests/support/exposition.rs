//! A strict reader of the text format, which shares no code with the writer. It panics on what
//! Prometheus would refuse: a repeated series, or a name's lines in two places.

use std::collections::{BTreeMap, BTreeSet};

pub type Labels = BTreeMap<String, String>;

pub struct Exposition {
    pub text: String,
    pub series: BTreeMap<(String, Labels), f64>,
    pub types: BTreeMap<String, String>,
}

impl Exposition {
    pub fn parse(text: &str) -> Self {
        let mut parsed =
            Self { text: text.into(), series: BTreeMap::new(), types: BTreeMap::new() };
        let mut described = BTreeSet::new();
        let mut family = "";
        for line in text.split_terminator('\n') {
            if let Some(help) = line.strip_prefix("# HELP ") {
                assert!(described.insert(help.split(' ').next()), "a second HELP: {line}");
            } else if let Some((name, kind)) =
                line.strip_prefix("# TYPE ").and_then(|rest| rest.split_once(' '))
            {
                assert!(
                    parsed.types.insert(name.into(), kind.into()).is_none(),
                    "a second TYPE: {line}"
                );
                family = name;
            } else {
                let (series, value) = line.rsplit_once(' ').unwrap();
                let (name, labels) = series.split_once('{').unwrap_or((series, "}"));
                let suffix = name.strip_prefix(family);
                assert!(
                    matches!(suffix, Some("" | "_bucket" | "_sum" | "_count")),
                    "not under its TYPE: {line}"
                );
                let earlier = parsed
                    .series
                    .insert((name.into(), parse_labels(labels)), value.parse().unwrap());
                assert!(earlier.is_none(), "a repeated series: {line}");
            }
        }
        parsed
    }

    /// The series that have this name and at least these labels.
    pub fn select(&self, name: &str, wanted: &[(&str, &str)]) -> Vec<(&Labels, f64)> {
        let has = |labels: &Labels| {
            wanted.iter().all(|&(key, value)| labels.get(key).is_some_and(|found| found == value))
        };
        let found =
            self.series.iter().filter(|((served, labels), _)| served == name && has(labels));
        found.map(|((_, labels), value)| (labels, *value)).collect()
    }

    /// The value of the one such series.
    #[track_caller]
    pub fn get(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let found = self.select(name, labels);
        assert!(found.len() <= 1, "more than one {name}: {found:?}");
        found.first().map(|&(_, value)| value)
    }

    /// What came of one of the puppet's probes.
    pub fn probe(&self, operation: &str, target: &str) -> Option<&str> {
        let found = self.select("probe", &[("operation", operation), ("path", target)]);
        found.first().map(|(labels, _)| &*labels["result"])
    }

    /// The lines of the series whose names start so, as served.
    pub fn lines(&self, prefix: &str) -> Vec<&str> {
        self.text.split('\n').filter(|line| line.starts_with(prefix)).collect()
    }
}

/// Whether a name is among those of the host's own metrics.
pub fn is_the_hosts(name: &str) -> bool {
    name.starts_with("gaugebox_") || name.starts_with("process_")
}

fn parse_labels(mut text: &str) -> Labels {
    let mut labels = Labels::new();
    while let Some((name, rest)) = text.split_once("=\"") {
        let mut value = String::new();
        let mut chars = rest.chars();
        loop {
            match chars.next().unwrap() {
                '"' => break,
                '\\' => value.push(match chars.next().unwrap() {
                    'n' => '\n',
                    plain @ ('\\' | '"') => plain,
                    other => panic!("no such escape: {other}"),
                }),
                plain => value.push(plain),
            }
        }
        // To Prometheus an empty label is no label.
        assert!(
            value.is_empty() || labels.insert(name.into(), value).is_none(),
            "a repeated label: {name}"
        );
        text = chars.as_str().trim_start_matches(',');
    }
    assert_eq!(text, "}");
    labels
}

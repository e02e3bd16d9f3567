//! The parser's inverse.

use exposition::{Family, Value};

/// `blank` gives what stands between two tokens.
pub fn write(families: &[Family], mut blank: impl FnMut() -> &'static str) -> String {
    let escape = |text: &str| text.replace('\\', r"\\").replace('\n', r"\n");
    let mut text = String::new();
    for Family { name, help, series } in families {
        let kind = match series[0].1 {
            Value::Counter(_) => "counter",
            Value::Gauge(_) => "gauge",
            Value::Untyped(_) => "untyped",
            Value::Histogram(_) => "histogram",
            Value::Summary(_) => "summary",
        };
        text += &format!("# HELP {}{name} {}{}\n", blank(), blank(), escape(help));
        text += &format!("{}# TYPE {name} {kind}{}\n", blank(), blank());
        for (labels, value) in series {
            for (suffix, place, value) in samples(value) {
                let own = labels.iter().map(|(name, value)| (&**name, escape(value)));
                let mut tokens = vec![format!("{name}{suffix}"), "{".into()];
                for (name, value) in own.chain(place.map(|(name, at)| (name, at.to_string()))) {
                    let quoted = format!("\"{}\"", value.replace('"', "\\\""));
                    tokens.extend([name.into(), "=".into(), quoted, ",".into()]);
                }
                tokens.extend(["}".into(), format!(" {value:e}"), "\n".into()]);
                text.extend(tokens.into_iter().flat_map(|token| [blank().into(), token]));
            }
        }
    }
    text
}

/// The end of its name, its `le` or `quantile`, and its value.
type Sample = (&'static str, Option<(&'static str, f64)>, f64);

fn samples(value: &Value) -> Vec<Sample> {
    let (distribution, suffix, label, last) = match value {
        Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => {
            return vec![("", None, *value)];
        }
        Value::Histogram(histogram) => {
            (histogram, "_bucket", "le", Some((f64::INFINITY, histogram.count)))
        }
        Value::Summary(summary) => (summary, "", "quantile", None),
    };
    let points = distribution
        .points
        .iter()
        .chain(&last)
        .map(|&(at, value)| (suffix, Some((label, at)), value));
    points.chain([("_sum", None, distribution.sum), ("_count", None, distribution.count)]).collect()
}

/// Compared as text, in which NaN equals itself.
#[track_caller]
pub fn assert_reads_as(text: &str, families: &[Family]) {
    let read = exposition::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    assert_eq!(format!("{read:?}"), format!("{families:?}"), "{text}");
}

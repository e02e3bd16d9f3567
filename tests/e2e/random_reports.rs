//! Whatever a plugin reports, both formats are valid, and agree with it and with each other.

use std::collections::{BTreeMap, HashSet};

use fastrand::Rng;
use serde_json::{Value, json};

use support::*;

const SEEDS: u64 = 6;
const SOURCES: usize = 50;

/// A name and labels.
type Key = (String, BTreeMap<String, String>);
/// To the value's bits. Every NaN is the same one, and so is every zero.
type Series = BTreeMap<Key, u64>;

fn bits(number: f64) -> u64 {
    if number.is_nan() { f64::NAN } else { number + 0.0 }.to_bits()
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn several<T>(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

fn text(rng: &mut Rng) -> String {
    let odd = [
        "\"", "\\", "\n", "\r", "\t", "\0", "\\n", "}", "{", ",", "=", " ", "#", "é", "\u{2028}",
        "a",
    ];
    let piece = |rng: &mut Rng| {
        if rng.u8(..8) == 0 { rng.char(..).into() } else { pick(rng, &odd).to_owned() }
    };
    several(rng, 6, piece).concat()
}

fn number(rng: &mut Rng) -> f64 {
    let odd = [
        f64::NAN,
        f64::INFINITY,
        f64::NEG_INFINITY,
        -0.0,
        f64::MAX,
        5e-324,
        1e15,
        1e21,
        2e63,
        -1.0,
    ];
    match rng.u8(..4) {
        0 => pick(rng, &odd),
        1 => f64::from_bits(rng.u64(..)),
        2 => (rng.u64(..) >> rng.u8(..64)) as f64,
        _ => rng.f64(),
    }
}

/// Mostly sound, so that most are served.
fn metric(rng: &mut Rng, source: usize, sent: &mut HashSet<u64>) -> Value {
    let kind = pick(rng, &["counter", "gauge", "untyped", "histogram", "summary"]);
    let suffix = pick(rng, &["", "", "", "", "_count", "_sum", "_bucket", ":x"]);
    let name = match rng.u8(..12) {
        0 => text(rng),
        1 | 2 => format!(
            "{}{suffix}",
            pick(rng, &["shared", "shared_count", "gaugebox_source_up", "__a"])
        ),
        _ => format!("s{source}_{kind}{suffix}"),
    };
    let mut numbers = vec![number(rng), number(rng)];
    let mut points = several(rng, 4, |rng| [rng.f64(), number(rng).abs()]);
    if rng.u8(..5) > 0 {
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        points.iter_mut().zip(0..).for_each(|(point, count)| point[1] = f64::from(count) / 3.0);
        numbers[0] = numbers[0].abs() + 1.0;
    } else if let Some(point) = points.first_mut() {
        point[0] = number(rng);
    }
    numbers.extend(points.concat());
    sent.extend(numbers.iter().copied().map(bits));
    json!([
        kind,
        name,
        numbers.iter().map(|number| format!("{number:e}")).collect::<Vec<_>>().join(" ")
    ])
}

fn script(rng: &mut Rng, source: usize, sent: &mut HashSet<u64>) -> Value {
    let label = |rng: &mut Rng| match rng.u8(..20) {
        0 => [text(rng), text(rng)],
        1 => [pick(rng, &["le", "quantile", "__name__", "exported_rack"]).into(), text(rng)],
        _ => [pick(rng, &["a", "b", "c", "d", "_e", "F", "rack"]).into(), text(rng)],
    };
    let records = several(rng, 8, |rng| {
        let labels = several(rng, 3, label);
        let finished = rng.u8(..5) == 0;
        json!({"labels": labels, "finished": finished, "metrics": several(rng, 5, |rng| metric(rng, source, sent))})
    });
    let help = several(rng, 4, |rng| [metric(rng, source, sent)[1].take(), text(rng).into()]);
    json!({"records": records, "help": help, "warnings": several(rng, 2, text)})
}

/// The series of a snapshot's live or finished records, with each bound or rank as its bits.
fn from_json(snapshot: &Value, finished: bool) -> Vec<(Key, u64)> {
    let number = |value: &Value| {
        bits(value.as_f64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap()))
    };
    let sources = snapshot["sources"].as_array().unwrap().iter();
    let records = sources.flat_map(|source| source["records"].as_array().unwrap());
    let mut series = Vec::new();
    for record in records.filter(|record| record["finished"] == finished) {
        for (name, metric) in record["metrics"].as_object().unwrap() {
            let mut add = |suffix, point: Option<(&str, &Value)>, value| {
                let mut labels: BTreeMap<_, _> =
                    serde_json::from_value(record["labels"].clone()).unwrap();
                labels.extend(point.map(|(label, at)| (label.to_owned(), number(at).to_string())));
                series.push(((format!("{name}{suffix}"), labels), number(value)));
            };
            if !metric["value"].is_null() {
                add("", None, &metric["value"]);
                continue;
            }
            add("_sum", None, &metric["sum"]);
            add("_count", None, &metric["count"]);
            for quantile in metric["quantiles"].as_array().into_iter().flatten() {
                add("", Some(("quantile", &quantile["quantile"])), &quantile["value"]);
            }
            if let Some(buckets) = metric["buckets"].as_array() {
                buckets.iter().for_each(|bucket| {
                    add("_bucket", Some(("le", &bucket["le"])), &bucket["count"])
                });
                add("_bucket", Some(("le", &"+Inf".into())), &metric["count"]);
            }
        }
    }
    series
}

fn from_text(metrics: Exposition) -> Series {
    let kind = |name: &str| metrics.types.get(name).map(String::as_str);
    let served = metrics.series.iter().filter(|((name, _), _)| !is_the_hosts(name));
    let series = served.map(|((name, labels), value)| {
        let mut labels = labels.clone();
        let point = match (kind(name), name.strip_suffix("_bucket").and_then(kind)) {
            (Some("summary"), _) => labels.get_mut("quantile"),
            (_, Some("histogram")) => labels.get_mut("le"),
            _ => None,
        };
        point.into_iter().for_each(|at| *at = bits(at.parse().unwrap()).to_string());
        ((name.clone(), labels), bits(*value))
    });
    series.collect()
}

#[test]
fn any_report_is_valid_and_equal_in_both_formats() {
    let promtool = tool("promtool");
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let mut sent = HashSet::from([bits(1.0)]);
        let machine = Machine::with_puppet("");
        let mut config =
            "labels.rack = 'r7'\ndefaults = { interval = '1h', retain = '1h' }\n".to_owned();
        for source in 0..SOURCES {
            machine.write(
                format!("scripts/{source}"),
                script(&mut rng, source, &mut sent).to_string(),
            );
            config += &format!(
                "sources.s{source} = {{ plugin = 'puppet', allow.read = ['scripts/*'], config.follow = '$HERE/scripts/{source}' }}\n"
            );
        }
        machine.configure(&config);
        let daemon = machine.start();
        let snapshot = daemon.get("/v1/snapshot").json();
        let metrics = daemon.metrics();
        assert!(metrics.select("gaugebox_source_up", &[]).iter().all(|(_, up)| *up == 1.0));

        if let Some(promtool) = &promtool {
            promtool_remarks(promtool, &metrics.text);
        }

        let mut in_text = from_text(metrics);
        assert!(
            in_text.len() > 500 && in_text.values().all(|value| sent.contains(value)),
            "seed {seed}"
        );
        for (series, value) in from_json(&snapshot, false) {
            assert_eq!(in_text.remove(&series), Some(value), "seed {seed}: {series:?}");
        }
        // A finished record that gives way to another is in the JSON only.
        let finished = from_json(&snapshot, true);
        for left in in_text {
            assert!(finished.contains(&left), "seed {seed}: {left:?}");
        }
    }
}

//! Where a report strays from Prometheus's conventions. It is served all the same.

use super::{Family, Kind, Report};
use crate::model::text::untrusted;

/// Units that Prometheus advises against, each group with the unit to use instead.
const OTHER_UNITS: [(&[&str], &str); 3] = [
    (
        &[
            "ns",
            "us",
            "ms",
            "sec",
            "secs",
            "nanos",
            "micros",
            "millis",
            "nanoseconds",
            "microseconds",
            "milliseconds",
            "minutes",
            "hours",
            "days",
        ],
        "seconds",
    ),
    (
        &["bits", "kb", "mb", "gb", "kib", "mib", "gib", "kilobytes", "megabytes", "gigabytes"],
        "bytes",
    ),
    (&["pct", "percent", "percentage"], "ratio"),
];

impl Report {
    pub fn advice(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for family in &self.layout.families {
            let name = untrusted::name(&family.name);
            lines.extend(on_metric(family).map(|advice| format!("{name}: {advice}")));
        }
        lines
    }
}

fn on_metric(family: &Family) -> impl Iterator<Item = String> {
    let Family { name, kind, help, .. } = family;
    let is_typed = *kind != Kind::Untyped;
    let is_derived = Kind::Histogram.suffixes().iter().any(|suffix| name.ends_with(suffix));
    let rules = [
        (*kind == Kind::Counter && !name.ends_with("_total"), "end a counter's name in _total"),
        (
            *kind != Kind::Counter && is_typed && name.ends_with("_total"),
            "only a counter's name should end in _total",
        ),
        (
            *kind == Kind::Gauge && is_derived,
            "leave _count, _sum and _bucket to histograms and summaries",
        ),
        (name.contains(|c: char| c.is_ascii_uppercase()), "write it in snake_case"),
        (name.contains(':'), "leave colons to recording rules"),
        (!name.contains('_'), "start it with a prefix, such as the plugin's name"),
        (!is_typed, "give it a type, such as counter or gauge"),
        (help.is_none(), "give it help"),
    ];
    let unit = name.split('_').find_map(|word| {
        let (_, base) = OTHER_UNITS.iter().find(|(others, _)| others.contains(&word))?;
        Some(format!("use the base unit, _{base}, and not _{word}"))
    });
    rules.into_iter().filter(|(strays, _)| *strays).map(|(_, advice)| advice.into()).chain(unit)
}

//! Puts the targets' series into one report, where each name has one type and one help.

use std::collections::HashMap;

use exposition::{Family, Labels, Name, Value};
use gaugebox_sdk::Report;

const TARGET: &str = "target";

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Counter,
    Gauge,
    Untyped,
    Histogram,
    Summary,
}

impl Kind {
    fn of(family: &Family) -> Self {
        match family.series[0].1 {
            Value::Counter(_) => Self::Counter,
            Value::Gauge(_) => Self::Gauge,
            Value::Untyped(_) => Self::Untyped,
            Value::Histogram(_) => Self::Histogram,
            Value::Summary(_) => Self::Summary,
        }
    }

    /// A sample with no type, as all of `/federate` are, contradicts no counter or gauge.
    fn admits(self, other: Self) -> bool {
        self == other || (other == Self::Untyped && matches!(self, Self::Counter | Self::Gauge))
    }
}

/// What the first target that gives a name a type says of it.
struct Description<'a> {
    kind: Kind,
    target: &'a str,
    has_help: bool,
}

/// Takes each target's name and families, in the order of `urls`.
pub fn add_all(targets: Vec<(&str, Vec<Family>)>, report: &mut Report) {
    let mut descriptions = describe(&targets);
    for (target, families) in targets {
        let mut clashes = Vec::new();
        for family in families {
            let Some(known) = descriptions.get_mut(&family.name) else { continue };
            if !known.kind.admits(Kind::of(&family)) {
                clashes.push((family.name, known.target));
                continue;
            }
            if !known.has_help && !family.help.is_empty() {
                report.describe(&family.name, &family.help);
                known.has_help = true;
            }
            add_family(target, family, known.kind, report);
        }
        if let [(name, other), more @ ..] = &*clashes {
            let more = if more.is_empty() { "" } else { &format!(" and {} more", more.len()) };
            report.warn(format_args!(
                "{target}: left out `{name}`{more}, as {other} gives that name another type; \
                 have both give the same type, or rename one"
            ));
        }
    }
}

fn describe<'a>(targets: &[(&'a str, Vec<Family<'a>>)]) -> HashMap<Name<'a>, Description<'a>> {
    let mut descriptions = HashMap::new();
    for (target, families) in targets {
        for family in families {
            let new = || Description { kind: Kind::of(family), target, has_help: false };
            let known = descriptions.entry(family.name.clone()).or_insert_with(new);
            if known.kind == Kind::Untyped {
                *known = new();
            }
        }
    }
    descriptions
}

/// Each series is freed as it is copied, so that the report can use its memory.
fn add_family(target: &str, Family { name, series, .. }: Family, kind: Kind, report: &mut Report) {
    for (mut labels, value) in series {
        rename_target(&mut labels);
        let own = labels.iter().map(|(name, value)| (&**name, &**value));
        let labels: Vec<_> = own.chain([(TARGET, target)]).collect();
        let value = match (value, kind) {
            (Value::Untyped(value), Kind::Counter) => Value::Counter(value),
            (Value::Untyped(value), Kind::Gauge) => Value::Gauge(value),
            (value, _) => value,
        };
        relay::add(report, &name, &labels, &value);
    }
}

/// Puts `exported_` before a series' own `target` until that name is free, as Prometheus does.
fn rename_target(labels: &mut Labels) {
    let Some(index) = labels.iter().position(|(name, _)| name == TARGET) else { return };
    let mut free = TARGET.to_owned();
    while labels.iter().any(|(name, _)| *name == free) {
        free.insert_str(0, "exported_");
    }
    labels[index].0 = free.into();
}

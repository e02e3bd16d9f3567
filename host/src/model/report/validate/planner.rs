//! Works out the layout of raw records: what is served, under which labels, and what is dropped.

use std::cell::LazyCell;
use std::sync::Arc;

use foldhash::fast::RandomState;

use super::{Author, values};
use crate::model::report::help::HelpBook;
use crate::model::report::labels::is_identifier;
use crate::model::report::{
    Family, Kind, Labels, Layout, RawRecords, Report, Rules, Sample, Size, Warnings,
    deriving_metric,
};
use crate::model::text::untrusted;

type IndexMap<K, V> = indexmap::IndexMap<K, V, RandomState>;
/// Metrics by the label set that they share. Each is a name, and an index into the raw values.
type Records<'a> = IndexMap<Labels, Vec<(&'a str, usize)>>;
/// `None` marks a name that is filtered out or illegal, so that it is judged once.
type Families<'a> = IndexMap<&'a str, Option<Vec<Accepted>>>;

struct Accepted {
    record: usize,
    /// An index into the raw values.
    value: usize,
}

/// How to make a report of any raw records that have the same names and [`values::Shapes`].
pub struct Plan {
    layout: Arc<Layout>,
    /// For each sample, an index into the raw values.
    order: Vec<usize>,
    warnings: Warnings,
}

impl Plan {
    pub fn carry_out(&self, raw: &RawRecords, warnings: &mut Warnings) -> Report {
        warnings.add_all(&self.warnings);
        let values = self.order.iter().map(|&index| raw.values()[index].clone());
        Report { layout: self.layout.clone(), values: values.collect() }
    }
}

pub struct Planner<'a> {
    pub raw: &'a RawRecords,
    pub rules: &'a Rules,
    pub(super) author: &'a Author,
    pub help: &'a HelpBook,
    pub warnings: Warnings,
}

impl<'a> Planner<'a> {
    pub fn for_live(mut self) -> Plan {
        let records = self.group_by_labels();
        self.group_by_name(records)
    }

    /// Finished records are never reported again, so those that fit are kept even if the rest do
    /// not.
    pub fn for_finished(mut self) -> Plan {
        let mut records = self.group_by_labels();
        let mut size = Size::default();
        let cap = Size::allowed_by(self.rules.max_finished_series);
        let fitting = records.iter().take_while(|(labels, metrics)| {
            let served = metrics.iter().filter(|(name, _)| self.rules.keep_metric(name));
            let sizes =
                served.map(|&(name, value)| Size::of(name, labels, &self.raw.values()[value]));
            size.bytes += labels.as_text().len();
            size = sizes.fold(size, Size::plus);
            size.fits(cap)
        });
        let fitting = fitting.count();
        let lost = records.drain(fitting..).len();
        if lost > 0 {
            self.warnings
                .add(|| format!("dropped {lost} finished records; raise max-finished-series"));
        }
        self.group_by_name(records)
    }

    fn group_by_labels(&mut self) -> Records<'a> {
        let mut records = Records::default();
        let mut first_value = 0;
        self.raw.names().for_each_record(|labels, names| {
            let metrics = names.iter().copied().zip(first_value..);
            first_value += names.len();
            match self.rules.served_labels(labels) {
                Ok(Some(labels)) if !names.is_empty() => {
                    let of_labels = records.entry(labels);
                    of_labels.or_insert_with(|| Vec::with_capacity(names.len())).extend(metrics);
                }
                Ok(_) => {}
                Err(why) => {
                    for name in names.iter().filter(|name| self.rules.keep_metric(name)) {
                        self.warnings.add(|| format!("dropped `{}`: {why}", untrusted::name(name)));
                    }
                }
            }
        });
        records
    }

    fn group_by_name(mut self, records: Records<'a>) -> Plan {
        let mut served_records = Vec::with_capacity(records.len());
        let mut families = Families::default();
        for (labels, metrics) in records {
            let record = served_records.len();
            let mut is_used = false;
            // Looked up once: a record may have long labels and many metrics.
            let taken = LazyCell::new(|| ["le", "quantile"].map(|name| labels.get(name).is_some()));
            for (name, value) in metrics {
                let entry = families.entry(name);
                let Some(samples) = entry.or_insert_with(|| self.is_served(name).then(Vec::new))
                else {
                    continue;
                };
                let sample = Accepted { record, value };
                match self.check_sample(&sample, samples.last(), || *taken) {
                    Ok(()) => {
                        samples.push(sample);
                        is_used = true;
                    }
                    Err(why) => self.warnings.add(|| {
                        let [name, labels] = [name, labels.as_text()].map(untrusted::name);
                        format!("dropped `{name}{{{labels}}}`: {why}")
                    }),
                }
            }
            if is_used {
                served_records.push(labels);
            }
        }
        self.drop_derived_names(&mut families);
        self.lay_out(served_records, families)
    }

    fn lay_out(self, records: Vec<Labels>, families: Families) -> Plan {
        let served = || {
            let families =
                families.iter().filter_map(|(name, found)| Some((*name, found.as_ref()?)));
            families.filter(|(_, samples)| !samples.is_empty())
        };
        // A layout is kept, and may take no more room than what it serves.
        let mut order = Vec::with_capacity(served().map(|(_, samples)| samples.len()).sum());
        let mut layout = Layout { records, ..Layout::default() };
        layout.records.shrink_to_fit();
        layout.families.reserve_exact(served().count());
        layout.samples.reserve_exact(order.capacity());
        layout.size.bytes = layout.records.iter().map(|labels| labels.as_text().len()).sum();
        for (family, (name, samples)) in served().enumerate() {
            layout.families.push(Family {
                name: name.into(),
                kind: self.kind_of(&samples[0]),
                help: self.help.get(name),
                samples: order.len()..order.len() + samples.len(),
            });
            for &Accepted { record, value } in samples {
                let size = Size::of(name, &layout.records[record], &self.raw.values()[value]);
                layout.size = layout.size.plus(size);
                layout.samples.push(Sample { family, record });
                order.push(value);
            }
        }
        Plan { layout: Arc::new(layout), order, warnings: self.warnings }
    }

    fn kind_of(&self, sample: &Accepted) -> Kind {
        self.raw.values()[sample.value].kind()
    }

    fn is_served(&mut self, name: &str) -> bool {
        let Author::Plugin { declared } = self.author else { return true };
        if !self.rules.keep_metric(name) {
            return false;
        }
        let why = if !is_identifier(name, b':') {
            "the name is illegal; use letters, digits, _ and :, and no digit first"
        } else if name.starts_with("gaugebox_") {
            "the prefix gaugebox_ is the host's; choose another"
        } else if name.starts_with("__") {
            "Prometheus reserves names that start with __; choose another"
        } else if !declared.selects(name) {
            "the name is not among the `metrics` of the plugin's manifest; add it there"
        } else {
            return true;
        };
        self.warnings.add(|| format!("dropped `{}`: {why}", untrusted::name(name)));
        false
    }

    /// Records come one label set at a time, so a repeat can only be of the family's `last` sample.
    fn check_sample(
        &self,
        sample: &Accepted,
        last: Option<&Accepted>,
        has_le_and_quantile: impl Fn() -> [bool; 2],
    ) -> Result<(), &'static str> {
        let kind = self.kind_of(sample);
        if last.is_some_and(|last| last.record == sample.record) {
            Err("the series is repeated; report it once, or tell the two apart with a label")
        } else if last.is_some_and(|last| self.kind_of(last) != kind) {
            Err("the name has another type earlier in the report; give each type its own name")
        } else if kind == Kind::Histogram && has_le_and_quantile()[0] {
            Err("a histogram's buckets use the label `le`; rename yours")
        } else if kind == Kind::Summary && has_le_and_quantile()[1] {
            Err("a summary uses the label `quantile`; rename yours")
        } else {
            values::check(&self.raw.values()[sample.value])
        }
    }

    fn drop_derived_names(&mut self, families: &mut Families) {
        let values = self.raw.values();
        let kind_of =
            |name: &str| Some(values[families.get(name)?.as_ref()?.first()?.value].kind());
        let mut clashing = Vec::new();
        for (index, (&name, _)) in
            families.iter().enumerate().filter(|(_, (_, samples))| samples.is_some())
        {
            if let Some((base, kind)) = deriving_metric(name, kind_of) {
                self.warnings.add(|| {
                    let [name, base] = [name, base].map(untrusted::name);
                    let kind = kind.name();
                    format!(
                        "dropped `{name}`: the {kind} `{base}` derives that name; rename one of them"
                    )
                });
                clashing.push(index);
            }
        }
        for index in clashing {
            families[index] = None;
        }
    }
}

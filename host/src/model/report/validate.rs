//! Turns what a plugin returned into what may be served. A bad metric costs only itself.

use std::cell::LazyCell;

use foldhash::fast::RandomState;
use indexmap::map::Entry;

use super::help::HelpBook;
use super::idle_globs::IdleGlobs;
use super::labels::is_identifier;
use super::{
    Distribution, Family, Kind, Labels, RawReport, Report, Rules, Sample, Size, Value, Warnings,
};
use crate::model::text::globs::Globs;
use crate::model::text::untrusted;
use crate::model::{Failure, Reason};

type IndexMap<K, V> = indexmap::IndexMap<K, V, RandomState>;
/// Metrics by the label set that they share.
type Records = IndexMap<Labels, Vec<(String, Value)>>;

/// Validates one source's reports, and remembers its help.
#[derive(Default)]
pub struct Validator {
    help: HelpBook,
    idle_globs: IdleGlobs,
    /// The names that the plugin's manifest allows itself. Without globs, that is all.
    declared: Globs,
}

pub struct Validated {
    /// It is a failure if it is over `max-series`.
    pub live: Result<Report, Failure>,
    pub finished: Report,
    pub warnings: Vec<String>,
}

impl Validator {
    /// `expected` are the names that the plugin is known to have, with `*` for any ending.
    pub fn new(rules: &Rules, expected: impl Iterator<Item = String>, declared: Globs) -> Self {
        Self { help: HelpBook::default(), idle_globs: IdleGlobs::new(rules, expected), declared }
    }

    pub fn validate(&mut self, raw: RawReport, rules: &Rules) -> Validated {
        let mut warnings = Warnings::default();
        self.idle_globs.check(&raw, rules, &mut warnings);
        for warning in raw.warnings {
            warnings.add(|| warning);
        }
        for (name, help) in raw.help {
            if !self.help.remember(name, &help) {
                warnings.add(|| "some help was dropped: the plugin has sent too much".into());
            }
        }

        let mut live = Records::default();
        let mut finished = Records::default();
        live.reserve(raw.records.len());
        for mut record in raw.records {
            match rules.served_labels(&record.labels) {
                Ok(Some(labels)) => {
                    match if record.finished { &mut finished } else { &mut live }.entry(labels) {
                        Entry::Occupied(entry) => entry.into_mut().append(&mut record.metrics),
                        Entry::Vacant(entry) => drop(entry.insert(record.metrics)),
                    }
                }
                Ok(None) => {}
                Err(why) => {
                    for (name, _) in
                        record.metrics.iter().filter(|(name, _)| rules.keep_metric(name))
                    {
                        warnings.add(|| format!("dropped `{}`: {why}", untrusted::name(name)));
                    }
                }
            }
        }

        truncate_finished(&mut finished, rules, &mut warnings);
        let live = self.group_by_name(live, rules, &mut warnings);
        let finished = self.group_by_name(finished, rules, &mut warnings);
        Validated {
            live: within_cap(live, rules.max_series)
                .map_err(|why| Failure::new(Reason::Series, why)),
            finished,
            warnings: warnings.into_lines(),
        }
    }

    fn group_by_name(&self, records: Records, rules: &Rules, warnings: &mut Warnings) -> Report {
        let mut report = Report { records: Vec::with_capacity(records.len()), ..Report::default() };
        // `None` marks a name that is filtered out or illegal, so that it is judged once.
        let mut families = IndexMap::<String, Option<Vec<Sample>>>::default();
        for (labels, metrics) in records {
            let record = report.records.len();
            let mut is_used = false;
            // Looked up once: a record may have long labels and many metrics.
            let taken = LazyCell::new(|| ["le", "quantile"].map(|name| labels.get(name).is_some()));
            for (name, value) in metrics {
                let mut entry = match families.entry(name) {
                    Entry::Occupied(entry) => entry,
                    Entry::Vacant(entry) => {
                        let is_served = is_served(entry.key(), rules, &self.declared, warnings);
                        entry.insert_entry(is_served.then(Vec::new))
                    }
                };
                let Some(samples) = entry.get_mut() else { continue };
                match check_sample(samples, record, || *taken, &value) {
                    Ok(()) => {
                        samples.push(Sample { record, value });
                        is_used = true;
                    }
                    Err(why) => warnings.add(|| {
                        let name = untrusted::name(entry.key());
                        let labels = untrusted::name(labels.as_text());
                        format!("dropped `{name}{{{labels}}}`: {why}")
                    }),
                }
            }
            if is_used {
                report.records.push(labels);
            }
        }

        drop_derived_names(&mut families, warnings);
        // A finished report is kept, and may take no more room than what it serves.
        report.records.shrink_to_fit();
        report.families.reserve_exact(
            families.values().flatten().filter(|samples| !samples.is_empty()).count(),
        );
        report.size.bytes = report.records.iter().map(|labels| labels.as_text().len()).sum();
        for (name, samples) in families {
            let samples = samples.unwrap_or_default();
            let Some(kind) = samples.first().map(|sample| sample.value.kind()) else { continue };
            let sizes = samples
                .iter()
                .map(|sample| Size::of(&name, &report.records[sample.record], &sample.value));
            report.size = sizes.fold(report.size, Size::plus);
            report.families.push(Family { help: self.help.get(&name), name, kind, samples });
        }
        report
    }
}

fn is_served(name: &str, rules: &Rules, declared: &Globs, warnings: &mut Warnings) -> bool {
    if !rules.keep_metric(name) {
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
    warnings.add(|| format!("dropped `{}`: {why}", untrusted::name(name)));
    false
}

fn check_sample(
    earlier: &[Sample],
    record: usize,
    has_le_and_quantile: impl Fn() -> [bool; 2],
    value: &Value,
) -> Result<(), &'static str> {
    // Records come one label set at a time, so a repeat can only be of the last sample.
    if let Some(last) = earlier.last() {
        if last.record == record {
            return Err(
                "the series is repeated; report it once, or tell the two apart with a label",
            );
        }
        if last.value.kind() != value.kind() {
            return Err(
                "the name has another type earlier in the report; give each type its own name",
            );
        }
    }
    match value {
        Value::Counter(total) if *total < 0.0 => Err("a counter cannot be negative; use a gauge"),
        Value::Counter(_) | Value::Gauge(_) | Value::Untyped(_) => Ok(()),
        Value::Histogram(distribution) | Value::Summary(distribution)
            if !(0.0..f64::INFINITY).contains(&distribution.count) =>
        {
            Err("its count must be a finite number, 0 or more")
        }
        Value::Histogram(_) if has_le_and_quantile()[0] => {
            Err("a histogram's buckets use the label `le`; rename yours")
        }
        Value::Summary(_) if has_le_and_quantile()[1] => {
            Err("a summary uses the label `quantile`; rename yours")
        }
        Value::Histogram(histogram) => check_buckets(histogram),
        Value::Summary(summary) => check_quantiles(summary),
    }
}

fn check_buckets(histogram: &Distribution) -> Result<(), &'static str> {
    let bounds = histogram.points.iter().map(|point| point.0);
    let counts = histogram.points.iter().map(|point| point.1);
    if !bounds.clone().all(f64::is_finite) {
        Err("bucket bounds must be finite; the host adds the infinite bucket")
    } else if !bounds.is_sorted_by(|a, b| a < b) {
        Err("its buckets are out of order; give them with rising bounds")
    } else if ![0.0].into_iter().chain(counts).chain([histogram.count]).is_sorted() {
        Err("bucket counts must be cumulative, rising from 0 to at most the histogram's count")
    } else {
        Ok(())
    }
}

fn check_quantiles(summary: &Distribution) -> Result<(), &'static str> {
    let mut ranks: Vec<f64> = summary.points.iter().map(|&(rank, _)| rank).collect();
    ranks.sort_by(f64::total_cmp);
    if ranks.iter().all(|rank| (0.0..=1.0).contains(rank)) && ranks.is_sorted_by(|a, b| a < b) {
        Ok(())
    } else {
        Err("quantile ranks must be from 0 to 1, each given once")
    }
}

fn drop_derived_names(
    families: &mut IndexMap<String, Option<Vec<Sample>>>,
    warnings: &mut Warnings,
) {
    let kind_of =
        |name: &str| -> Option<Kind> { Some(families.get(name)?.as_ref()?.first()?.value.kind()) };
    let mut clashing = Vec::new();
    for (index, (name, _)) in
        families.iter().enumerate().filter(|(_, (_, samples))| samples.is_some())
    {
        if let Some((base, kind)) = super::deriving_metric(name, kind_of) {
            warnings.add(|| {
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

fn within_cap(report: Report, max_series: usize) -> Result<Report, String> {
    let size = report.size;
    let cap = Size::allowed_by(max_series);
    if size.series > cap.series {
        Err(format!(
            "the report has {} series, and max-series is {max_series}; \
             raise it, or filter with `exclude`",
            size.series
        ))
    } else if size.bytes > cap.bytes {
        Err(format!(
            "the report's names and labels come to {} bytes as served, and max-series allows {}; \
             shorten them, or raise max-series",
            size.bytes, cap.bytes
        ))
    } else {
        Ok(report)
    }
}

/// Finished records are never reported again, so those that fit are kept even if the rest do not.
fn truncate_finished(records: &mut Records, rules: &Rules, warnings: &mut Warnings) {
    let mut size = Size::default();
    let cap = Size::allowed_by(rules.max_finished_series);
    let fitting = records.iter().take_while(|(labels, metrics)| {
        let served = metrics.iter().filter(|(name, _)| rules.keep_metric(name));
        size.bytes += labels.as_text().len();
        size = served.map(|(name, value)| Size::of(name, labels, value)).fold(size, Size::plus);
        size.fits(cap)
    });
    let fitting = fitting.count();
    if fitting < records.len() {
        let lost = records.len() - fitting;
        warnings.add(|| format!("dropped {lost} finished records; raise max-finished-series"));
        records.truncate(fitting);
    }
}

#[cfg(test)]
mod tests;

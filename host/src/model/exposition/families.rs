//! Gathers lines into families, and buckets and quantiles into distributions.

use std::borrow::Cow;
use std::collections::HashMap;

use super::line::{Kind, Line, Sample, number};
use super::{Distribution, Family, Labels, Value, excerpt};

#[derive(Default)]
pub struct Families<'a> {
    drafts: Vec<Draft<'a>>,
    by_name: HashMap<&'a str, usize>,
}

struct Draft<'a> {
    family: Family<'a>,
    /// It is settled by the family's TYPE line, or else by its first sample.
    kind: Option<Kind>,
    /// Each histogram or summary has its index among the family's series.
    distributions: HashMap<Labels<'a>, (usize, Pieces)>,
}

#[derive(Default)]
struct Pieces {
    count: Option<f64>,
    sum: Option<f64>,
    /// The count of the `+Inf` bucket.
    all: Option<f64>,
    points: Vec<(f64, f64)>,
}

impl<'a> Families<'a> {
    pub fn add(&mut self, line: Line<'a>) -> Result<(), String> {
        match line {
            Line::Nothing => {}
            // A script's loop may print HELP and TYPE before each sample.
            Line::Help(name, help) => {
                let family = &mut self.draft(name).family;
                if family.help.is_empty() {
                    family.help = help;
                }
            }
            Line::Type(name, kind) => {
                if *self.draft(name).kind.get_or_insert(kind) != kind {
                    return Err(format!(
                        "{} has another type by now; give one TYPE line, before its samples",
                        excerpt(name)
                    ));
                }
            }
            Line::Sample(sample) => self.draft(self.family_of(sample.name)).add(sample)?,
        }
        Ok(())
    }

    pub fn finish(self) -> Vec<Family<'a>> {
        self.drafts
            .into_iter()
            .map(Draft::finish)
            .filter(|family| !family.series.is_empty())
            .collect()
    }

    fn draft(&mut self, name: &'a str) -> &mut Draft<'a> {
        let index = *self.by_name.entry(name).or_insert_with(|| {
            let family = Family { name, help: Cow::default(), series: Vec::new() };
            self.drafts.push(Draft { family, kind: None, distributions: HashMap::new() });
            self.drafts.len() - 1
        });
        &mut self.drafts[index]
    }

    /// `x_count` belongs to the histogram or summary `x`, unless it has a type of its own.
    fn family_of(&self, name: &'a str) -> &'a str {
        let kind_of = |name| self.drafts[*self.by_name.get(name)?].kind;
        let Some((base, suffix)) = name.rsplit_once('_') else { return name };
        match (kind_of(name), kind_of(base), suffix) {
            (None, Some(Kind::Histogram), "bucket" | "sum" | "count")
            | (None, Some(Kind::Summary), "sum" | "count") => base,
            _ => name,
        }
    }
}

impl<'a> Draft<'a> {
    fn add(&mut self, sample: Sample<'a>) -> Result<(), String> {
        let value = match self.kind.get_or_insert(Kind::Untyped) {
            Kind::Counter => Value::Counter(sample.value),
            Kind::Gauge => Value::Gauge(sample.value),
            Kind::Untyped => Value::Untyped(sample.value),
            Kind::Histogram => return self.add_piece(sample, "_bucket", "le"),
            Kind::Summary => return self.add_piece(sample, "", "quantile"),
        };
        self.family.series.push((sample.labels, value));
        Ok(())
    }

    /// A point is a bucket or a quantile: a sample with this suffix, placed by this label.
    fn add_piece(&mut self, sample: Sample<'a>, suffix: &str, label: &str) -> Result<(), String> {
        let Sample { name, mut labels, value } = sample;
        let place = labels.iter().position(|&(name, _)| name == label);
        let place = place.map(|index| number(&labels.remove(index).1)).transpose()?;
        let next = self.distributions.len();
        let (_, pieces) = self.distributions.entry(labels).or_insert((next, Pieces::default()));
        let total = match (&name[self.family.name.len()..], place) {
            ("_sum", None) => &mut pieces.sum,
            ("_count", None) => &mut pieces.count,
            ("_bucket", Some(f64::INFINITY)) => &mut pieces.all,
            (found, Some(place)) if found == suffix => {
                pieces.points.push((place, value));
                return Ok(());
            }
            _ => {
                return Err(format!(
                    "{} does not fit its type; write NAME{suffix}{{{label}=\"…\"}}, and NAME_sum \
                     and NAME_count without that label",
                    excerpt(name)
                ));
            }
        };
        let fault = match (total.replace(value), pieces.count.zip(pieces.all)) {
            (Some(_), _) => "is repeated with the same labels; give it once",
            (_, Some((count, all))) if count != all && !count.is_nan() => {
                "makes the count differ from the +Inf bucket; give both the same value"
            }
            _ => return Ok(()),
        };
        Err(format!("{} {fault}", excerpt(name)))
    }

    fn finish(mut self) -> Family<'a> {
        let mut in_order = Vec::new();
        in_order.resize_with(self.distributions.len(), || None);
        for (labels, (index, pieces)) in self.distributions {
            in_order[index] = Some((labels, pieces.finish(self.kind == Some(Kind::Histogram))));
        }
        self.family.series.extend(in_order.into_iter().flatten());
        self.family
    }
}

impl Pieces {
    fn finish(self, is_histogram: bool) -> Value {
        let Self { count, sum, all, mut points } = self;
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let sum = sum.unwrap_or(0.0);
        if !is_histogram {
            return Value::Summary(Distribution { count: count.unwrap_or(0.0), sum, points });
        }
        let count = count.or(all).or(points.last().map(|&(_, count)| count)).unwrap_or(0.0);
        Value::Histogram(Distribution { count, sum, points })
    }
}

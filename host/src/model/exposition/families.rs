//! Gathers lines into families, and buckets and quantiles into distributions.
//!
//! Nothing says which of the two formats a text is in. They differ in what a TYPE line names:
//! OpenMetrics declares the counter `x_total` as `x`. So a sample with no type of its own takes
//! after the family that its name extends.

use std::borrow::Cow;
use std::collections::HashMap;

use super::line::{Kind, Line, Sample, number};
use super::{Distribution, Error, Family, Labels, Name, Value, excerpt};

#[derive(Default)]
pub struct Families<'a> {
    drafts: Vec<Draft<'a>>,
    by_name: HashMap<Name<'a>, usize>,
    /// The last help for a draft that had one already, with that draft's index.
    second_help: Option<(usize, Cow<'a, str>)>,
    namesake: Option<Namesake>,
}

/// A counter that is declared under a name that has another type. Go's client does so in
/// OpenMetrics for a gauge `x` and a counter `x_total`. It is an error unless `x_total` comes next.
struct Namesake {
    draft: usize,
    error: Error,
}

struct Draft<'a> {
    family: Family<'a>,
    /// It is settled by the family's TYPE line, or else by its first sample.
    kind: Option<Kind>,
    /// Whether it has declared a counter `NAME_total`.
    has_total: bool,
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
    pub fn add(&mut self, parsed: Line<'a>, line: usize) -> Result<(), Error> {
        match parsed {
            Line::Nothing => {}
            // A script's loop may print HELP and TYPE before each sample.
            Line::Help(name, help) => {
                let index = self.index(&name);
                match &mut self.drafts[index].family.help {
                    first if first.is_empty() => *first = help,
                    _ => self.second_help = Some((index, help)),
                }
            }
            Line::Type(name, kind) => self.declare(&name, kind, line)?,
            Line::Sample(sample) => {
                if let Some(namesake) = self.namesake.take() {
                    self.settle(namesake, &sample.name)?;
                }
                self.second_help = None;
                if let Some(index) = self.family_of(&sample.name) {
                    self.drafts[index].add(sample).map_err(|why| Error { line, why })?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<Family<'a>>, Error> {
        if let Some(namesake) = self.namesake {
            return Err(namesake.error);
        }
        let families = self.drafts.into_iter().map(Draft::finish);
        Ok(families.filter(|family| !family.series.is_empty()).collect())
    }

    /// Starts a draft if the name has none.
    fn index(&mut self, name: &Name<'a>) -> usize {
        *self.by_name.entry(name.clone()).or_insert_with(|| {
            let family = Family { name: name.clone(), help: Cow::default(), series: Vec::new() };
            let distributions = HashMap::new();
            self.drafts.push(Draft { family, kind: None, has_total: false, distributions });
            self.drafts.len() - 1
        })
    }

    fn declare(&mut self, name: &Name<'a>, kind: Kind, line: usize) -> Result<(), Error> {
        let draft = self.index(name);
        if *self.drafts[draft].kind.get_or_insert(kind) == kind {
            return Ok(());
        }
        let why = format!(
            "{} has another type by now; give one TYPE line, before its samples",
            excerpt(name)
        );
        let error = Error { line, why };
        match self.namesake.take() {
            Some(earlier) => return Err(earlier.error),
            None if kind == Kind::Counter => self.namesake = Some(Namesake { draft, error }),
            None => return Err(error),
        }
        Ok(())
    }

    fn settle(
        &mut self,
        Namesake { draft, error }: Namesake,
        next: &Name<'a>,
    ) -> Result<(), Error> {
        if next.strip_suffix("_total") != Some(&self.drafts[draft].family.name) {
            return Err(error);
        }
        let help = self.second_help.take().filter(|&(index, _)| index == draft);
        self.drafts[draft].has_total = true;
        self.derive(next, Kind::Counter, help.map(|(_, help)| help).unwrap_or_default());
        Ok(())
    }

    /// The index of the draft that a sample goes to, or `None` for a time of creation.
    fn family_of(&mut self, name: &Name<'a>) -> Option<usize> {
        let own = self.by_name.get(name).copied();
        if own.is_some_and(|index| self.drafts[index].kind.is_some()) {
            return own;
        }
        let extended = name.rsplit_once('_');
        let extended = extended.and_then(|(base, suffix)| Some((*self.by_name.get(base)?, suffix)));
        let Some((index, suffix)) = extended else { return Some(self.index(name)) };

        let base = &mut self.drafts[index];
        // A counter with samples under its own name is in Prometheus's format, and stands alone.
        let base_kind = base.kind.filter(|_| base.family.series.is_empty());
        let has_created = base.has_total
            || matches!(base_kind, Some(Kind::Counter | Kind::Histogram | Kind::Summary));
        let kind = match (base_kind, suffix) {
            (_, "created") if has_created && own.is_none() => return None,
            (Some(Kind::Histogram), "bucket" | "sum" | "count")
            | (Some(Kind::Summary), "sum" | "count") => return Some(index),
            (Some(Kind::Counter), "total") => {
                base.has_total = true;
                Kind::Counter
            }
            // A report's histograms only ever rise, so a gauge histogram is served as its parts.
            (Some(Kind::GaugeHistogram), "bucket" | "gsum" | "gcount")
            | (Some(Kind::Info), "info") => Kind::Gauge,
            _ => return Some(self.index(name)),
        };
        let help = base.family.help.clone();
        Some(self.derive(name, kind, help))
    }

    /// Gives a family the type and the help that it does not have already.
    fn derive(&mut self, name: &Name<'a>, kind: Kind, help: Cow<'a, str>) -> usize {
        let index = self.index(name);
        let draft = &mut self.drafts[index];
        draft.kind.get_or_insert(kind);
        if draft.family.help.is_empty() {
            draft.family.help = help;
        }
        index
    }
}

impl<'a> Draft<'a> {
    fn add(&mut self, sample: Sample<'a>) -> Result<(), String> {
        let value = match self.kind.get_or_insert(Kind::Untyped) {
            Kind::Counter => Value::Counter(sample.value),
            Kind::Gauge | Kind::Info | Kind::GaugeHistogram => Value::Gauge(sample.value),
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
        let place = labels.iter().position(|(name, _)| name == label);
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
                    excerpt(&name)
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
        Err(format!("{} {fault}", excerpt(&name)))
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

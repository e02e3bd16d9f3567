//! Gathers lines into families.
//!
//! Nothing says which of the two formats a text is in. They differ in what a TYPE line names:
//! OpenMetrics declares the counter `x_total` as `x`. So a sample with no type of its own takes
//! after the family that its name extends.

use std::borrow::Cow;
use std::collections::HashMap;

use super::distributions::{Distributions, Shape};
use super::line::{Kind, Line, Sample};
use super::{Error, Family, Name, Value, excerpt};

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
    distributions: Distributions<'a>,
}

impl<'a> Families<'a> {
    /// After an error it is as if the line that the error names had not been there.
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
                let namesake = self.namesake.take();
                let settled = namesake.map_or(Ok(()), |known| self.settle(known, &sample.name));
                self.second_help = None;
                let draft = self.family_of(&sample.name);
                let added = draft.map_or(Ok(()), |index| self.drafts[index].add(sample));
                settled.and(added.map_err(|why| Error { line, why }))?;
            }
        }
        Ok(())
    }

    /// Fails if a line still waits for one that would have explained it.
    pub fn check_end(&mut self) -> Result<(), Error> {
        self.namesake.take().map_or(Ok(()), |namesake| Err(namesake.error))
    }

    /// A distribution gets 0 for a sum or a count that it lacks.
    pub fn finish(self) -> Vec<Family<'a>> {
        let families = self.drafts.into_iter().map(Draft::finish);
        families.filter(|family| !family.series.is_empty()).collect()
    }

    /// Makes up no value: where a distribution lacks one, its family is given as untyped samples.
    pub fn finish_exactly(mut self) -> Vec<Family<'a>> {
        let mut loose = Vec::new();
        for draft in self.drafts.iter_mut().filter(|draft| !draft.distributions.are_whole()) {
            let distributions = std::mem::take(&mut draft.distributions);
            loose.extend(distributions.into_samples(&draft.family, draft.shape()));
        }
        let mut families = self.finish();
        families.append(&mut loose);
        families
    }

    /// Starts a draft if the name has none.
    fn index(&mut self, name: &Name<'a>) -> usize {
        *self.by_name.entry(name.clone()).or_insert_with(|| {
            let family = Family { name: name.clone(), help: Cow::default(), series: Vec::new() };
            let distributions = Distributions::default();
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
        let name = &self.family.name;
        let value = match self.kind.get_or_insert(Kind::Untyped) {
            Kind::Counter => Value::Counter(sample.value),
            Kind::Gauge | Kind::Info | Kind::GaugeHistogram => Value::Gauge(sample.value),
            Kind::Untyped => Value::Untyped(sample.value),
            Kind::Histogram => return self.distributions.add(name, Shape::Histogram, sample),
            Kind::Summary => return self.distributions.add(name, Shape::Summary, sample),
        };
        self.family.series.push((sample.labels, value));
        Ok(())
    }

    fn shape(&self) -> Shape {
        if self.kind == Some(Kind::Histogram) { Shape::Histogram } else { Shape::Summary }
    }

    fn finish(mut self) -> Family<'a> {
        let shape = self.shape();
        self.family.series.extend(self.distributions.into_series(shape));
        self.family
    }
}

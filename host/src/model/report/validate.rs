//! Turns what a plugin returned into what may be served. A bad metric costs only itself.

mod planner;
mod values;

use std::sync::Arc;

use planner::{Plan, Planner};
use values::Shapes;

use super::help::HelpBook;
use super::idle_globs::IdleGlobs;
use super::{Names, RawRecords, RawReport, Report, Rules, Size, Warnings};
use crate::model::text::globs::Globs;
use crate::model::{Failure, Reason};

/// Validates one source's reports. It remembers their help, and the last one's layout.
pub struct Validator {
    rules: Rules,
    author: Author,
    help: HelpBook,
    idle_globs: IdleGlobs,
    last: Option<Precedent>,
}

enum Author {
    /// `declared` are the names that its manifest allows itself. Without globs, that is all.
    Plugin { declared: Globs },
    /// It alone may use the prefix `gaugebox_`.
    Host,
}

/// A plan for live records, and all that it was made from.
struct Precedent {
    names: Arc<Names>,
    shapes: Shapes,
    help_revision: u64,
    plan: Plan,
}

pub struct Validated {
    /// It is a failure if it is over `max-series`.
    pub live: Result<Report, Failure>,
    pub finished: Report,
    pub warnings: Vec<String>,
}

impl Validator {
    /// `expected` are the names that the plugin is known to have, with `*` for any ending.
    pub fn new(rules: Rules, expected: impl Iterator<Item = String>, declared: Globs) -> Self {
        Self {
            idle_globs: IdleGlobs::new(&rules, expected),
            rules,
            author: Author::Plugin { declared },
            help: HelpBook::default(),
            last: None,
        }
    }

    /// For a plugin of which nothing is known.
    pub fn with_rules(rules: Rules) -> Self {
        Self::new(rules, std::iter::empty(), Globs::default())
    }

    /// For the host's own metrics, given each one's name and help.
    pub fn for_host<'a>(help: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let mut validator = Self { author: Author::Host, ..Self::with_rules(Rules::none()) };
        for (name, help) in help {
            validator.help.remember(name.into(), help);
        }
        validator
    }

    pub fn validate(&mut self, raw: RawReport) -> Validated {
        let mut warnings = Warnings::default();
        self.idle_globs.check(&raw, &self.rules, &mut warnings);
        for warning in raw.warnings {
            warnings.add(|| warning);
        }
        for (name, help) in raw.help {
            if !self.help.remember(name, &help) {
                warnings.add(|| "some help was dropped: the plugin has sent too much".into());
            }
        }
        let live = self.validate_live(&raw.live, &mut warnings);
        let finished = self.planner(&raw.finished).for_finished();
        let finished = finished.carry_out(&raw.finished, &mut warnings);
        Validated { live, finished, warnings: warnings.into_lines() }
    }

    fn validate_live(
        &mut self,
        raw: &RawRecords,
        warnings: &mut Warnings,
    ) -> Result<Report, Failure> {
        let shapes = Shapes::of(raw.values());
        let help_revision = self.help.revision;
        let last = self.last.take().filter(|last| {
            last.help_revision == help_revision
                && last.shapes == shapes
                && last.names == *raw.names()
        });
        let plan = last.map_or_else(|| self.planner(raw).for_live(), |last| last.plan);
        let report = plan.carry_out(raw, warnings);
        check_size(report.layout.size, self.rules.max_series)
            .map_err(|why| Failure::new(Reason::Series, why))?;
        // What is dropped counts against no limit, and the host must not be made to hold it.
        if raw.names().bytes() + shapes.bytes() <= Size::allowed_by(self.rules.max_series).bytes {
            self.last = Some(Precedent { names: raw.names().clone(), shapes, help_revision, plan });
        }
        Ok(report)
    }

    fn planner<'a>(&'a self, raw: &'a RawRecords) -> Planner<'a> {
        let Self { rules, author, help, .. } = self;
        Planner { raw, rules, author, help, warnings: Warnings::default() }
    }
}

fn check_size(size: Size, max_series: usize) -> Result<(), String> {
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
        Ok(())
    }
}

#[cfg(test)]
mod tests;

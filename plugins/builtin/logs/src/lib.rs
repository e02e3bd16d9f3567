//! Turns the lines of logs into counters, gauges and histograms.
//!
//! Each call takes a `survey` of the files that the globs name. `owners` gives each file to one
//! `reader`, the readers take `turns`, and the `tally` counts their lines into `totals`.

mod config;
mod expression;
mod file;
mod glob;
mod metric;
mod names;
mod owners;
mod reader;
mod saved;
mod survey;
mod tally;
#[cfg(test)]
mod tests;
mod totals;
mod turns;

use std::collections::BTreeMap;
use std::mem;

use config::{Begin, Config};
use gaugebox_sdk::state::State;
use gaugebox_sdk::{Call, Plugin, Report, Result, host};
use glob::Glob;
use metric::Metric;
use saved::Saved;
use survey::Survey;
use tally::Tally;
use turns::{Progress, Turns};

/// The parts of a call's time after which it looks at no more files, and counts no more lines. The
/// host ends a backlog's batches at a half already.
const SURVEY_SHARE: f64 = 0.3;
const READING_SHARE: f64 = 0.6;

struct Logs {
    globs: Vec<Glob>,
    metrics: Vec<Metric>,
    from: Begin,
    max_label_sets: usize,
    saved: Saved,
    /// The last call's, which spares the next a look at files that have not changed.
    survey: Survey,
}

impl Plugin for Logs {
    type Config = Config;

    fn new(Config { paths, metrics, from, max_label_sets }: Config) -> Result<Self> {
        if paths.is_empty() {
            return Err("config.paths: name a log, such as \"/var/log/nginx/access.log\"".into());
        }
        if max_label_sets == 0 {
            return Err("config.max-label-sets: it must be 1 or more".into());
        }
        let to_glob = |(index, path): (usize, &String)| {
            Glob::new(path).map_err(|why| format!("config.paths[{index}]: {why}"))
        };
        let globs: Vec<_> = paths.iter().enumerate().map(to_glob).collect::<Result<_, _>>()?;
        let metrics = metric::compile(metrics)?;
        let mut saved = Saved::load();
        saved.adapt(&globs, &metrics);
        Ok(Self { globs, metrics, from, max_label_sets, saved, survey: Survey::default() })
    }

    fn collect(&mut self, call: &Call, report: &mut Report) -> Result<()> {
        let Self { globs, metrics, saved, survey, .. } = self;
        let Saved { readers, totals, histories, unseen } = saved;
        let started = host::monotonic_seconds();
        let after = |share: f64| started + share * call.timeout.as_secs_f64();
        let now = host::unix_seconds();

        let followed = readers.iter().map(|reader| reader.path.clone());
        *survey = Survey::take(globs, followed, mem::take(survey), after(SURVEY_SHARE));
        survey.warnings(globs).into_iter().for_each(|warning| report.warn(warning));
        let begin_in =
            |path: &str| if unseen.covers(globs, path) { self.from } else { Begin::Start };
        let places = owners::assign(readers, survey, now, begin_in);
        unseen.narrow(survey);

        let tally = Tally::new(metrics, histories, totals.iter(), self.max_label_sets);
        let turns = Turns { survey, tally, totals, deadline: after(READING_SHARE), now };
        let progress = turns.read(readers, &places, report);

        self.report_totals(&progress, now, report);
        self.saved.forget_what_is_gone(now);
        self.saved.save()
    }
}

impl Logs {
    fn report_totals(
        &mut self,
        progress: &BTreeMap<String, Progress>,
        now: f64,
        report: &mut Report,
    ) {
        for (path, totals) in &mut self.saved.totals {
            let progress = progress.get(path);
            let had_ended = totals.ended_at.is_some();
            totals.ended_at = totals.ended_at.or(Some(now)).filter(|_| progress.is_none());
            let unread_bytes = match progress {
                Some(&Progress::Read { unread_bytes }) => Some(unread_bytes),
                // Totals that stand still would pass for a quiet log.
                Some(Progress::Failed) => continue,
                None if had_ended => continue,
                Some(Progress::Waiting) | None => None,
            };
            totals.report(path, unread_bytes, &self.metrics, report);
        }
    }
}

gaugebox_sdk::export!(Logs);

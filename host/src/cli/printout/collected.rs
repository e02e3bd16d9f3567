//! What `gaugebox once` prints of a source.

use bytesize::ByteSize;

use super::{Printout, seconds};
use crate::export::formats::sources::SourceStatus;
use crate::export::formats::text::write_sample;
use crate::snapshot::{MergedSource, Snapshot};

const MOST_ADVICE: usize = 20;

impl Printout {
    /// A source with every series that it serves.
    pub fn collected(&mut self, snapshot: &Snapshot, source: &MergedSource) {
        let status = SourceStatus::new(source);
        let mut summary = status.status.to_string();
        if let Some(took) = status.cost.duration_seconds.map(seconds) {
            summary += &match status.error {
                Some(_) => format!(" after {took}"),
                None => format!(", {} series in {took}", source.series),
            };
        }
        if status.cost.memory_bytes > 0 {
            summary += &format!(", with {} of memory", ByteSize(status.cost.memory_bytes));
        }
        self.heading(&status, &summary);
        self.problems(&status);
        self.backtrace(&status);
        self.log(&status);
        // A built-in's names are those of the agents that it stands in for.
        if let (Some(live), false) = (&source.state.live, status.plugin.builtin) {
            self.advice(&live.report.advice());
        }

        let mut rows = Vec::new();
        for view in source.views.iter().map(|&index| &snapshot.views[index]) {
            let mut samples = Vec::from_iter(0..view.layout().samples.len());
            samples.sort_by_key(|&sample| &view.layout().family_of(sample).name);
            let mut text = Vec::new();
            for sample in samples.into_iter().filter(|&sample| view.lists(sample)) {
                write_sample(&mut text, &view.part.report, sample);
            }
            let note = if view.finished { " (finished)" } else { "" };
            for (series, value) in
                String::from_utf8_lossy(&text).split('\n').filter_map(|line| line.rsplit_once(' '))
            {
                rows.push([format!("  {series}"), format!("{value}{note}")]);
            }
        }
        self.columns(&rows);
    }

    fn advice(&mut self, advice: &[String]) {
        advice.iter().take(MOST_ADVICE).for_each(|line| self.field("advice", line));
        if advice.len() > MOST_ADVICE {
            self.field("advice", &format!("and {} more", advice.len() - MOST_ADVICE));
        }
    }
}

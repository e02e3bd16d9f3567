//! Counts lines into totals, within the limits on labels, and says what went wrong with them.

use gaugebox_sdk::{Report, host};
use serde::{Deserialize, Serialize};

use crate::config::Kind;
use crate::expression::MAX_REACH;
use crate::metric::{Definition, Metric};
use crate::totals::{Series, Totals, Value};

const MAX_LABEL_BYTES: usize = 200;
/// Each label has this value in the series that takes what is over the cap.
const OVERFLOW: &str = "(other)\n";
/// The series that the metrics share equally. With the files' own, they fit the default
/// `max-series`.
const ROOM: usize = 60_000;
/// Long labels count as further series, so that the totals fit the default `max-state-size` too.
const LABEL_BYTES_IN_A_SERIES: usize = 128;
/// A warning that lasted for one call would hardly be seen.
const WARNING_SECONDS: f64 = 600.0;

/// How a metric has fared since it was defined.
#[derive(Deserialize, Serialize)]
pub struct History {
    pub definition: Definition,
    best: Outcome,
    /// When a label was last cut, and a label set last over the cap, in seconds since 1970.
    cut_at: Option<f64>,
    overflowed_at: Option<f64>,
    /// When a `value` was last there, and could not be counted.
    #[serde(default)]
    bad_value_at: Option<f64>,
}

#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Outcome {
    NoLine,
    NoMatch,
    NoNumber,
    Counted,
}

impl History {
    pub fn new(definition: Definition) -> Self {
        Self {
            definition,
            best: Outcome::NoLine,
            cut_at: None,
            overflowed_at: None,
            bad_value_at: None,
        }
    }
}

/// It lasts for one call.
pub struct Tally<'a> {
    counters: Vec<Counter<'a>>,
}

/// One metric's part of the tally.
struct Counter<'a> {
    metric: &'a mut Metric,
    history: &'a mut History,
    max_label_sets: usize,
    room_left: usize,
    now: f64,
    /// A log with a line that was too long to be searched whole, and was not counted.
    long_line_in: Option<String>,
    /// The last line's key in [`Series`]. It is kept to spare each line an allocation.
    key: String,
}

impl<'a> Tally<'a> {
    pub fn new<'t>(
        metrics: &'a mut [Metric],
        histories: &'a mut [History],
        totals: impl Iterator<Item = (&'t String, &'t Totals)>,
        max_label_sets: usize,
    ) -> Self {
        let room_left = ROOM / metrics.len();
        let now = host::unix_seconds();
        let start = |(metric, history)| Counter {
            metric,
            history,
            max_label_sets,
            room_left,
            now,
            long_line_in: None,
            key: String::new(),
        };
        let mut counters: Vec<_> = metrics.iter_mut().zip(histories).map(start).collect();
        for (path, totals) in totals {
            for (counter, series) in counters.iter_mut().zip(&totals.series) {
                let used = series.keys().map(|key| room_for(counter.metric, path, key)).sum();
                counter.room_left = counter.room_left.saturating_sub(used);
            }
        }
        Self { counters }
    }

    /// An `is_outdated` line is older than those of another file with the same `path` label, so it
    /// sets no gauge.
    pub fn count(&mut self, line: &[u8], path: &str, is_outdated: bool, totals: &mut Totals) {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        // A little more is kept, so that `$` and `\b` do not take the cut for the line's end.
        let kept = &line[..line.len().min(MAX_REACH + char::MAX_LEN_UTF8)];
        let text = str::from_utf8(kept).map_or_else(|_| String::from_utf8_lossy(kept), Into::into);

        totals.lines += 1;
        totals.series.resize_with(self.counters.len(), Series::new);
        for (counter, series) in self.counters.iter_mut().zip(&mut totals.series) {
            if !(is_outdated && counter.metric.definition.kind == Kind::Gauge) {
                let end = text.floor_char_boundary(counter.metric.expression.reach);
                let outcome = counter.count(&text, end, path, series);
                if end < text.len() && outcome != Outcome::Counted {
                    counter.long_line_in = Some(path.into());
                }
                counter.history.best = counter.history.best.max(outcome);
            }
        }
    }

    pub fn warn(self, report: &mut Report) {
        for (index, counter) in self.counters.iter().enumerate() {
            for problem in counter.problems() {
                let name = &counter.metric.definition.name;
                report.warn(format!("config.metrics[{index}], {name}: {problem}"));
            }
        }
    }
}

impl Counter<'_> {
    fn count(&mut self, line: &str, end: usize, path: &str, series: &mut Series) -> Outcome {
        if !self.metric.expression.search(line, end) {
            return Outcome::NoMatch;
        }
        let Some(number) = self.number(line, end) else { return Outcome::NoNumber };
        self.write_key(line);
        if let Some(value) = series.get_mut(&self.key) {
            value.add(number);
        } else if self.make_room(path, series) {
            let new = || Value::new(&self.metric.definition);
            series.entry(self.key.clone()).or_insert_with(new).add(number);
        }
        Outcome::Counted
    }

    fn number(&mut self, line: &str, end: usize) -> Option<f64> {
        let Some(group) = self.metric.value_group else { return Some(1.0) };
        // A number that runs into the cut of a long line may have more digits.
        let span = self.metric.expression.group(group);
        let span = span.filter(|span| span.end < end || end == line.len())?;
        // That is how nginx and Apache write that they have none.
        let text =
            line.get(span.range()).map(str::trim).filter(|text| !matches!(*text, "" | "-"))?;
        let may_be_negative = self.metric.definition.kind != Kind::Counter;
        let is_usable = |number: &f64| number.is_finite() && (may_be_negative || *number >= 0.0);
        let number = text.parse().ok().filter(is_usable);
        if number.is_none() {
            self.history.bad_value_at = Some(self.now);
        }
        number
    }

    fn write_key(&mut self, line: &str) {
        self.key.clear();
        for &(group, _) in &self.metric.labels {
            let span = self.metric.expression.group(group);
            let value = span.and_then(|span| line.get(span.range())).unwrap_or_default();
            self.key.push_str(&value[..value.floor_char_boundary(MAX_LABEL_BYTES)]);
            if value.len() > MAX_LABEL_BYTES {
                self.key.push('…');
                self.history.cut_at = Some(self.now);
            }
            self.key.push('\n');
        }
    }

    /// Takes room for a new key, or else turns it into the overflow's. Returns whether to count it.
    fn make_room(&mut self, path: &str, series: &Series) -> bool {
        let needed = room_for(self.metric, path, &self.key);
        if self.key.is_empty() || (series.len() < self.max_label_sets && needed <= self.room_left) {
            self.room_left = self.room_left.saturating_sub(needed);
            return true;
        }
        self.history.overflowed_at = Some(self.now);
        self.key = OVERFLOW.repeat(self.metric.labels.len());
        // The last value of whichever gauge came last would mean nothing.
        self.metric.definition.kind != Kind::Gauge
    }

    fn problems(&self) -> impl Iterator<Item = String> {
        let is_recent = |time: &f64| (self.now - time).abs() < WARNING_SECONDS;
        let uncounted = match self.history.best {
            Outcome::NoMatch => Some("`match` has matched none of the lines read so far"),
            Outcome::NoNumber => Some("lines match, but `value` was a usable number in none"),
            Outcome::Counted if self.history.bad_value_at.is_some_and(|at| is_recent(&at)) => Some(
                "some lines were left out, as `value` was no usable number; make its group match \
                 the number alone",
            ),
            Outcome::NoLine | Outcome::Counted => None,
        };
        let cut = self.history.cut_at.filter(is_recent).map(|_| {
            format!("a label was cut at {MAX_LABEL_BYTES} bytes; make its group match less")
        });
        let overflow = self.history.overflowed_at.filter(is_recent).map(|_| {
            let fate = match self.metric.definition.kind {
                Kind::Gauge => "left out",
                _ => "counted as \"(other)\"",
            };
            let is_roomy = self.room_left > room_for(self.metric, "", &self.key);
            let or = if is_roomy { "raise config.max-label-sets" } else { "use several sources" };
            format!("too many label sets, so new ones are {fate}; name fewer groups, or {or}")
        });
        let long_line = self.long_line_in.as_ref().map(|path| {
            let kib = self.metric.expression.reach >> 10;
            format!("only the first {kib} KiB of a longer line of {path} were searched")
        });
        [uncounted.map(String::from), cut, overflow, long_line].into_iter().flatten()
    }
}

fn room_for(metric: &Metric, path: &str, key: &str) -> usize {
    let series = match metric.definition.kind {
        // The infinite bucket, the count and the sum.
        Kind::Histogram => metric.definition.buckets.len() + 3,
        _ => 1,
    };
    series * (1 + (path.len() + key.len()) / LABEL_BYTES_IN_A_SERIES)
}

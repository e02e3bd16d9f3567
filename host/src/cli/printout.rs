//! Sources and their metrics, for a person at a terminal.

mod collected;

use std::time::{Duration, SystemTime};

use bytesize::ByteSize;

use crate::config::{Manifest, config_line};
use crate::export::formats::sources::{GrantTable, PushStatus, SourceStatus};
use crate::model::text::untrusted;
use crate::snapshot::EventCounts;

/// A longer cell pushes its own row out, and not every row.
const WIDEST_COLUMN: usize = 72;

/// Lines for a terminal. Each is escaped, as its text may have come from a plugin.
#[derive(Default)]
pub struct Printout(String);

impl Printout {
    pub fn line(&mut self, text: &str) {
        self.0 += &untrusted::escape(text.trim_end(), usize::MAX);
        self.0.push('\n');
    }

    pub fn columns<const N: usize>(&mut self, rows: &[[String; N]]) {
        let width = |column: usize| {
            let widths = rows.iter().map(|row| row[column].chars().count());
            widths.filter(|&width| width <= WIDEST_COLUMN).max().unwrap_or(0)
        };
        let widths: [usize; N] = std::array::from_fn(width);
        for row in rows {
            let cells: Vec<_> =
                row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            self.line(&cells.join("  "));
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }

    /// Prints a row for each source, and then what is wrong with each.
    pub fn overview(&mut self, sources: &[SourceStatus]) {
        let mut rows = vec![
            ["SOURCE", "STATUS", "AGE", "SERIES", "TOOK", "CPU", "MEMORY", "FAILURES"]
                .map(String::from),
        ];
        rows.extend(sources.iter().map(|source| {
            let cost = &source.cost;
            [
                source.name.clone(),
                source.status.to_string(),
                source.collected_at.as_deref().and_then(age).unwrap_or("-".into()),
                cost.series.to_string(),
                cost.duration_seconds.map_or("-".into(), seconds),
                seconds(cost.cpu_seconds),
                ByteSize(cost.memory_bytes).to_string(),
                cost.failures.to_string(),
            ]
        }));
        self.columns(&rows);
        for source in sources {
            let mut remarks = Self::default();
            remarks.problems(source);
            if !remarks.0.is_empty() {
                self.line("");
                self.line(&format!("{}:", source.name));
                self.0 += &remarks.0;
            }
        }
    }

    pub fn pushes(&mut self, pushes: &[PushStatus]) {
        for push in pushes {
            self.line("");
            self.line(&format!("push to {}:", push.name));
            let age = push.last_success_at.as_deref().and_then(age);
            self.field("taken", &age.map_or("never".into(), |age| format!("{age} ago")));
            let counts = format!(
                "{} sent, {} dropped, {} waiting in {} of {}",
                push.sent_samples,
                push.dropped_samples,
                push.buffered_samples,
                ByteSize(push.buffered_bytes),
                ByteSize(push.buffer_limit_bytes),
            );
            self.field("samples", &counts);
            if let Some(error) = &push.error {
                self.field("error", error);
            }
        }
    }

    /// Prints all that is known of one source.
    pub fn details(&mut self, source: &SourceStatus) {
        let cost = &source.cost;
        let limits = &source.limits;
        self.heading(source, &source.status.to_string());
        self.field("sha256", source.plugin.sha256.as_deref().unwrap_or("-"));
        self.field("collected", source.collected_at.as_deref().unwrap_or("never"));
        self.field(
            "cost",
            &format!(
                "{} collections, {} failures, {} missed ticks, {} of CPU; now {} series and {}",
                cost.collections,
                cost.failures,
                cost.missed_ticks,
                seconds(cost.cpu_seconds),
                cost.series,
                ByteSize(cost.memory_bytes),
            ),
        );
        if let Some(EventCounts { taken, lost, rejected_requests }) = &source.events {
            let counts =
                format!("{taken} taken, {lost} lost, {rejected_requests} requests rejected");
            self.field("events", &counts);
        }
        self.field(
            "limits",
            &format!(
                "interval {}, timeout {}, memory {}, max-series {}",
                seconds(limits.interval_seconds),
                seconds(limits.timeout_seconds),
                ByteSize(limits.memory_bytes),
                limits.max_series,
            ),
        );
        self.grants(source);
        self.problems(source);
        self.backtrace(source);
        for past in &source.recent_failures {
            self.field("failed", &format!("{} ({}) {}", past.at, past.reason, past.error));
        }
        self.log(source);
    }

    pub fn heading(&mut self, source: &SourceStatus, summary: &str) {
        let plugin = &source.plugin;
        let name = if plugin.builtin {
            format!("built-in {}", plugin.name)
        } else {
            format!("{}.wasm", plugin.name)
        };
        let version = plugin
            .version
            .as_ref()
            .filter(|version| !version.is_empty())
            .map(|version| format!(" {version}"))
            .unwrap_or_default();
        self.line(&format!("{} ({name}{version}): {summary}", source.name));
    }

    pub fn grants(&mut self, source: &SourceStatus) {
        if source.grants.values().all(Vec::is_empty) {
            self.field("grants", "none");
        }
        for (key, patterns) in source.grants.iter().filter(|(_, patterns)| !patterns.is_empty()) {
            self.field("grants", &config_line(&format!("allow.{key}"), patterns));
        }
    }

    /// Prints what is wrong with it, or why it is idle.
    pub fn problems(&mut self, source: &SourceStatus) {
        if let Some(error) = &source.error {
            self.field("error", error);
        }
        if let Some(why) = &source.idle {
            self.field("idle", why);
        }
        for warning in &source.warnings {
            self.field("warning", warning);
        }
        for refused in &source.refused {
            self.field("refused", &format!("{}: {}", refused.target, refused.reason));
        }
        for ask in &source.requests {
            self.field("asks to", &ask.to_string());
        }
        if let Some(GrantTable { file, table }) = &source.to_allow {
            self.field("to allow", &format!("add this to {file}"));
            table.lines().for_each(|line| self.field("", line));
        }
        if let Some(command) = &source.to_install {
            self.field("or run", command);
        }
        if let Some(at) = &source.next_retry_at {
            self.field("next retry", at);
        }
    }

    fn backtrace(&mut self, source: &SourceStatus) {
        let current =
            source.recent_failures.iter().find(|past| source.error.as_ref() == Some(&past.error));
        let functions = current.iter().flat_map(|past| &past.backtrace).enumerate();
        self.list("backtrace", functions.map(|(index, function)| format!("{index:2}: {function}")));
    }

    pub fn log(&mut self, source: &SourceStatus) {
        for line in &source.log {
            self.field("log", &format!("{} {}", line.at, line.text));
        }
        if source.dropped_log_lines > 0 {
            self.field(
                "log",
                &format!("{} lines were dropped, as they came too fast", source.dropped_log_lines),
            );
        }
    }

    /// Prints what a plugin says it is. `name` stands in if it has no manifest.
    pub fn plugin(&mut self, name: &str, manifest: Option<&Manifest>) {
        let Some(manifest) = manifest else {
            return self.line(&format!("{name}: it has no manifest, and so asks for nothing"));
        };
        let description = manifest.description.iter().map(|text| format!(": {text}"));
        self.line(&(manifest.title() + &description.collect::<String>()));
        self.list("license", &manifest.license);
        self.list("homepage", &manifest.homepage);
    }

    /// Prints an item on each line, and nothing if there are none.
    pub fn list(&mut self, name: &str, items: impl IntoIterator<Item = impl ToString>) {
        for (index, item) in items.into_iter().enumerate() {
            self.field(if index == 0 { name } else { "" }, &item.to_string());
        }
    }

    pub fn field(&mut self, name: &str, value: &str) {
        self.line(&format!("  {name:10} {value}"));
    }
}

fn seconds(seconds: f64) -> String {
    format!("{:.1?}", Duration::try_from_secs_f64(seconds).unwrap_or_default()).replace(".0", "")
}

fn age(timestamp: &str) -> Option<String> {
    let age = SystemTime::now()
        .duration_since(humantime::parse_rfc3339(timestamp).ok()?)
        .unwrap_or_default();
    Some(humantime::format_duration(Duration::from_secs(age.as_secs())).to_string())
}

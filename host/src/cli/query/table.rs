//! Series as a table that fits a terminal. What all of them share is said once, above it.

use std::collections::{BTreeMap, BTreeSet};

use unicode_width::UnicodeWidthStr;

use super::units;
use crate::export::formats::json::Metric;
use crate::export::formats::search::Match;
use crate::model::text::untrusted;

const GAP: &str = "  ";
/// A narrower cell would say nothing.
const NARROWEST: usize = 8;

/// Its first cell is its heading. All are escaped, as their text may have come from a plugin.
struct Column {
    cells: Vec<String>,
    width: usize,
}

impl Column {
    fn new(heading: &str, cells: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let cells = cells.map(|cell| untrusted::escape(cell.as_ref(), usize::MAX));
        let cells: Vec<_> = std::iter::once(untrusted::name(heading)).chain(cells).collect();
        Self { width: cells.iter().map(|cell| cell.width()).max().unwrap_or(0), cells }
    }

    fn varies(&self) -> bool {
        self.cells[1..].iter().any(|cell| *cell != self.cells[1])
    }
}

pub fn render(matches: &[Match], width: usize) -> String {
    let Some(first) = matches.first() else { return String::new() };
    let names = Column::new("METRIC", matches.iter().map(|found| &found.name));
    let (mut varying, shared) = labels(matches);
    let name = if names.varies() { "" } else { &first.name };
    varying.splice(..0, Some(names).filter(Column::varies));
    let numbers = numbers(matches);

    let room = width.saturating_sub(span(&numbers).saturating_sub(GAP.len()));
    let left_out = leave_out(&mut varying, room);
    narrow(&mut varying, room);

    let shared =
        if shared.is_empty() { String::new() } else { format!("{{{}}}", shared.join(",")) };
    let title = untrusted::escape(&[name, &shared].concat(), usize::MAX);
    let mut lines = Vec::from_iter(Some(title).filter(|title| !title.is_empty()));
    lines.extend((0..=matches.len()).map(|row| line(&varying, &numbers, row)));
    if !left_out.is_empty() {
        lines.push(format!("No room for: {}", left_out.join(", ")));
    }
    lines.iter().map(|line| shorten(line.trim_end(), width) + "\n").collect()
}

/// A column for each label that varies, with `name` and then the narrowest first, and the other
/// labels as text.
fn labels(matches: &[Match]) -> (Vec<Column>, Vec<String>) {
    let names: BTreeSet<_> = matches.iter().flat_map(|found| found.labels.keys()).collect();
    let (mut varying, mut shared) = (Vec::new(), Vec::new());
    for name in names {
        let values = matches.iter().map(|found| found.labels.get(name).map_or("", String::as_str));
        match Column::new(name, values) {
            column if column.varies() => varying.push(column),
            column => shared.push(format!("{name}=\"{}\"", column.cells[1])),
        }
    }
    varying.sort_by_key(|column| (column.cells[0] != "name", column.width));
    (varying, shared)
}

fn numbers(matches: &[Match]) -> Vec<Column> {
    let rate = |found: &Match| match &found.metric {
        Metric::Counter { rate: Some(rate), .. } => units::rate(&found.name, rate.0),
        Metric::Counter { rate: None, .. } => "-".into(),
        _ => String::new(),
    };
    let value = |found: &Match| match &found.metric {
        Metric::Counter { value, .. } | Metric::Gauge { value } | Metric::Untyped { value } => {
            units::value(&found.name, value.0)
        }
        Metric::Histogram { count, .. } | Metric::Summary { count, .. } if count.0 == 0.0 => {
            "count 0".into()
        }
        Metric::Histogram { count, sum, .. } | Metric::Summary { count, sum, .. } => {
            let mean = units::value(&found.name, sum.0 / count.0);
            format!("count {}, mean {mean}", units::value("", count.0))
        }
    };
    let state = |found: &Match| if found.finished { "(finished)" } else { "" };
    let columns = [
        Column::new("RATE", matches.iter().map(rate)),
        Column::new("VALUE", matches.iter().map(value)),
        Column::new("", matches.iter().map(state)),
    ];
    let is_used = |column: &Column| column.cells[1..].iter().any(|cell| !cell.is_empty());
    columns.into_iter().filter(is_used).collect()
}

fn span(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.width + GAP.len()).sum()
}

/// Drops columns from the right until the rest fit, but none that is needed to tell two rows apart.
/// Returns their headings.
fn leave_out(columns: &mut Vec<Column>, room: usize) -> Vec<String> {
    let mut left_out = Vec::new();
    for index in not_telling(columns).into_iter().rev() {
        if span(columns) > room {
            left_out.insert(0, columns.remove(index).cells.swap_remove(0));
        }
    }
    left_out
}

/// The columns that part no rows which those to their left leave alike.
fn not_telling(columns: &[Column]) -> Vec<usize> {
    // Rows that are alike so far have the same group. The headings are one of their own.
    let rows = columns.first().map_or(0, |column| column.cells.len());
    let mut groups = Vec::from_iter((0..rows).map(|row| row.min(1)));
    let mut count = 2;
    let mut adds_nothing = |column: &Column| {
        let mut finer = BTreeMap::new();
        for (group, cell) in groups.iter_mut().zip(&column.cells) {
            let next = finer.len();
            *group = *finer.entry((*group, cell)).or_insert(next);
        }
        std::mem::replace(&mut count, finer.len()) == finer.len()
    };
    (0..columns.len()).filter(|&index| adds_nothing(&columns[index])).collect()
}

/// Takes from the widest column until all fit.
fn narrow(columns: &mut [Column], room: usize) {
    for _ in room..span(columns) {
        match columns.iter_mut().max_by_key(|column| column.width) {
            Some(widest) if widest.width > NARROWEST => widest.width -= 1,
            _ => return,
        }
    }
}

fn line(labels: &[Column], numbers: &[Column], row: usize) -> String {
    let padding =
        |column: &Column, cell: &str| " ".repeat(column.width.saturating_sub(cell.width()));
    let labels = labels.iter().map(|column| {
        let cell = shorten(&column.cells[row], column.width);
        [&*cell, &padding(column, &cell)].concat()
    });
    let numbers =
        numbers.iter().map(|column| padding(column, &column.cells[row]) + &column.cells[row]);
    labels.chain(numbers).collect::<Vec<_>>().join(GAP)
}

/// Cuts out the middle, as names and paths that are alike differ at either end.
fn shorten(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let half = width.saturating_sub(1) / 2;
    let places = text.char_indices().map(|(place, _)| place);
    let head = places.clone().take_while(|&end| text[..end].width() <= width / 2).last();
    let tail = places.rev().take_while(|&start| text[start..].width() <= half).last();
    format!("{}…{}", &text[..head.unwrap_or(0)], &text[tail.unwrap_or(text.len())..])
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn found(name: &str, labels: Value, metric: Value) -> Match {
        let found = json!({"name": name, "labels": labels, "finished": false, "metric": metric});
        serde_json::from_value(found).unwrap()
    }

    fn containers() -> [Match; 3] {
        [("web", 0.952), ("数据库\x1b", 0.07), ("web", 0.0)].map(|(name, rate)| {
            let id = format!("/system.slice/docker-{rate:064}.scope");
            let image = format!("registry.example/team/{name}:1");
            let labels = json!({"name": name, "id": id, "image": image, "runtime": "docker"});
            found(
                "cpu_seconds_total",
                labels,
                json!({"type": "counter", "value": 90, "rate": rate}),
            )
        })
    }

    #[test]
    fn a_narrow_table_keeps_what_tells_its_rows_apart() {
        let expected = "\
cpu_seconds_total{runtime=\"docker\"}
name          id                               RATE    VALUE
web           /system.slice/d…0000.952.scope  95.2%  1.5 min
数据库\\u{1b}  /system.slice/d…00000.07.scope   7.0%  1.5 min
web           /system.slice/d…00000000.scope     0%  1.5 min
No room for: image
";
        assert_eq!(render(&containers(), 60), expected);
    }

    #[test]
    fn no_line_is_wider_than_the_terminal_and_a_pipe_gets_all() {
        for width in 1..200 {
            let table = render(&containers(), width);
            assert!(table.lines().all(|line| line.width() <= width), "{width}:\n{table}");
        }
        let whole = render(&containers(), usize::MAX);
        assert!(whole.contains("registry.example/team/web:1") && !whole.contains('…'), "{whole}");
    }

    #[test]
    fn every_kind_has_a_row() {
        let histogram = json!({"type": "histogram", "count": 4, "sum": 1.5, "buckets": []});
        let ended = found("jobs_total", json!({}), json!({"type": "counter", "value": 3}));
        let matches = [
            found("free_bytes", json!({"disk": "a"}), json!({"type": "gauge", "value": 2048})),
            found("wait_seconds", json!({}), histogram),
            Match { finished: true, ..ended },
        ];
        let expected = "\
METRIC        disk  RATE                 VALUE
free_bytes    a                          2 KiB
wait_seconds              count 4, mean 375 ms
jobs_total             -                     3  (finished)
";
        assert_eq!(render(&matches, 80), expected);
    }
}

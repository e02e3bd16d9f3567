//! Series as a table that fits a terminal. What all of them share is said once, above it.

use std::collections::{BTreeMap, BTreeSet};

use super::column::{Column, shorten, width_of};
use super::units;
use crate::export::formats::json::Metric;
use crate::export::formats::search::Match;
use crate::model::text::untrusted;

const GAP: &str = "  ";
/// A narrower cell would say nothing.
const NARROWEST: usize = 8;

/// No number is ever cut, so on a very narrow terminal the rows wrap.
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

    let mut lines = title(name, &shared, width);
    let labels: Vec<_> = varying.iter().map(Column::to_the_left).collect();
    let cells = [labels, numbers.iter().map(Column::to_the_right).collect()].concat();
    let line = |row: usize| Vec::from_iter(cells.iter().map(|column| &*column[row])).join(GAP);
    lines.extend((0..=matches.len()).map(line));
    if !left_out.is_empty() {
        lines.push(shorten(&format!("No room for: {}", left_out.join(", ")), width));
    }
    lines.iter().map(|line| line.trim_end().to_owned() + "\n").collect()
}

/// `name{labels}`, in lines that break between labels.
fn title(name: &str, labels: &[String], width: usize) -> Vec<String> {
    let mut lines = vec![untrusted::escape(name, usize::MAX)];
    for (index, label) in labels.iter().enumerate() {
        let opening = if index == 0 { "{" } else { "" };
        let closing = if index + 1 == labels.len() { "}" } else { "," };
        let piece = [opening, label, closing].concat();
        match lines.last_mut() {
            Some(line) if width_of(line) + width_of(&piece) <= width => *line += &piece,
            _ => lines.push(format!("{GAP}{piece}")),
        }
    }
    lines.iter().filter(|line| !line.is_empty()).map(|line| shorten(line, width)).collect()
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
            _ => {
                let value = matches[0].labels.get(name).map_or("", String::as_str);
                shared.push(format!("{}={}", untrusted::name(name), untrusted::toml(value)));
            }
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
    let is_used = |column: &Column| column.values().next().is_some();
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
web           …0000000000000000000.952.scope  95.2%  1.5 min
数据库\\u{1b}  …00000000000000000000.07.scope   7.0%  1.5 min
web           …00000000000000000000000.scope     0%  1.5 min
No room for: image
";
        assert_eq!(render(&containers(), 60), expected);
    }

    #[test]
    fn no_line_is_wider_than_the_terminal_and_a_pipe_gets_all() {
        for width in 36..200 {
            let table = render(&containers(), width);
            assert!(table.lines().all(|line| width_of(line) <= width), "{width}:\n{table}");
        }
        let whole = render(&containers(), usize::MAX);
        assert!(whole.contains("registry.example/team/web:1") && !whole.contains('…'), "{whole}");
    }

    #[test]
    fn a_single_match_shows_every_label() {
        let labels = json!({"name": "web", "namespace": "shop", "pod": "web-\"0\""});
        let matches = [found("jobs", labels, json!({"type": "gauge", "value": 1}))];
        let expected = r#"jobs{name="web",namespace="shop",
  pod="web-\"0\""}
VALUE
    1
"#;
        assert_eq!(render(&matches, 40), expected);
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

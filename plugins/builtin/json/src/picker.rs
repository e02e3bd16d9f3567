//! Picks one metric's series from a document, and says what stood in the way.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::budget::Budget;
use crate::health::Trust;
use crate::items::{self, Key, Place};
use crate::label::Label;
use crate::metric::Metric;
use crate::path::Path;
use crate::series::{Labels, SeriesSet, label_bytes, series_bytes};

/// The host shows 20 warnings, of which each metric should get some.
const MAX_ITEM_PROBLEMS: usize = 3;
const SHOWN_CHARACTERS: usize = 40;

/// Adds the metric's series, and returns its problems.
pub fn pick<'m>(
    metric: &'m Metric,
    document: &Value,
    trust: Trust,
    budget: &mut Budget,
    series: &mut SeriesSet<'m>,
) -> Vec<String> {
    let mut picker = Picker { metric, trust, budget: *budget, misses: BTreeMap::new() };
    let mut picked = Vec::new();
    let mut problems = BTreeSet::new();
    let mut visit = |item: &Place| {
        match picker.pick(item) {
            Ok(one) => picked.push(one),
            Err(Skip::Item(why)) if problems.len() < MAX_ITEM_PROBLEMS => {
                problems.insert(why);
            }
            Err(Skip::Item(_) | Skip::Absent) => {}
            Err(Skip::Metric(why)) => return Err(why),
        }
        Ok(())
    };
    let document_if_needed = metric.labels.values().any(Label::needs_place).then_some(document);
    let outcome = select_items(metric.each.as_ref(), document)
        .and_then(|items| items::for_each(items, document_if_needed, &mut visit));
    if let Err(why) = outcome {
        return vec![why];
    }
    *budget = picker.budget;
    picked.into_iter().for_each(|(labels, value)| series.add(metric, labels, value));
    picker.misses.into_values().flatten().chain(problems).collect()
}

fn select_items<'a>(each: Option<&Path>, document: &'a Value) -> Result<Vec<&'a Value>, String> {
    let Some(each) = each else { return Ok(vec![document]) };
    let items = each.select(document)?;
    if !items.is_empty() {
        return Ok(items);
    }
    // Hadoop writes `{"apps": null}` or `{"apps": {}}` for `{"apps": {"app": []}}`.
    let is_empty = |node: &&Value| match node {
        Value::Array(list) => list.is_empty(),
        Value::Object(object) => object.is_empty(),
        _ => node.is_null(),
    };
    let (reached, nodes) = each.dead_end(document);
    let lacks_first_key = reached == "$" && each.starts_with_key();
    if nodes.iter().all(is_empty) && !lacks_first_key {
        return Ok(items);
    }
    Err(format!("each `{each}` matches nothing past `{reached}`, which is {}", kind_of(nodes[0])))
}

/// Why an item gives no series.
enum Skip {
    Absent,
    Item(String),
    /// The metric's other items are left out too, as the sum of a part of them would mislead.
    Metric(String),
}

struct Picker<'m> {
    metric: &'m Metric,
    trust: Trust,
    budget: Budget,
    /// By label, or `None` for the value: the warning for a path, until it matches in some item.
    /// Items often differ in what they hold, so it need not match in all.
    misses: BTreeMap<Option<&'m str>, Option<String>>,
}

impl<'m> Picker<'m> {
    fn pick(&mut self, item: &Place) -> Result<(Labels<'m>, f64), Skip> {
        self.budget.check_time().map_err(Skip::Metric)?;
        let metric = self.metric;
        let node = self.select_one(None, &metric.value, item.node)?;
        let number = self.number(node)?;

        let mut labels = Vec::with_capacity(metric.labels.len());
        for (name, label) in &metric.labels {
            let value = self.label(name, label, item)?;
            // To Prometheus an empty label is no label.
            if !value.is_empty() {
                self.take(label_bytes(name, &value))?;
                labels.push((&**name, value.into_owned()));
            }
        }
        self.take(series_bytes(&metric.name))?;
        Ok((labels, number))
    }

    /// Gives null if the path matches nothing.
    fn select_one<'a>(
        &mut self,
        label: Option<&'m str>,
        path: &Path,
        root: &'a Value,
    ) -> Result<&'a Value, Skip> {
        let subject = || match label {
            Some(name) => format!("labels.{name} `{path}`"),
            None => format!("value `{path}`"),
        };
        let nodes = path.select(root).map_err(Skip::Metric)?;
        if nodes.is_empty() && self.misses.get(&label) != Some(&None) {
            let (reached, nodes) = path.dead_end(root);
            // What would be within a null is absent, as that is.
            if !nodes.iter().all(|node| node.is_null()) {
                let has_items = self.metric.each.is_some();
                let explain = || Some(explain_miss(&subject(), reached, nodes[0], has_items));
                self.misses.entry(label).or_insert_with(explain);
                return Ok(&Value::Null);
            }
        }
        self.misses.insert(label, None);
        match nodes[..] {
            [] => Ok(&Value::Null),
            [node @ (Value::Array(_) | Value::Object(_))] => Err(Skip::Item(format!(
                "{} is {}; name one value in it, or walk it with `each`",
                subject(),
                kind_of(node)
            ))),
            [node] => Ok(node),
            _ => Err(Skip::Item(format!(
                "{} matches several values; narrow it to one, or select them with `each` and give \
                 them a label",
                subject()
            ))),
        }
    }

    fn number(&self, node: &Value) -> Result<f64, Skip> {
        let map = &self.metric.map;
        let mapped = if map.is_empty() { None } else { map.get(&*text(node)) };
        let number = match (node, mapped) {
            (Value::Null, _) => return Err(Skip::Absent),
            (Value::String(_) | Value::Bool(_), Some(&number)) => return Ok(number),
            (&Value::Bool(flag), None) => return Ok(flag.into()),
            (Value::String(word), None) => word.trim().parse().map_err(|_| {
                let word: String = word.chars().take(SHOWN_CHARACTERS).collect();
                Skip::Item(format!("{word:?} is no number; give it one in `map`"))
            })?,
            _ => mapped.copied().or(node.as_f64()).ok_or(Skip::Absent)?,
        };
        match self.trust {
            Trust::Everything if number.is_finite() => Ok(number),
            // Java's libraries write "NaN" for what they could not measure.
            Trust::Everything => Err(Skip::Absent),
            Trust::StatesOnly => {
                Err(Skip::Item("left out, as the page came with an error status".into()))
            }
        }
    }

    fn label<'a>(
        &mut self,
        name: &'m str,
        label: &'a Label,
        item: &Place<'a, '_>,
    ) -> Result<Cow<'a, str>, Skip> {
        let too_high = || Skip::Item(format!("labels.{name} goes above the top of the page"));
        match label {
            Label::Fixed(text) => Ok(text.into()),
            Label::Key { up } => match item.up(*up).and_then(|place| place.within) {
                Some((Key::Name(key), _)) => Ok(key.into()),
                Some((Key::Index(index), _)) => Ok(index.to_string().into()),
                None => Err(too_high()),
            },
            Label::Path { up, path } => {
                let root = item.up(*up).ok_or_else(too_high)?.node;
                self.select_one(Some(name), path, root).map(text)
            }
        }
    }

    fn take(&mut self, bytes: usize) -> Result<(), Skip> {
        let too_many = || Skip::Metric("its series do not fit in memory; narrow `each`".into());
        self.budget.take_for_series(bytes).then_some(()).ok_or_else(too_many)
    }
}

fn explain_miss(subject: &str, reached: &str, node: &Value, has_items: bool) -> String {
    let whence = match (reached, node) {
        _ if !has_items => "",
        ("$", Value::Array(_)) => "; to walk that, end `each` with [*]",
        _ => "; `$` is an item of `each`",
    };
    format!("{subject} matches nothing past `{reached}`, which is {}{whence}", kind_of(node))
}

fn text(scalar: &Value) -> Cow<'_, str> {
    match scalar {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        _ => scalar.to_string().into(),
    }
}

fn kind_of(node: &Value) -> &'static str {
    match node {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "a list",
        Value::Object(_) => "an object",
    }
}

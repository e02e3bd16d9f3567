//! One entry of `config.metrics`, checked and ready for lines.

use serde::{Deserialize, Serialize};

use crate::config::{Kind, MetricConfig};
use crate::expression::Expression;

pub const LINES_READ: &str = "logs_lines_read_total";
pub const UNREAD_BYTES: &str = "logs_unread_bytes";

/// Those of Prometheus's client libraries, which suit latencies in seconds.
const DEFAULT_BUCKETS: [f64; 11] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
const MAX_BUCKETS: usize = 100;
const MAX_METRICS: usize = 100;
const MAX_COMPILED_BYTES: usize = 32 << 20;

/// What gives a metric's totals their meaning. If any of it changes, they start afresh.
#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Definition {
    pub name: String,
    pub expression: String,
    pub kind: Kind,
    pub value: Option<String>,
    pub buckets: Vec<f64>,
}

pub struct Metric {
    pub definition: Definition,
    pub help: String,
    pub expression: Expression,
    /// Each group that is a label, with its name.
    pub labels: Vec<(usize, String)>,
    pub value_group: Option<usize>,
}

/// A key of the metric's table, and what is wrong with it.
type Fault = (&'static str, String);

pub fn compile(configs: Vec<MetricConfig>) -> Result<Vec<Metric>, String> {
    if !(1..=MAX_METRICS).contains(&configs.len()) {
        return Err(format!("config.metrics: give 1 to {MAX_METRICS}, each with name and match"));
    }
    let mut metrics = Vec::new();
    for (index, config) in configs.into_iter().enumerate() {
        let metric = Metric::new(config).and_then(|metric| metric.beside(&metrics));
        metrics.push(metric.map_err(|(key, why)| format!("config.metrics[{index}].{key}: {why}"))?);
    }
    Ok(metrics)
}

impl Metric {
    fn new(config: MetricConfig) -> Result<Self, Fault> {
        let MetricConfig { name, expression: text, kind, help, value, buckets } = config;
        check_name(&name).map_err(|why| ("name", why))?;
        let kind = kind.unwrap_or(if buckets.is_some() { Kind::Histogram } else { Kind::Counter });
        let buckets = check_buckets(kind, buckets).map_err(|why| ("buckets", why))?;
        let expression = Expression::new(&text).map_err(|why| ("match", why))?;

        let mut labels: Vec<_> =
            expression.named_groups().map(|(group, name)| (group, name.to_owned())).collect();
        let value_group = labels.extract_if(.., |(_, name)| value.as_ref() == Some(name));
        let value_group = value_group.last().map(|(group, _)| group);
        if value_group.is_none() && (value.is_some() || kind != Kind::Counter) {
            let group = value.as_deref().filter(|name| is_label_name(name)).unwrap_or("seconds");
            let why = format!(
                r#"it must name a group: put (?P<{group}>[\d.]+) in `match`, and set value = "{group}""#
            );
            return Err(("value", why));
        }
        labels.iter().try_for_each(|(_, name)| check_label(name)).map_err(|why| ("match", why))?;

        let help = help.unwrap_or_else(|| match (kind, &value) {
            (_, None) => "Lines of the log that match.".into(),
            (Kind::Counter, Some(value)) => format!("The sum of {value} in the log's lines."),
            (Kind::Gauge, Some(value)) => format!("The last {value} in the log's lines."),
            (Kind::Histogram, Some(value)) => format!("Each {value} in the log's lines."),
        });
        let definition = Definition { name, expression: text, kind, value, buckets };
        Ok(Self { definition, help, expression, labels, value_group })
    }

    fn beside(self, earlier: &[Self]) -> Result<Self, Fault> {
        let name = &self.definition.name;
        let clashes = |other: &Self| other.serves(name) || self.serves(&other.definition.name);
        if let Some(index) = earlier.iter().position(clashes) {
            return Err(("name", format!("`{name}` clashes with metrics[{index}]; rename one")));
        }
        let all = earlier.iter().chain([&self]).map(|metric| metric.expression.compiled_bytes());
        if all.sum::<usize>() > MAX_COMPILED_BYTES {
            let why =
                r"the expressions are too large together; use [a-z0-9_] for \w, and + for {n}";
            return Err(("match", why.into()));
        }
        Ok(self)
    }

    fn serves(&self, name: &str) -> bool {
        match name.strip_prefix(&self.definition.name) {
            Some("_bucket" | "_count" | "_sum") => self.definition.kind == Kind::Histogram,
            ending => ending == Some(""),
        }
    }
}

fn is_label_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && !name.starts_with("__")
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn check_name(name: &str) -> Result<(), String> {
    if !is_label_name(&name.replace(':', "a")) {
        Err(format!("`{name}` is no metric's name; use letters, digits and _, with a letter first"))
    } else if name.starts_with("gaugebox_") || [LINES_READ, UNREAD_BYTES].contains(&name) {
        Err(format!("`{name}` is gaugebox's own; choose another"))
    } else {
        Ok(())
    }
}

fn check_label(name: &str) -> Result<(), String> {
    let (why, fix) = match name {
        "path" => ("is the label for the log's file", "rename it, as in (?P<url_path>…)"),
        "le" => ("is the label for a histogram's buckets", "rename it, as in (?P<level>…)"),
        _ if is_label_name(name) => return Ok(()),
        _ => ("cannot be a label", "use letters, digits and _, with a letter first"),
    };
    Err(format!("the group's name `{name}` {why}; {fix}"))
}

fn check_buckets(kind: Kind, buckets: Option<Vec<f64>>) -> Result<Vec<f64>, String> {
    match (kind, buckets) {
        (Kind::Histogram, None) => Ok(DEFAULT_BUCKETS.into()),
        (Kind::Histogram, Some(bounds)) => {
            let is_good =
                (1..=MAX_BUCKETS).contains(&bounds.len()) && bounds.is_sorted_by(|a, b| a < b);
            is_good.then_some(bounds).ok_or(format!("give 1 to {MAX_BUCKETS} rising numbers"))
        }
        (_, None) => Ok(Vec::new()),
        (_, Some(_)) => Err(r#"only a histogram has them; set type = "histogram""#.into()),
    }
}

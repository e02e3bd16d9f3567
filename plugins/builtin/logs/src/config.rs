//! The source's `config` table, as the operator wrote it.

use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "gaugebox_sdk::config::strings")]
    pub paths: Vec<String>,
    pub metrics: Vec<MetricConfig>,
    #[serde(default)]
    pub from: Begin,
    #[serde(default = "default_max_label_sets")]
    pub max_label_sets: usize,
}

/// Where to begin in a file that is older than the glob that names it.
#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Begin {
    Start,
    #[default]
    End,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name` and `match`")]
pub struct MetricConfig {
    pub name: String,
    #[serde(rename = "match")]
    pub expression: String,
    #[serde(rename = "type")]
    pub kind: Option<Kind>,
    pub help: Option<String>,
    pub value: Option<String>,
    pub buckets: Option<Vec<f64>>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Counter,
    Gauge,
    Histogram,
}

fn default_max_label_sets() -> usize {
    1000
}

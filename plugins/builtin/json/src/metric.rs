//! One of `config.metrics`.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::label::Label;
use crate::path::Path;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `name` and `value`")]
pub struct Metric {
    pub name: String,
    pub value: Path,
    #[serde(default, rename = "type")]
    pub kind: Kind,
    pub help: Option<String>,
    pub each: Option<Path>,
    #[serde(default)]
    pub labels: BTreeMap<String, Label>,
    #[serde(default)]
    pub map: BTreeMap<String, f64>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    #[default]
    Gauge,
    Counter,
    Untyped,
}

//! The config, and the checks of it that its types do not make.

use serde::Deserialize;
use web::Target;

use crate::label::Label;
use crate::metric::Metric;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub url: String,
    pub metrics: Vec<Metric>,
}

impl Config {
    pub fn check(&self) -> Result<(), String> {
        if !Target::new(&self.url).is_http() {
            return Err("config.url: expected http://…, https://… or unix:/SOCKET:/PATH".into());
        }
        if self.metrics.is_empty() {
            return Err("config.metrics: the list is empty; add one such as \
                        { name = \"queue_depth\", value = \"$.depth\" }"
                .into());
        }
        self.metrics.iter().enumerate().try_for_each(|(index, metric)| {
            check_metric(metric, &self.metrics[..index])
                .map_err(|why| format!("config.metrics[{index}].{why}"))
        })
    }
}

/// An error starts with the key.
fn check_metric(metric: &Metric, earlier: &[Metric]) -> Result<(), String> {
    check_name(&metric.name.replace(':', "_")).map_err(|why| format!("name: {why}"))?;
    if metric.name.starts_with("gaugebox_") {
        return Err("name: the prefix gaugebox_ is the host's; choose another".into());
    }
    for (name, label) in &metric.labels {
        check_name(name).map_err(|why| format!("labels.{name}: {why}"))?;
        if metric.each.is_none() && label.needs_place() {
            return Err(format!("labels.{name}: `~` and `^` start from an item; add `each`"));
        }
    }

    let is_fixed = metric.labels.values().all(|label| matches!(label, Label::Fixed(_)));
    for (index, other) in earlier.iter().enumerate().filter(|(_, other)| other.name == metric.name)
    {
        if other.kind != metric.kind {
            return Err(format!("type: metrics[{index}] has this name and another type"));
        }
        if is_fixed && other.labels == metric.labels {
            return Err(format!(
                "name: metrics[{index}] has this name and these labels; rename one, or give each \
                 a fixed label, such as labels.state = \"'idle'\""
            ));
        }
    }
    Ok(())
}

fn check_name(name: &str) -> Result<(), &'static str> {
    let is_legal = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    match is_legal {
        false => Err("the name is illegal; use letters, digits and _, and no digit first"),
        true if name.starts_with("__") => Err("Prometheus reserves names that start with __"),
        true => Ok(()),
    }
}

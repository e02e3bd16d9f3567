//! The settings that shape a source's report, in a form that a recording can carry elsewhere.

use serde_json::Value as Json;

use super::source::Settings;
use super::table::Document;
use super::{Error, SourceSpec};
use crate::model::text::untrusted;

impl SourceSpec {
    /// Lines of its `[sources.NAME]` table, without its grants or its `config`.
    pub fn portable_settings(&self, redact: impl Fn(&str) -> String) -> Vec<String> {
        let limits = &self.limits;
        let rules = &self.rules;
        let bytes = |count: usize| Json::from(format!("{count}B"));
        let mut settings: Vec<(String, Json)> = [
            ("plugin", self.plugin.clone().into()),
            ("timeout", humantime::format_duration(limits.timeout).to_string().into()),
            ("memory", bytes(limits.memory)),
            ("max-read-size", bytes(limits.read_bytes)),
            ("max-state-size", bytes(limits.state_bytes)),
            ("max-plugin-size", bytes(limits.plugin_bytes)),
            ("max-series", rules.max_series.into()),
            ("max-finished-series", rules.max_finished_series.into()),
            ("include", rules.include.patterns().into()),
            ("exclude", rules.exclude.patterns().into()),
        ]
        .map(|(key, value)| (key.into(), value))
        .into();
        for (name, value) in &rules.labels {
            settings.push((format!("labels.{name}"), redact(value).into()));
        }
        for (name, globs) in &rules.exclude_labels {
            settings.push((format!("exclude-labels.{name}"), globs.patterns().into()));
        }
        let line = |(key, value): (_, Json)| format!("{key} = {}", untrusted::toml(value));
        settings.into_iter().map(line).collect()
    }

    /// It has no grants, whatever the lines say, and needs none.
    pub fn from_portable(name: &str, lines: &[String], config: String) -> Result<Self, Error> {
        super::check_name(name).map_err(Error)?;
        // Its labels were recorded as they were served, and it may come from a stranger.
        let document =
            Document::without_variables(format!("the settings of {name}"), lines.join("\n"));
        let mut settings = Settings::default();
        settings.read(document.parse()?)?;
        settings.distrust();
        let spec = settings.resolve_alone(name)?;
        Ok(Self { config, ignores_requests: true, ..spec })
    }
}

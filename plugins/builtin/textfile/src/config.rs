use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    #[serde(deserialize_with = "directories")]
    pub directory: Vec<String>,
    #[serde(deserialize_with = "some_duration")]
    pub max_age: Option<Duration>,
    /// The source's own, which a plugin is not told. Past that the whole source would fail.
    pub max_series: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self { directory: Vec::new(), max_age: None, max_series: 100_000 }
    }
}

fn directories<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Array(items) => items,
        one => vec![one],
    };
    let absolute =
        |item: &serde_json::Value| Some(item.as_str().filter(|path| path.starts_with('/'))?.into());
    let directories: Option<_> = items.iter().filter(|item| *item != "").map(absolute).collect();
    directories.ok_or_else(|| de::Error::custom("expected an absolute path, or a list of them"))
}

fn some_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    match gaugebox_sdk::config::duration(deserializer)? {
        Duration::ZERO => Err(de::Error::custom("must be more than 0; for no limit, leave it out")),
        age => Ok(Some(age)),
    }
}

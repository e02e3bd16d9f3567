//! Helpers for a plugin's [`Config`](crate::Plugin::Config).

use std::time::Duration;

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

/// The config of a plugin that takes none. Any key is an error.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NoConfig {}

/// Reads a duration such as `"90s"` or `"1.5m"`, for
/// `#[serde(deserialize_with = "gaugebox_sdk::config::duration")]`.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    const EXPECTED: &str = "expected a duration with a unit, in quotes, such as \"60s\"";
    let text = String::deserialize(deserializer).map_err(|_| de::Error::custom(EXPECTED))?;
    humantime::parse_duration(&text).map_err(|_| de::Error::custom(EXPECTED))
}

/// Reads a list of strings that may be given as its one string, as a manifest's `single = true`
/// allows, for `#[serde(deserialize_with = "gaugebox_sdk::config::strings")]`.
pub fn strings<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let items = match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::Array(items) => items,
        one => vec![one],
    };
    let strings: Option<_> = items.iter().map(|item| item.as_str().map(String::from)).collect();
    strings.ok_or_else(|| de::Error::custom("expected a string, or a list of strings"))
}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, String> {
    // Going through a value drops the line and column, which are those of JSON that the operator
    // never saw.
    let value: serde_json::Value =
        serde_json::from_str(json).map_err(|error| format!("config is not JSON: {error}"))?;
    serde_path_to_error::deserialize(value).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("config.{}: {}", error.path(), error.inner()),
        None => format!("config: {}", error.inner()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Config {
        #[serde(deserialize_with = "duration")]
        window: Duration,
    }

    #[test]
    fn durations_take_fractions() {
        let config: Config = parse(r#"{"window": "0.5s"}"#).unwrap();
        assert_eq!(config.window, Duration::from_millis(500));
    }

    #[test]
    fn errors_name_the_key_and_the_fix() {
        let error = |json| parse::<Config>(json).unwrap_err();
        assert_eq!(error("{}"), "config: missing field `window`");
        assert_eq!(
            error(r#"{"windw": "1s"}"#),
            "config.windw: unknown field `windw`, expected `window`"
        );
        assert_eq!(
            error(r#"{"window": 60}"#),
            "config.window: expected a duration with a unit, in quotes, such as \"60s\""
        );
        assert!(parse::<NoConfig>(r#"{"window": 1}"#).is_err());
    }
}

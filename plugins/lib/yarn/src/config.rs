//! Config keys that belong to only one of a plugin's two inputs. To pass over the other's would
//! hide a forgotten `urls`, or a setting that has no effect.

use std::time::Duration;

use gaugebox_sdk::{Error, config};
use serde::Deserializer;

/// The error for a key that needs `urls`, in a config without them.
pub fn is_for_polling(key: &str) -> Error {
    format!("config.{key}: it is for polling; set `urls` too, or remove it").into()
}

/// The error for a key that is about events, in a config with `urls`.
pub fn is_for_events(key: &str) -> Error {
    format!("config.{key}: it is for events, and a source with `urls` takes none; remove it").into()
}

/// Reads a duration whose key may be left out.
pub fn some_duration<'de, D: Deserializer<'de>>(reader: D) -> Result<Option<Duration>, D::Error> {
    config::duration(reader).map(Some)
}

//! What a plugin says of itself: its name, the config that it takes, and what it asks for.
//!
//! A manifest is a stranger's text. Nothing in it reaches a source's grants or limits, unless the
//! operator writes it into the config. Only the built-ins' are trusted.

mod ask;
mod config_keys;
mod offer;
mod requests;
mod settings;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

pub use ask::Ask;
pub use config_keys::{ConfigKey, ConfigKeys};
pub use offer::Offer;
pub use requests::Requests;
use serde::Serialize;
use serde_json::Value as Json;
use toml::de::DeValue;

use super::table::Document;
use super::{Error, SourceSpec, values};
use crate::model::builtins::{BUILTINS, Builtin};
use crate::model::text::globs::Globs;
use crate::model::text::{encoding, untrusted};

pub const MAX_BYTES: usize = 64 << 10;
const MAX_VERSION_BYTES: usize = 100;
const MAX_LINE_BYTES: usize = 1000;
const MAX_METRIC_GLOBS: usize = 256;

static OF_BUILTINS: LazyLock<Vec<Arc<Manifest>>> = LazyLock::new(|| {
    let parse = |builtin: &Builtin| Manifest::parse(builtin.name, builtin.manifest.as_bytes());
    BUILTINS.iter().map(|builtin| Arc::new(parse(builtin).expect("a test parses each"))).collect()
});

#[derive(Debug, Serialize)]
pub struct Manifest {
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    pub license: Option<String>,
    pub homepage: Option<String>,
    /// The names that it may serve. Without globs, that is all.
    pub metrics: Globs,
    /// What to tell the operator while it has no series.
    pub idle: Option<String>,
    /// Without a `[config]` table it says nothing of its config, which then goes unchecked.
    pub config: Option<ConfigKeys>,
    pub requests: Requests,
    /// The keys that this gaugebox does not know.
    #[serde(skip)]
    pub passed_over: Vec<String>,
}

impl Manifest {
    /// Errors start with `label`.
    pub fn parse(label: &str, bytes: &[u8]) -> Result<Self, Error> {
        if bytes.len() > MAX_BYTES {
            return Err(Error(format!("{label} is over {} KiB; shorten it", MAX_BYTES >> 10)));
        }
        let text = encoding::decode(bytes)
            .map_err(|why| Error(format!("{label}: {why}; save it as UTF-8")))?;
        let document = Document::without_variables(label.into(), text);
        let mut table = document.parse()?;
        let mut passed_over = Vec::new();

        let name = table.take("name", |value| {
            let name = values::text(value)?;
            values::check_name(&name).map(|()| name)
        })?;
        let name = name.ok_or_else(|| Error(format!("{label} has no `name`; add one")))?;
        let config = table.take_table("config")?;
        let config = config.map(|keys| ConfigKeys::read(keys, &mut passed_over)).transpose()?;
        let requests = table.take_table("requests")?;
        let requests =
            requests.map(|table| Requests::read(table, config.as_ref(), &mut passed_over));
        Ok(Self {
            name,
            version: table.take("version", |value| line(value, MAX_VERSION_BYTES))?,
            description: table.take("description", sentence)?,
            license: table.take("license", sentence)?,
            homepage: table.take("homepage", sentence)?,
            metrics: table.take("metrics", metric_globs)?.unwrap_or_default(),
            idle: table.take("idle", sentence)?,
            config,
            requests: requests.transpose()?.unwrap_or_default(),
            passed_over: table.left_over().chain(passed_over).collect(),
        })
    }

    pub fn of_builtin(builtin: &Builtin) -> &'static Arc<Self> {
        let found = OF_BUILTINS.iter().find(|manifest| manifest.name == builtin.name);
        found.expect("a test checks that each has its plugin's name")
    }

    /// The keys of the limits and the schedule, any of which a manifest may request.
    pub fn requestable_keys() -> impl Iterator<Item = &'static str> {
        settings::SETTINGS.iter().map(|setting| setting.key)
    }

    /// Its name, with its version if it has one.
    pub fn title(&self) -> String {
        self.version.iter().fold(self.name.clone(), |name, version| format!("{name} {version}"))
    }

    pub fn config_key(&self, name: &str) -> Option<&ConfigKey> {
        self.config.as_ref()?.0.get(name)
    }

    pub fn config_keys(&self) -> impl Iterator<Item = (&String, &ConfigKey)> {
        self.config.iter().flat_map(|keys| &keys.0)
    }

    pub fn secret_keys(&self) -> impl Iterator<Item = &String> {
        self.config_keys().filter(|(_, key)| key.secret).map(|(name, _)| name)
    }

    /// Checks a source's config, and gives the spec that the plugin starts under.
    ///
    /// Defaults go into the config alone. Were they to fill a grant's `{config.KEY}`, a new file
    /// could move that grant by changing its default.
    pub fn complete(&self, spec: SourceSpec) -> Result<SourceSpec, Error> {
        let Some(keys) = &self.config else { return Ok(spec) };
        keys.check(&spec)?;
        let config = Json::Object(keys.with_defaults(spec.config_values())).to_string();
        Ok(SourceSpec { config, ..spec })
    }
}

fn sentence(value: DeValue) -> Result<String, String> {
    line(value, MAX_LINE_BYTES)
}

fn line(value: DeValue, max_bytes: usize) -> Result<String, String> {
    let text = values::text(value)?.trim().to_owned();
    check_line(&text, max_bytes).map(|()| text)
}

fn check_line(text: &str, max_bytes: usize) -> Result<(), String> {
    match text.chars().find(|&c| untrusted::is_unprintable(c)).map(u32::from) {
        Some(code) => {
            Err(format!("it has the control character U+{code:04X}; write one plain line"))
        }
        None if text.len() > max_bytes => Err(format!("it is over {max_bytes} bytes; shorten it")),
        None => Ok(()),
    }
}

fn metric_globs(value: DeValue) -> Result<Globs, String> {
    let globs = values::texts(value)?;
    if !(1..=MAX_METRIC_GLOBS).contains(&globs.len()) {
        return Err(format!("list from 1 to {MAX_METRIC_GLOBS} globs, or leave the key out"));
    }
    globs.iter().try_for_each(|glob| check_line(glob, MAX_LINE_BYTES))?;
    Globs::new(globs)
}

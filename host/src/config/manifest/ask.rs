//! A request in words, as an operator is asked to approve it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Manifest;
use super::requests::RequestedSetting;
use super::settings::SETTINGS;
use crate::config::SourceSpec;
use crate::config::grants::expand::{self, PluginConfig};
use crate::config::grants::{Context, Grants};
use crate::model::text::untrusted;

/// Stand-ins for an unset config value: a path, a host, an address and a URL, none of them broad.
const HARMLESS: [&str; 4] = ["/srv/a/b/c", "127.0.0.1", "127.0.0.1:1", "http://127.0.0.1"];

/// One thing that a plugin asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = Request)]
pub struct Ask {
    /// The config key that would grant it.
    pub key: String,
    /// A pattern with config values filled in, or the setting's value.
    pub value: String,
    /// What it would let the plugin do.
    pub words: String,
    /// Why it deserves a second thought, if it does.
    pub broad: Option<String>,
}

impl Ask {
    /// All that a source has `after` and did not have `before`. It is read from the config as that
    /// resolves, since a new config value can bring an old pattern to life, and a limit can rise
    /// because its line is gone.
    pub fn gains(
        before: &SourceSpec,
        after: &SourceSpec,
        manifest: Option<&Manifest>,
    ) -> Vec<Self> {
        let mut asks = Vec::new();
        for ((key, patterns), (_, old)) in
            after.grants.by_key().into_iter().zip(before.grants.by_key())
        {
            let new = patterns.iter().filter(|pattern| !old.contains(pattern));
            asks.extend(new.map(|pattern| Self::of_grant(key, pattern)));
        }
        for setting in &SETTINGS {
            let [old, new] = [before, after].map(setting.amount);
            match manifest.and_then(|manifest| manifest.requested(setting.key)) {
                Some(asked) if asked.amount == new && new != old => {
                    asks.push(Self::of_setting(asked))
                }
                _ if new > old => asks.push(Self {
                    key: setting.key.into(),
                    value: String::new(),
                    words: format!(
                        "have the default `{}` again, which allows it more",
                        setting.key
                    ),
                    broad: None,
                }),
                _ => {}
            }
        }
        asks
    }

    pub fn of_grant(key: &str, pattern: &str) -> Self {
        let (words, caution) = Grants::explain(key, pattern);
        Self {
            key: key.into(),
            value: pattern.into(),
            words: untrusted::escape(&words, usize::MAX),
            broad: caution.map(String::from),
        }
    }

    /// A grant that waits for a config value.
    pub(super) fn of_unfilled_grant(key: &str, pattern: &str) -> Self {
        let ask = Self::of_grant(key, pattern);
        let broad = caution_of_fixed_part(key, pattern).map(String::from);
        Self { words: format!("{}, once that is set", ask.words), broad, ..ask }
    }

    /// Its config value is an address of the kind that another key grants.
    pub(super) fn of_unfitting_grant(key: &str, pattern: &str) -> Self {
        let ask = Self::of_grant(key, pattern);
        let kind = if key == Grants::UNIX { "a path" } else { "a host and a port" };
        Self {
            words: format!("{}, only if you change that to {kind}", ask.words),
            broad: None,
            ..ask
        }
    }

    pub(super) fn of_setting(asked: &RequestedSetting) -> Self {
        let value = asked.value.as_str().map_or_else(|| asked.value.to_string(), String::from);
        Self {
            key: asked.key().into(),
            words: asked.setting.words(&value),
            broad: asked.setting.caution(asked.amount).map(String::from),
            value,
        }
    }
}

impl std::fmt::Display for Ask {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.words)?;
        self.broad.iter().try_for_each(|why| write!(f, " (BROAD: {why})"))
    }
}

/// The caution that a pattern deserves whatever config values it gets.
fn caution_of_fixed_part(key: &str, pattern: &str) -> Option<&'static str> {
    let with_port = |pattern: String, name| pattern.replace(&format!(":{{config.{name}}}"), ":1");
    let pattern = expand::names(pattern).fold(pattern.into(), with_port);
    let fill = |value: &str| {
        let config: PluginConfig =
            expand::names(&pattern).map(|name| (name.into(), value.into())).collect();
        Grants::spell(key, &pattern, &Context { config: &config, base: "/srv/a/b".as_ref() })
            .ok()?
            .pop()
    };
    HARMLESS.into_iter().filter_map(fill).map(|filled| Grants::explain(key, &filled).1).min()?
}

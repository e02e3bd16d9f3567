//! What would have to be added to a source's config, to give its plugin all that it asks for.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use utoipa::ToSchema;

use super::Manifest;
use super::requests::RequestedSetting;
use crate::config::SourceSpec;
use crate::config::grants::expand::{self, PluginConfig};
use crate::config::grants::{Context, Grants};
use crate::model::text::untrusted;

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
    pub fn of_grant(key: &str, pattern: &str) -> Self {
        let (words, caution) = Grants::explain(key, pattern);
        Self {
            key: key.into(),
            value: pattern.into(),
            words: untrusted::escape(&words, usize::MAX),
            broad: caution.map(String::from),
        }
    }

    /// A grant that waits for a config value. Whatever that names, the operator will have chosen.
    fn of_unfilled_grant(key: &str, pattern: &str) -> Self {
        let ask = Self::of_grant(key, pattern);
        Self { words: format!("{}, once that is set", ask.words), broad: None, ..ask }
    }

    fn of_setting(asked: &RequestedSetting) -> Self {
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

#[derive(Debug, Default, PartialEq)]
pub struct Offer {
    /// The patterns to add, as the manifest writes them.
    pub grants: Vec<(&'static str, String)>,
    pub settings: Vec<(&'static str, Json)>,
    /// The defaults that those patterns name. They count only once they stand in the config.
    pub defaults: PluginConfig,
    /// The required keys that are not set, each with its type and help.
    pub missing: Vec<(String, String)>,
    /// What the plugin lacks as things are.
    pub unmet: Vec<Ask>,
    /// What else is offered: grants that wait for a config value, and limits below those in force.
    pub optional: Vec<Ask>,
}

impl Offer {
    /// What `earlier` asked for too is left out, as the operator has decided on that.
    pub fn new(manifest: &Manifest, spec: &SourceSpec, earlier: Option<&Manifest>) -> Self {
        let mut offer = Self::default();
        offer.add_grants(manifest, spec, earlier);
        for asked in &manifest.requests.settings {
            offer.add_setting(asked, spec, earlier);
        }
        let config = spec.config_values();
        for (name, key) in manifest.config.iter().flat_map(|keys| keys.missing(&config)) {
            let help = key.help.iter().map(|help| format!(": {help}")).collect::<String>();
            offer.missing.push((name.clone(), format!("a {}{help}", key.kind)));
        }
        offer
    }

    /// Whether the plugin lacks anything.
    pub fn is_needed(&self) -> bool {
        !(self.unmet.is_empty() && self.missing.is_empty())
    }

    /// Leaves out every request, and keeps the config that the plugin cannot start without.
    pub fn only_missing(self) -> Self {
        Self { missing: self.missing, ..Self::default() }
    }

    pub fn asks(&self) -> impl Iterator<Item = &Ask> {
        self.unmet.iter().chain(&self.optional)
    }

    fn add_grants(&mut self, manifest: &Manifest, spec: &SourceSpec, earlier: Option<&Manifest>) {
        let own_config = spec.config_values();
        let filled = |manifest: &Manifest| match &manifest.config {
            Some(keys) => keys.with_defaults(own_config.clone()),
            None => own_config.clone(),
        };
        let config = filled(manifest);
        let earlier_config = earlier.map(filled).unwrap_or_default();
        for request @ (key, pattern) in &manifest.requests.grants {
            let spell = |config| {
                Grants::spell(key, pattern, &Context { config, base: &spec.amendment.base })
            };
            let spelt = spell(&config);
            if earlier.is_some_and(|earlier| earlier.requests.grants.contains(request))
                && spell(&earlier_config) == spelt
            {
                continue;
            }
            let is_written = spec.amendment.has_pattern(key, pattern);
            match spelt.as_deref() {
                Ok([]) if is_written => continue,
                Ok([]) if expand::names(pattern).any(|name| manifest.requires(name)) => {
                    self.unmet.push(Ask::of_unfilled_grant(key, pattern));
                }
                Ok([]) => self.optional.push(Ask::of_unfilled_grant(key, pattern)),
                Ok(spelt) if spelt.iter().all(|one| spec.grants.covers(key, one)) => continue,
                Ok(spelt) => {
                    let lacking = spelt.iter().filter(|one| !spec.grants.covers(key, one));
                    self.unmet.extend(lacking.map(|one| Ask::of_grant(key, one)));
                }
                Err(why) => {
                    let ask = Ask::of_unfilled_grant(key, pattern);
                    let words = untrusted::line(&format!("{} to what fits: {why}", ask.words));
                    self.unmet.push(Ask { words, ..ask });
                }
            }
            if !is_written {
                self.grants.push(request.clone());
            }
            for name in expand::names(pattern).filter(|name| !own_config.contains_key(*name)) {
                self.defaults
                    .extend(config.get(name).map(|default| (name.into(), default.clone())));
            }
        }
    }

    /// A value that the operator has set stands, unless it is just what `earlier` asked for.
    fn add_setting(
        &mut self,
        asked: &RequestedSetting,
        spec: &SourceSpec,
        earlier: Option<&Manifest>,
    ) {
        let before = earlier.and_then(|earlier| earlier.requested(asked.key()));
        let follows_earlier = before.is_some_and(|before| before.is_in_force(spec));
        if before == Some(asked)
            || (spec.amendment.set_keys.contains(asked.key()) && !follows_earlier)
        {
            return;
        }
        self.settings.push((asked.key(), asked.value.clone()));
        let is_met = asked.setting.is_met(asked.amount, spec);
        if is_met { &mut self.optional } else { &mut self.unmet }.push(Ask::of_setting(asked));
    }
}

impl RequestedSetting {
    /// Whether the source has just this value.
    pub fn is_in_force(&self, spec: &SourceSpec) -> bool {
        (self.setting.amount)(spec) == self.amount
    }
}

impl Manifest {
    pub fn requested(&self, key: &str) -> Option<&RequestedSetting> {
        self.requests.settings.iter().find(|asked| asked.key() == key)
    }

    fn requires(&self, name: &str) -> bool {
        self.config_key(name).is_some_and(|key| key.required)
    }
}
